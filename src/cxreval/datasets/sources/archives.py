"""Zip files, read in place: unpacking would put identified files on the disk."""

import lzma
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO, cast

from cxreval.datasets.sources.base import SourceFile
from cxreval.domain.errors import InputError

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
# Wrong offsets surface as OSError or ValueError, and wrong flags as RuntimeError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, RuntimeError),
)


@dataclass(frozen=True, slots=True)
class ZipMember(SourceFile):
    archive: SourceFile
    index: int
    crc: int

    def open(self) -> BinaryIO:
        archive = _opened(self.archive)
        return cast(BinaryIO, archive.open(archive.filelist[self.index]))

    def stamp(self) -> str:
        return f"{self.name} {self.size} {self.crc}"

    def read(self) -> bytes:
        try:
            return SourceFile.read(self)
        except _DAMAGE:
            raise InputError(f"{self.name}: damaged inside its zip file. Pack it again.") from None


def members(archive: SourceFile) -> list[SourceFile]:
    try:
        entries = _opened(archive).filelist
    except PermissionError:
        raise InputError(f"{archive.name}: may not be read. Check its permissions.") from None
    except _DAMAGE:
        raise InputError(f"{archive.name}: not a whole zip file. Copy or pack it again.") from None
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise InputError(f"{archive.name}: protected by a password. Unpack it first.")
    if any(entry.compress_type not in _METHODS for entry in entries):
        raise InputError(f"{archive.name}: packed by a method such as Deflate64. Unpack it first.")
    return [
        ZipMember(f"{archive.name}/{_name(entry)}", entry.file_size, archive, index, entry.CRC)
        for index, entry in enumerate(entries)
        if not entry.is_dir()
    ]


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 and Chinese Windows GBK, and neither says so."""
    name = entry.filename
    for encoding in () if entry.flag_bits & _UTF8_NAME else ("utf-8", "gb18030"):
        with suppress(UnicodeError):
            name = entry.filename.encode("cp437").decode(encoding)
            break
    return name.replace("\\", "/")


@lru_cache(maxsize=4)
def _opened(archive: SourceFile) -> zipfile.ZipFile:
    return _Archive(archive.open())


class _Archive(zipfile.ZipFile):
    """Closes the stream that it was given, which `ZipFile` leaves open."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        super().__init__(stream)

    def close(self) -> None:
        super().close()
        self._stream.close()


def close_archives() -> None:
    """Archives stay open, since reading the directory anew for each member would be quadratic."""
    _opened.cache_clear()
