"""Recognising and parsing DICOM files, and reading their values as devices really write them."""

import io
import math
import re
import struct
import zlib
from pathlib import Path
from typing import BinaryIO, cast

from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.filereader import dcmread, read_dataset
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from cxreval.imaging.refusals import MAX_FILE_BYTES, Source, check_bytes

_PREAMBLE = 128
_IMPLIED_SYNTAX = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
# What Chinese devices declare, if anything, while they write GBK or UTF-8.
_UNRELIABLE_CHARSETS = {"iso8859", "latin_1", "UTF8"}
_HAN_INSIDE_A_WORD = re.compile(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]")
_RUN_OF_HIGH_BYTES = re.compile(rb"[\x80-\xff]{3}")


def open_source(source: Source) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


class _Wary:
    """A damaged length can claim 4 GB, which Python would set aside before finding it absent."""

    def __init__(self, file: BinaryIO) -> None:
        self._read, self.seek, self.tell = file.read, file.seek, file.tell

    def read(self, count: int = -1) -> bytes:
        if count > MAX_FILE_BYTES:
            raise ValueError("an element is longer than a file may be")
        return self._read(count)


def read_dicom(file: BinaryIO, name: str, *, pixels: bool) -> Dataset | None:
    """The data set, or None for another kind of file. Call it inside `reading`."""
    start = _first_element(file.read(_PREAMBLE + 4))
    if start is None:
        return None
    if pixels:
        check_bytes(name, file.seek(0, io.SEEK_END))
    file = cast(BinaryIO, _Wary(file))
    file.seek(start)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        _check_inflated_size(file, name)
    file.seek(0)
    if start == 4:
        file = io.BytesIO(bytes(_PREAMBLE) + file.read())
    dataset = dcmread(file, force=True, stop_before_pixels=not pixels)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = _IMPLIED_SYNTAX[bool(implicit), bool(little)]
    return dataset


def _first_element(start: bytes) -> int | None:
    if start[_PREAMBLE:] == b"DICM":
        return _PREAMBLE + 4
    if start.startswith(b"DICM\x02\x00"):
        return 4
    # With no preamble, a file opens with an early element of group 2 or 8.
    for order in "<>" if len(start) >= 8 else "":
        group, element, length = struct.unpack_from(f"{order}HHI", start)
        has_vr = start[4:6] in (b"UL", b"OB", b"UI", b"CS", b"DA", b"TM", b"SH")
        if group in (2, 8) and element <= 0x60 and (has_vr or length < 256):
            return 0
    return None


def _check_inflated_size(file: BinaryIO, name: str) -> None:
    """pydicom inflates a deflated file in one go, however large it grows."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (chunk := file.read(16_384)):
        size += len(inflater.decompress(chunk))
        check_bytes(name, size)


def texts(dataset: Dataset, tag: str | int) -> list[str]:
    """An element's values as text, without the empty ones."""
    element = dataset.get_item(Tag(tag))
    if element is None or element.value is None:
        return []
    raw = element.value if isinstance(element, RawDataElement) else None
    if raw is not None and raw.isascii() and b"\x1b" not in raw:
        values = raw.decode("ascii").split("\\")
    elif raw is not None and (mended := _mend(raw, dataset)):
        values = mended.split("\\")
    else:
        value = dataset[Tag(tag)].value
        values = [str(one) for one in (value if isinstance(value, MultiValue) else [value])]
    # pydicom leaves the GB 2312 escape sequence in the text.
    cleaned = (value.replace("\x1b$)A", "").strip(" \0") for value in values)
    return [value for value in cleaned if value]


def text(dataset: Dataset, tag: str | int) -> str:
    return next(iter(texts(dataset, tag)), "")


def _mend(raw: bytes, dataset: Dataset) -> str | None:
    declared = dataset.original_character_set
    if raw.isascii() or not _UNRELIABLE_CHARSETS.issuperset(
        [declared] if isinstance(declared, str) else declared
    ):
        return None
    if "\ufffd" not in (utf8 := raw.decode("utf-8", "replace")):
        return utf8
    chinese = raw.decode("gb18030", "replace")
    # Latin-1 "Müller" is valid GBK too, but then a Han character sits inside a Latin word.
    plausible = _RUN_OF_HIGH_BYTES.search(raw) or not _HAN_INSIDE_A_WORD.search(chinese)
    return chinese if plausible and "\ufffd" not in chinese else None


def numbers(dataset: Dataset, tag: str) -> list[float]:
    """A decimal or integer string's values; none at all if any is not a finite number."""
    try:
        values = [float(value.replace(",", ".")) for value in texts(dataset, tag)]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def number(dataset: Dataset, tag: str, default: float) -> float:
    return next(iter(numbers(dataset, tag)), default)
