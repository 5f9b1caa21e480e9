"""DICOM files and pictures for tests, drawn from nothing."""

import io
import warnings
from functools import cache

import imagecodecs
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.filewriter import dcmwrite

from cxreval.imaging.phantom import draw_chest

ENCODERS = {
    uid.JPEGBaseline8Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(pixels, 98),
    uid.JPEGExtended12Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, 98, bitspersample=12
    ),
    uid.JPEGLosslessSV1: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLossless: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, lossless=True, predictor=6, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda pixels, bits: imagecodecs.jpegls_encode(pixels),
    uid.JPEGLSNearLossless: lambda pixels, bits: imagecodecs.jpegls_encode(pixels, 2),
    uid.JPEG2000Lossless: lambda pixels, bits: imagecodecs.jpeg2k_encode(
        pixels, codecformat="J2K", reversible=True, bitspersample=bits
    ),
    uid.JPEG2000: lambda pixels, bits: imagecodecs.jpeg2k_encode(
        pixels, 70, codecformat="J2K", reversible=False, bitspersample=bits
    ),
    uid.HTJ2KLossless: lambda pixels, bits: imagecodecs.htj2k_encode(pixels, reversible=True),
}


@cache
def _chest(seed, size):
    return draw_chest(seed, size=size)


def chest_pixels(seed=0, size=128):
    return _chest(seed, size).pixels.copy()


def png_bytes(seed=0, size=128):
    return _chest(seed, size).png()


def burn(pixels, text, at=(20, 20), height=24, value=None, font=None):
    """A copy of grey pixels with text drawn in, by default as bright as their brightest."""
    font = ImageFont.truetype(font, height) if font else ImageFont.load_default(height)
    ink = Image.new("L", pixels.shape[::-1])
    ImageDraw.Draw(ink).text(at, text, fill=255, font=font)
    cover = np.asarray(ink) / 255
    value = pixels.max() if value is None else value
    return np.rint(pixels * (1 - cover) + value * cover).astype(pixels.dtype)


def dicom_dataset(pixels=None, *, seed=0, size=128, syntax=uid.ExplicitVRLittleEndian, **keywords):
    """A PA chest. Any DICOM keyword overrides the default, and None removes it."""
    pixels = chest_pixels(seed, size) if pixels is None else pixels
    bits = keywords.get("BitsStored") or (12 if pixels.itemsize == 2 else 8 * pixels.itemsize)
    grey = pixels.ndim == 2
    defaults = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "StudyInstanceUID": f"2.25.7001{seed:06}",
        "SeriesInstanceUID": f"2.25.7002{seed:06}",
        "SOPInstanceUID": f"2.25.7003{seed:06}",
        "StudyDate": "20240305",
        "AccessionNumber": f"ACC{seed:07}",
        "PatientName": "TESTPATIENT^SYNTHETIC",
        "PatientID": f"MRN{seed:07}",
        "PatientAge": "061Y",
        "PatientSex": "F",
        "Modality": "DX",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
        "ImagerPixelSpacing": [0.2, 0.2],
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 1 if grey else 3,
        "PlanarConfiguration": None if grey else 0,
        "PhotometricInterpretation": "MONOCHROME2" if grey else "RGB",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "WindowCenter": 2 ** (bits - 1) if grey else None,
        "WindowWidth": 2**bits if grey else None,
    }
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    rle = syntax == uid.RLELossless
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if rle else syntax
    if syntax in ENCODERS:
        dataset.add_new("PixelData", "OB", encapsulate([bytes(ENCODERS[syntax](pixels, bits))]))
    else:
        ordered = pixels.byteswap() if syntax == uid.ExplicitVRBigEndian else pixels
        dataset.add_new("PixelData", "OW" if pixels.itemsize > 1 else "OB", ordered.tobytes())
    with warnings.catch_warnings(action="ignore"):
        for keyword, value in (defaults | keywords).items():
            if value is None:
                dataset.pop(keyword, None)
            else:
                setattr(dataset, keyword, value)
    if rle:
        dataset.compress(syntax, encoding_plugin="pydicom", generate_instance_uid=False)
    return dataset


def encode(dataset, *, preamble=True):
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()[0 if preamble else 132 :]


def dicom_bytes(pixels=None, *, preamble=True, **options):
    return encode(dicom_dataset(pixels, **options), preamble=preamble)


def write_dicom(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dicom_bytes(pixels, **options))
    return path
