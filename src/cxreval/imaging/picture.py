"""From a file to the picture that a model is sent: decode, mask, scale and encode afresh."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import imagecodecs
import numpy as np
from PIL import Image

from cxreval.domain.facts import Box
from cxreval.imaging.film import Film, read_film
from cxreval.imaging.pixels import Grey, Pixels
from cxreval.imaging.refusals import Source
from cxreval.imaging.settings import Denoise, PictureFormat, RenderSettings

MASKING_WORKERS = 4
"""Each worker holds the text models and a film, so more would take an import past 1.5 GB."""

_WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
_DEFAULTS = RenderSettings()
_LEAST_SIDE_FOR_TEXT = 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class Rendered:
    data: bytes = field(repr=False)
    """An 8-bit PNG or JPEG with no metadata."""
    extension: str
    width: int
    height: int
    source_size: tuple[int, int]
    """The original's columns and rows."""
    masked: tuple[Box, ...] = ()
    """Where text was blacked out, as fractions of this picture."""
    frame: Box = _WHOLE
    """Where the film lies within the padding."""

    def place(self, box: Box) -> Box:
        """A box given in fractions of the original, in fractions of this picture."""
        return _place(box, self.frame)


def render(
    source: Source, name: str, settings: RenderSettings = _DEFAULTS, *, masking: bool = True
) -> Rendered:
    """Raises `ImageError`, under `name`, for a file that cannot give a picture."""
    film = read_film(source, name, settings.size and max(settings.size, _LEAST_SIDE_FOR_TEXT))
    shown = film.show(settings.window)
    film.refuse_if_blank(shown)
    boxes: tuple[Box, ...] = ()
    if masking:
        from cxreval.imaging.masking import find_text

        boxes = find_text(shown)
    return finish(film, shown, boxes, settings)


def finish(film: Film, shown: Grey, boxes: tuple[Box, ...], settings: RenderSettings) -> Rendered:
    picture = _enhance(_scale(shown, _fitted(film, settings.size)), settings)
    black_out(picture, boxes, 0)
    picture, frame = _pad(picture, settings.size) if settings.pad else (picture, _WHOLE)
    return Rendered(
        data=_encode(picture, settings),
        extension=settings.extension,
        width=picture.shape[1],
        height=picture.shape[0],
        source_size=film.size,
        masked=tuple(_place(box, frame) for box in boxes),
        frame=frame,
    )


def black_out(pixels: Pixels, boxes: Iterable[Box], black: float) -> None:
    for box in boxes:
        pixels[region(box, pixels)] = black


def region(box: Box, pixels: Pixels) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    (rows, columns), (x0, y0, x1, y1) = pixels.shape[:2], box
    return slice(int(y0 * rows), math.ceil(y1 * rows)), slice(
        int(x0 * columns), math.ceil(x1 * columns)
    )


def _place(box: Box, frame: Box) -> Box:
    if frame == _WHOLE:
        return box
    left, top, right, bottom = frame
    x0, x1 = (round(left + x * (right - left), 6) for x in box[::2])
    y0, y1 = (round(top + y * (bottom - top), 6) for y in box[1::2])
    return x0, y0, x1, y1


def _fitted(film: Film, size: int) -> tuple[int, int]:
    """Square pixels, by stretching the coarser direction, and then no more than `size`."""
    width, height = film.size[0] * max(1 / film.aspect, 1), film.size[1] * max(film.aspect, 1)
    scale = min(size / max(width, height), 1) if size else 1
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _scale(shown: Grey, size: tuple[int, int]) -> Grey:
    image = Image.fromarray(shown).resize(size, Image.Resampling.HAMMING, reducing_gap=1.0)
    return np.array(image)


def _enhance(picture: Grey, settings: RenderSettings) -> Grey:
    if settings.denoise == Denoise.NONE and not settings.clahe:
        return picture
    import cv2

    result: Pixels = picture
    if settings.denoise == Denoise.MEDIAN:
        result = cv2.medianBlur(result, 3)
    elif settings.denoise == Denoise.BILATERAL:
        result = cv2.bilateralFilter(result, 5, 20, 2)
    if not settings.clahe:
        return result
    clahe = cv2.createCLAHE(settings.clahe, (8, 8))
    if result.ndim == 2:
        return np.asarray(clahe.apply(result), np.uint8)
    lightness, *colour = cv2.split(cv2.cvtColor(result, cv2.COLOR_RGB2LAB))
    equalised = cv2.merge([clahe.apply(lightness), *colour])
    return np.asarray(cv2.cvtColor(equalised, cv2.COLOR_LAB2RGB), np.uint8)


def _pad(picture: Grey, size: int) -> tuple[Grey, Box]:
    rows, columns = picture.shape[:2]
    side = size or max(rows, columns)
    top, left = (side - rows) // 2, (side - columns) // 2
    square = np.zeros((side, side, *picture.shape[2:]), np.uint8)
    square[top : top + rows, left : left + columns] = picture
    return square, (left / side, top / side, (left + columns) / side, (top + rows) / side)


def _encode(picture: Grey, settings: RenderSettings) -> bytes:
    if settings.format == PictureFormat.JPEG:
        return bytes(imagecodecs.jpeg8_encode(picture, settings.quality))
    # Run-length matching on row differences is both the quickest and the smallest for a film.
    png = imagecodecs.PNG
    return bytes(
        imagecodecs.png_encode(picture, 1, strategy=png.STRATEGY.RLE, filter=png.FILTER.UP)
    )
