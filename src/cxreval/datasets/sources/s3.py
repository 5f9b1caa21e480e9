"""Objects in S3 or a store that speaks it, with the usual AWS settings and credentials."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from cxreval.datasets.sources.base import SourceError, SourceFile
from cxreval.store.s3 import SCHEME, filesystem

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_ENOUGH_FOR_A_HEADER = 128 * 1024


@dataclass(frozen=True, slots=True)
class S3Object(SourceFile):
    etag: str

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Ranges(self), _ENOUGH_FOR_A_HEADER)

    def stamp(self) -> str:
        return f"{self.name} {self.size} {self.etag}"


def objects(url: str) -> list[SourceFile]:
    """The object at `url`, or every object under it."""
    with _store(url) as store:
        found = store.find(url.rstrip("/"), detail=True)
    return [
        S3Object(SCHEME + key, entry["size"], entry.get("ETag", ""))
        for key, entry in found.items()
        if entry["type"] == "file" and not key.endswith("/")
    ]


class _Ranges(io.RawIOBase):
    """Unlike fsspec's own files, it fails with `SourceError`, which no parser takes for damage."""

    def __init__(self, file: S3Object) -> None:
        self.name = file.name
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self._file.size)[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._fetch(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._fetch(self._file.size)

    def _fetch(self, count: int) -> bytes:
        start, end = self._position, min(self._position + count, self._file.size)
        if start >= end:
            return b""
        with _store(self._file.name) as store:
            data: bytes = store.cat_file(self._file.name, start=start, end=end)
        self._position += len(data)
        return data


@contextmanager
def _store(url: str) -> Iterator[Any]:
    store = filesystem()
    from botocore import exceptions

    # The libraries' messages quote the key, which may name a patient.
    bucket = SCHEME + url.removeprefix(SCHEME).partition("/")[0]
    try:
        yield store
    except PermissionError, exceptions.NoCredentialsError:
        raise SourceError(
            f"{bucket} gave no access. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE, to credentials that may list and read it."
        ) from None
    except FileNotFoundError:
        raise SourceError(f"{bucket}: no such bucket or object. Check the address.") from None
    except (OSError, ValueError, exceptions.BotoCoreError, exceptions.ClientError) as error:
        raise SourceError(
            f"{bucket} could not be read ({type(error).__name__}). Check the address and "
            "AWS_ENDPOINT_URL, and run the same command again to resume."
        ) from None
