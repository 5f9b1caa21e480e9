"""A file, wherever it lies. Handles are small and pickle, so that workers fetch for themselves."""

import hashlib
import posixpath
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cxreval.domain.errors import CxrevalError, InputError
from cxreval.files.text import MAX_FILE_BYTES
from cxreval.imaging.header import Header, read_header
from cxreval.imaging.refusals import Source, check_bytes, reading


class SourceError(CxrevalError):
    """A server failed. That says nothing about any one file, so the whole import stops."""


@dataclass(frozen=True, slots=True)
class SourceFile(ABC):
    name: str
    """The whole path, with forward slashes. It may name a patient."""
    size: int

    @abstractmethod
    def open(self) -> BinaryIO: ...

    @abstractmethod
    def stamp(self) -> str:
        """Changes whenever the content does."""

    @property
    def base(self) -> str:
        return posixpath.basename(self.name)

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.base)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.base)[1].lower()

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise InputError(f"{self.name}: larger than 1 GiB. Split the file.")
        with self.open() as stream:
            return stream.read()

    def image(self) -> Source:
        check_bytes(self.name, self.size)
        with reading(self.name), self.open() as stream:
            return stream.read()

    def header(self) -> Header | None:
        """None unless the file is DICOM. The pixels are not fetched."""
        return read_header(self.open, self.name)


@dataclass(frozen=True, slots=True)
class LocalFile(SourceFile):
    @classmethod
    def at(cls, path: Path) -> LocalFile:
        return cls(path.as_posix(), path.stat().st_size)

    def open(self) -> BinaryIO:
        return Path(self.name).open("rb")

    def stamp(self) -> str:
        # Size and time would not do: one detector's films are all of one size, and exports that
        # are unpacked over each other keep their dates.
        check_bytes(self.name, self.size)
        with reading(self.name), Path(self.name).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def image(self) -> Source:
        return Path(self.name)
