"""Any supported file, decoded."""

import io
from dataclasses import dataclass
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image, ImageOps
from pydicom.dataset import Dataset

from cxreval.imaging.dicom_file import numbers, open_source, read_dicom
from cxreval.imaging.greyscale import Greyscale, read_greyscale
from cxreval.imaging.header import picture_kind
from cxreval.imaging.pixels import Grey, Pixels, decode_pixels
from cxreval.imaging.refusals import (
    MAX_PIXELS,
    ImageError,
    Refusal,
    Source,
    check_bytes,
    check_pixels,
    reading,
)
from cxreval.imaging.settings import Window

AS_IT_IS = Greyscale(bits=8, window=(128, 256))
_PNG_BIT_DEPTH_AT = 24
_MOST_UNEVEN_PIXEL = 4.0


@dataclass(frozen=True, slots=True)
class Film:
    name: str
    pixels: Pixels
    greyscale: Greyscale | None
    """None for 8-bit RGB."""
    size: tuple[int, int]
    """The file's columns and rows. `pixels` may have half as many."""
    aspect: float = 1.0
    """A pixel's height over its width."""

    def show(self, window: Window | tuple[float, float] = Window.FILE) -> Grey:
        """As a viewer shows it, in grey or RGB."""
        if self.greyscale:
            return self.greyscale.show(self.pixels, window)
        red, green, blue = self.pixels.transpose(2, 0, 1)
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return AS_IT_IS.show(np.ascontiguousarray(red), window)
        return self.pixels

    def refuse_if_blank(self, shown: Grey) -> None:
        if not _is_flat(shown):
            return
        detail = "It is one flat shade. Export it again."
        if not _is_flat(self.show(Window.AUTO)):
            detail = 'Its window hides everything in it. Set window = "auto" under [render].'
        raise ImageError(self.name, Refusal.BLANK, detail)


def _is_flat(shown: Grey) -> bool:
    step = max(max(shown.shape) // 256, 1)
    sample = shown[::step, ::step].astype(np.int16)
    return bool(np.mean(np.abs(sample - sample.mean(axis=(0, 1))) > 2) < 2e-4)


def read_film(source: Source, name: str, enough: int = 0) -> Film:
    """Decode a file, known by its content. `enough` is the long side that will do; 0 is all."""
    with reading(name), open_source(source) as file:
        dataset = read_dicom(file, name, pixels=True)
        return _from_picture(file, name) if dataset is None else from_dicom(dataset, name, enough)


def from_dicom(dataset: Dataset, name: str, enough: int = 0) -> Film:
    pixels = decode_pixels(dataset, name, enough)
    greyscale = read_greyscale(dataset) if pixels.ndim == 2 else None
    return Film(name, pixels, greyscale, (dataset.Columns, dataset.Rows), _aspect(dataset))


def _aspect(dataset: Dataset) -> float:
    keywords = (
        "PixelSpacing",
        "ImagerPixelSpacing",
        "NominalScannedPixelSpacing",
        "PixelAspectRatio",
    )
    for keyword in keywords:
        if len(sides := numbers(dataset, keyword)) == 2 and min(sides) > 0:
            believable = max(sides) / min(sides) <= _MOST_UNEVEN_PIXEL
            return sides[0] / sides[1] if believable else 1.0
    return 1.0


def _from_picture(file: BinaryIO, name: str) -> Film:
    file.seek(0)
    start = file.read(32)
    if (kind := picture_kind(start)) is None:
        detail = "It is not DICOM, PNG, JPEG, TIFF or BMP." if start else "The file is empty."
        raise ImageError(name, Refusal.NOT_AN_IMAGE, detail)
    check_bytes(name, file.seek(0, io.SEEK_END))
    try:
        image: Image.Image = Image.open(file, formats=[kind])
    except Image.DecompressionBombError:
        detail = f"It claims more pixels than the limit of {MAX_PIXELS // 10**6} million."
        raise ImageError(name, Refusal.OVERSIZED, detail) from None
    check_pixels(name, *image.size)
    if kind == "PNG" and start[_PNG_BIT_DEPTH_AT] == 16 and image.mode != "I;16":
        # Pillow keeps only the high byte of these, which is nearly black for 12-bit data.
        file.seek(0)
        deep = imagecodecs.png_decode(file.read())
        grey = deep[..., 0] if deep.shape[2] == 2 else deep[..., :3].mean(axis=2).astype(np.uint16)
        return Film(name, np.ascontiguousarray(grey), Greyscale(bits=16), image.size)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        scale = Greyscale(bits=8 * pixels.itemsize, signed=pixels.dtype.kind == "i")
        return Film(name, pixels, scale, image.size)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode == "L":
        return Film(name, np.asarray(image), AS_IT_IS, image.size)
    return Film(name, np.asarray(image.convert("RGB")), None, image.size)
