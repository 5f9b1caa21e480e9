"""A DICOM file's pixel data as an array, through the fastest decoder for each transfer syntax."""

import io
import struct
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from cxreval.imaging.dicom_file import number, text
from cxreval.imaging.refusals import ImageError, Refusal, check_pixels, damaged

Pixels = NDArray[Any]
Grey = NDArray[np.uint8]

_JPEG_2000_START = b"\xff\x4f\xff\x51"
_END_OF_IMAGE = b"\xff\xd9"
_JPEG_LS_FRAME = 0xF7
_FRAME_MARKERS = {*range(0xC0, 0xD0), _JPEG_LS_FRAME} - {0xC4, 0xC8, 0xCC}
_JPEG_FAMILY = "1.2.840.10008.1.2.4."
_ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"


class _Stream(NamedTuple):
    """What a compressed stream says of itself, which need not be what the header says."""

    columns: int
    rows: int
    samples: int
    bits: int
    signed: bool = False
    marker: int = 0


def decode_pixels(dataset: Dataset, name: str, enough: int = 0) -> Pixels:
    """Stored values for a grey image, unused bits and all; 8-bit RGB for a colour one.

    Where a long side of `enough` pixels will do, JPEG 2000 may come back at half its size.
    """
    if not any(key in dataset for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        if "Rows" in dataset or "SOPClassUID" not in dataset or "Image" in dataset.SOPClassUID.name:
            raise damaged(name)
        raise ImageError(name, Refusal.NOT_AN_IMAGE, "It is a DICOM file without a picture.")
    check_pixels(name, dataset.Columns, dataset.Rows)
    if (frames := number(dataset, "NumberOfFrames", 1)) > 1:
        detail = f"It holds {frames:.0f} frames, and a radiograph has one."
        raise ImageError(name, Refusal.NOT_AN_IMAGE, detail)
    if dataset.setdefault("SamplesPerPixel", 1).value not in (1, 3):
        raise damaged(name, "It is neither a grey nor a colour image")
    dataset.setdefault("BitsStored", dataset.BitsAllocated)
    dataset.setdefault("PixelRepresentation", 0)
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.startswith(_JPEG_FAMILY):
        pixels = _decode_stream(_frame(dataset), dataset, name, enough)
    elif syntax == uid.RLELossless:
        pixels = _decode_rle(_frame(dataset), dataset)
    else:
        pixels = _decode_native(dataset, name)
    if text(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        colours = apply_color_lut(pixels, dataset)[..., :3]
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    if pixels.ndim == 3 and pixels.dtype != np.uint8:
        return (pixels >> max(dataset.BitsStored - 8, 0)).astype(np.uint8)
    return pixels


def _frame(dataset: Dataset) -> bytes:
    """With one frame, every fragment belongs to it, whatever the offset table says."""
    buffer = io.BytesIO(dataset.PixelData)
    parse_basic_offsets(buffer)
    return b"".join(generate_fragments(buffer))


def _decode_native(dataset: Dataset, name: str) -> Pixels:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == _ENCAPSULATED_UNCOMPRESSED:
        dataset.PixelData = _frame(dataset)
        syntax = dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if syntax not in uid.UncompressedTransferSyntaxes:
        raise _unsupported(name)
    dataset.setdefault("PhotometricInterpretation", "MONOCHROME2")
    dataset.setdefault("PlanarConfiguration", 0)
    options: dict[str, Any] = {
        "view_only": dataset.SamplesPerPixel == 1,
        "correct_unused_bits": False,
    }
    pixels, _ = get_decoder(syntax).as_array(dataset, index=0, **options)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _unsupported(name: str) -> ImageError:
    detail = "Its compression is not one that radiographs use. Export it uncompressed."
    return ImageError(name, Refusal.UNDECODABLE, detail)


def _decode_rle(frame: bytes, dataset: Dataset) -> Pixels:
    dtype = np.dtype(f"<u{dataset.BitsAllocated // 8}")
    planes = np.empty((dataset.SamplesPerPixel, dataset.Rows, dataset.Columns), dtype)
    decoded = imagecodecs.dicomrle_decode(frame, dtype, out=planes.nbytes)
    planes = np.frombuffer(decoded, dtype).reshape(planes.shape)
    return planes[0] if len(planes) == 1 else _as_rgb(planes.transpose(1, 2, 0), dataset)


def _decode_stream(frame: bytes, dataset: Dataset, name: str, enough: int) -> Pixels:
    is_jpeg = frame.startswith(b"\xff\xd8")
    if not is_jpeg and _JPEG_2000_START not in frame[:4096]:
        known = dataset.file_meta.TransferSyntaxUID in uid.AllTransferSyntaxes
        raise damaged(name) if known else _unsupported(name)
    stream = _jpeg_stream(frame) if is_jpeg else _jpeg_2000_stream(frame)
    check_pixels(name, stream.columns, stream.rows)
    if stream[:3] != (dataset.Columns, dataset.Rows, dataset.SamplesPerPixel):
        raise damaged(name, "Its header and its compressed pixels disagree on the size")
    # The decoders fill in whatever is missing without a word.
    if _END_OF_IMAGE not in frame.rstrip(b"\0")[-64:]:
        raise damaged(name, "Its compressed pixels are cut short")
    if not is_jpeg:
        pixels = _decode_jpeg_2000(frame, stream, dataset, enough)
    elif stream.marker == _JPEG_LS_FRAME:
        pixels = imagecodecs.jpegls_decode(frame)
        if pixels.shape == (3, stream.rows, stream.columns):
            pixels = pixels.transpose(1, 2, 0)
    elif stream.samples == 1:
        pixels = imagecodecs.jpeg8_decode(frame)
    elif stream.marker == 0xC0 and frame[6:10] == b"JFIF":
        return np.asarray(imagecodecs.jpeg8_decode(frame))
    else:
        pixels = imagecodecs.jpeg8_decode(frame, colorspace="RGB", outcolorspace="RGB")
    return pixels if pixels.ndim == 2 else _as_rgb(pixels, dataset)


def _as_rgb(pixels: Pixels, dataset: Dataset) -> Pixels:
    if text(dataset, "PhotometricInterpretation").startswith("YBR_FULL"):
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return np.ascontiguousarray(pixels)


def _jpeg_stream(frame: bytes) -> _Stream:
    at = 2
    while (marker := frame[at + 1]) not in _FRAME_MARKERS:
        at += 1 if marker == 0xFF else 2 + int.from_bytes(frame[at + 2 : at + 4])
    bits, rows, columns, samples = struct.unpack_from(">BHHB", frame, at + 4)
    return _Stream(columns, rows, samples, bits, marker=marker)


def _jpeg_2000_stream(frame: bytes) -> _Stream:
    at = frame.index(_JPEG_2000_START) + 8
    right, bottom, left, top, samples, depth = struct.unpack_from(">4I16xHB", frame, at)
    return _Stream(right - left, bottom - top, samples, (depth & 0x7F) + 1, depth > 0x7F)


def _decode_jpeg_2000(frame: bytes, stream: _Stream, dataset: Dataset, enough: int) -> Pixels:
    plain = stream.samples == 1 and 8 < stream.bits <= 16 and not stream.signed
    # Averaging is only meaningful where every bit of a sample is part of its value.
    plain = plain and not dataset.PixelRepresentation
    if plain and 0 < enough <= max(stream.columns, stream.rows) // 2:
        half = _decode_half(frame[frame.index(_JPEG_2000_START) :], stream)
        if half is not None:
            return np.minimum(half, (1 << min(dataset.BitsStored, 16)) - 1)
    return imagecodecs.jpeg2k_decode(frame)


def _decode_half(codestream: bytes, stream: _Stream) -> Pixels | None:
    """Leaving out the finest wavelet level saves three quarters of the work."""
    try:
        with Image.open(io.BytesIO(codestream), formats=["JPEG2000"]) as image:
            image.reduce = 1  # type: ignore[assignment, method-assign]
            image.load()
            return np.asarray(np.asarray(image) >> (16 - stream.bits))
    except OSError:
        return None  # A stream may have a single resolution.
