"""Stored values to grey levels: the DICOM grey-scale pipeline, composed into one table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from cxreval.imaging.dicom_file import number, numbers, text
from cxreval.imaging.pixels import Grey, Pixels
from cxreval.imaging.settings import Window

Values = NDArray[np.float64]

_BLOCK = 2**16
"""Pixels looked up at a time. NumPy widens the indices, and a block of them stays in the cache."""


@dataclass(frozen=True, slots=True)
class Lut:
    first: int
    bits: int
    entries: NDArray[np.uint16]

    def __call__(self, values: Values) -> Values:
        index = np.clip(values - self.first, 0, len(self.entries) - 1).astype(np.intp)
        return self.entries[index].astype(np.float64)


@dataclass(frozen=True, slots=True, kw_only=True)
class Greyscale:
    """How a file asks for its values to be shown."""

    bits: int
    shift: int = 0
    signed: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    modality_lut: Lut | None = None
    voi_lut: Lut | None = None
    window: tuple[float, float] | None = None
    function: str = "LINEAR"
    inverted: bool = False
    padding: int | None = None

    def stored(self, pixels: Pixels) -> Pixels:
        """The values alone, without the other bits, in which old files keep overlays."""
        if pixels.dtype.kind == "f":
            return np.nan_to_num(pixels, posinf=0, neginf=0)
        width = pixels.dtype.itemsize
        spare = max(8 * width - self.bits, 0)
        top_aligned = pixels.view(f"u{width}") << max(spare - self.shift, 0)
        aligned: Pixels = top_aligned.view(f"{'i' if self.signed else 'u'}{width}") >> spare
        return aligned

    def show(self, pixels: Pixels, window: Window | tuple[float, float]) -> Grey:
        codes, stored = self._codes(pixels)
        if self.modality_lut:
            values = self.modality_lut(stored)
        else:
            values = stored * self.slope + self.intercept
        if isinstance(window, tuple):
            level = _windowed(values, *window, "LINEAR")
        elif window == Window.FILE and self.voi_lut:
            level = self.voi_lut(values) / (2**self.voi_lut.bits - 1)
        elif window == Window.FILE and self.window:
            level = _windowed(values, *self.window, self.function)
        else:
            low, high = _value_range(values, _histogram(codes), stored == self.padding, window)
            level = np.clip((values - low) / ((high - low) or 1), 0, 1)
        table = np.rint(255 * (1 - level if self.inverted else level)).astype(np.uint8)
        return _look_up(table, codes)

    def _codes(self, pixels: Pixels) -> tuple[Pixels, Values]:
        """The image as 8- or 16-bit codes, and the stored value that each code stands for."""
        if (width := pixels.dtype.itemsize) <= 2:
            every = np.arange(256**width, dtype=f"u{width}")
            return pixels.view(every.dtype), self.stored(every).astype(np.float64)
        stored = self.stored(pixels).astype(np.float64)
        low, high = stored.min(), stored.max()
        step = (high - low) / 65_535 or 1
        step = step if pixels.dtype.kind == "f" else np.ceil(step)
        return np.rint((stored - low) / step).astype(np.uint16), low + step * np.arange(65_536)


def read_greyscale(dataset: Dataset) -> Greyscale:
    bits, signed = int(dataset.BitsStored), bool(dataset.PixelRepresentation)
    slope, intercept = (
        number(dataset, "RescaleSlope", 1) or 1,
        number(dataset, "RescaleIntercept", 0),
    )
    modality_lut = _read_lut(dataset, "ModalityLUTSequence", signed)
    can_be_negative = not modality_lut and (signed or intercept < 0 or slope < 0)
    function = text(dataset, "VOILUTFunction").upper()
    function = function if function in ("SIGMOID", "LINEAR_EXACT") else "LINEAR"
    windows = zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False)
    usable = (w for w in windows if w[1] >= 1 or (w[1] > 0 and function != "LINEAR"))
    # The shape, where there is one, already accounts for MONOCHROME1.
    shape = text(dataset, "PresentationLUTShape").upper()
    negative = text(dataset, "PhotometricInterpretation").upper() == "MONOCHROME1"
    padding = dataset.get("PixelPaddingValue")
    return Greyscale(
        bits=bits,
        shift=max((dataset.get("HighBit") or 0) + 1 - bits, 0),
        signed=signed,
        slope=slope,
        intercept=intercept,
        modality_lut=modality_lut,
        voi_lut=_read_lut(dataset, "VOILUTSequence", can_be_negative),
        window=next(usable, None),
        function=function,
        inverted=shape == "INVERSE" or (negative and shape != "IDENTITY"),
        padding=padding if isinstance(padding, int) else None,
    )


def _read_lut(dataset: Dataset, keyword: str, signed: bool) -> Lut | None:
    item = next(iter(dataset.get(keyword) or ()), None)
    if item is None or "LUTDescriptor" not in item or not item.get("LUTData"):
        return None
    count, first, bits = item.LUTDescriptor
    count = count % 65_536 or 65_536
    if isinstance(data := item.LUTData, bytes):
        order = "<" if dataset.original_encoding[1] in (True, None) else ">"
        data = np.frombuffer(data, f"{order}u2")
    entries = np.atleast_1d(data).astype(np.uint16)
    if bits <= 8 and len(entries) == (count + 1) // 2 < count:
        entries = entries.astype("<u2").view(np.uint8).astype(np.uint16)
    # Some devices declare 16 bits and fill 12, which would show an almost black film.
    used = max(int(entries.max()).bit_length(), 8)
    bits = bits if used <= bits <= min(used + 1, 16) else used
    return Lut(first - 65_536 if signed and first > 32_767 else first, bits, entries[:count])


def _windowed(values: Values, centre: float, width: float, function: str) -> Values:
    """PS3.3 C.11.2.1.2 and C.11.2.1.3, from 0 to 1."""
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function == "LINEAR":
        centre, width = centre - 0.5, width - 1
    if width == 0:
        return (values > centre).astype(np.float64)
    return np.clip((values - centre) / width + 0.5, 0, 1)


def _value_range(
    values: Values, counts: NDArray[np.int64], padding: NDArray[np.bool_], window: Window
) -> tuple[float, float]:
    present = np.flatnonzero(counts)
    present = present[np.argsort(values[present], kind="stable")]
    found = values[present]
    total = np.cumsum(np.where(padding[present], 0, counts[present]))

    def percentile(share: float) -> float:
        return float(found[np.searchsorted(total, share / 100 * total[-1])])

    if window == Window.PERCENTILE and percentile(0.5) < percentile(99.5):
        return percentile(0.5), percentile(99.5)
    low, high = percentile(2), percentile(98)
    span = high - low
    if not span:
        return float(found[0]), float(found[-1])
    # A value further from the bulk than the bulk is wide would leave the chest half the greys.
    darkest = found[0] if found[0] >= low - span else found[found >= low - span / 2][0]
    brightest = found[-1] if found[-1] <= high + span else found[found <= high + span / 2][-1]
    return float(darkest), float(brightest)


def _histogram(codes: Pixels) -> NDArray[np.int64]:
    flat, counts = codes.ravel(), np.zeros(256**codes.dtype.itemsize, np.int64)
    for start in range(0, flat.size, 4 * _BLOCK):
        counts += np.bincount(flat[start : start + 4 * _BLOCK], minlength=len(counts))
    return counts


def _look_up(table: Grey, codes: Pixels) -> Grey:
    flat, grey = codes.ravel(), np.empty(codes.size, np.uint8)
    for start in range(0, flat.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        table.take(flat[block], out=grey[block], mode="wrap")
    return grey.reshape(codes.shape)
