"""De-identified pictures, each named by its content, in a folder or on S3."""

import hashlib
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cxreval.domain.errors import InputError, NotFoundError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.store import s3

_NAME = re.compile(r"[0-9a-f]{32}\.[a-z0-9]{1,8}")
_COPIES_AT_ONCE = 16


class ImageStore(ABC):
    """Any number of processes may write at once."""

    def put(self, data: bytes, extension: str) -> str:
        name = f"{hashlib.sha256(data).hexdigest()[:32]}.{extension.lstrip('.').lower()}"
        # The size tells a whole file from one that a power cut left empty.
        if self.size(name) != len(data):
            self._write(name, data)
        return name

    def get(self, name: str) -> bytes:
        try:
            return self._read(name)
        except FileNotFoundError:
            raise InputError(
                f"The picture {self.location(name)} is missing. Import its test set again."
            ) from None

    def copy_to(self, other: ImageStore, progress: Progress = no_progress) -> int:
        """Give `other` the pictures that it lacks, and count them."""

        def copy(name: str) -> bool:
            if lacking := other.size(name) != self.size(name):
                other._write(name, self.get(name))
            return lacking

        names, copied = list(self.names()), 0
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
            for done, lacking in enumerate(threads.map(copy, names), 1):
                copied += lacking
                progress("Copying pictures", done, len(names))
        return copied

    @abstractmethod
    def location(self, name: str) -> str:
        """Its path or URL."""

    @abstractmethod
    def size(self, name: str) -> int | None:
        """None if it is not there."""

    @abstractmethod
    def names(self) -> Iterator[str]: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def drop_partials(self) -> None:
        """Remove what killed processes left half written."""

    @abstractmethod
    def _read(self, name: str) -> bytes: ...

    @abstractmethod
    def _write(self, name: str, data: bytes) -> None: ...


@dataclass(frozen=True)
class FolderImages(ImageStore):
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / _relative(name)

    def location(self, name: str) -> str:
        return str(self.path(name))

    def size(self, name: str) -> int | None:
        try:
            return self.path(name).stat().st_size
        except FileNotFoundError:
            return None

    def names(self) -> Iterator[str]:
        return (path.name for path in self.folder.glob("??/*") if _NAME.fullmatch(path.name))

    def delete(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def drop_partials(self) -> None:
        for path in self.folder.glob("??/*.partial"):
            path.unlink(missing_ok=True)

    def _read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def _write(self, name: str, data: bytes) -> None:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{name}.{secrets.token_hex(4)}.partial")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class S3Images(ImageStore):
    url: str
    """`s3://bucket` or `s3://bucket/prefix`, with no slash at the end."""

    def location(self, name: str) -> str:
        return f"{self.url}/{_relative(name)}"

    def size(self, name: str) -> int | None:
        with self._bucket() as bucket, suppress(FileNotFoundError):
            return int(bucket.size(self.location(name)))
        return None

    def names(self) -> Iterator[str]:
        with self._bucket() as bucket:
            keys = bucket.find(self.url)
        # Another workspace may keep its pictures further down the same bucket.
        for key in keys:
            name = key.rpartition("/")[2]
            if _NAME.fullmatch(name) and self.location(name) == s3.SCHEME + key:
                yield name

    def delete(self, name: str) -> None:
        with self._bucket() as bucket:
            bucket.rm_file(self.location(name))

    def drop_partials(self) -> None:
        """An object is written in one request, so there are none."""

    def _read(self, name: str) -> bytes:
        with self._bucket() as bucket, suppress(FileNotFoundError):
            # In one piece, so that s3fs does not spend a request on asking for the size.
            return bytes(bucket.cat_file(self.location(name), max_concurrency=1))
        raise FileNotFoundError(name)

    def _write(self, name: str, data: bytes) -> None:
        with self._bucket() as bucket:
            bucket.pipe_file(self.location(name), data)

    @contextmanager
    def _bucket(self) -> Iterator[Any]:
        """A store that is down or closed fails the whole job, not one case after another."""
        filesystem = s3.filesystem()
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield filesystem
        except (OSError, ValueError, BotoCoreError, ClientError) as error:
            raise UsageError(
                f"The pictures at {self.url} cannot be reached ({error}). Check that the bucket "
                "exists, and AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None


def images_at(place: str, base: Path) -> ImageStore:
    """`place` is an S3 address, or a folder relative to `base`."""
    scheme, is_url, rest = place.partition("://")
    if not is_url:
        return FolderImages(base / Path(place).expanduser())
    if scheme.lower() + is_url != s3.SCHEME or not rest.strip("/"):
        raise UsageError("CXREVAL_IMAGES must be a folder, or look like s3://bucket/prefix.")
    return S3Images(s3.SCHEME + rest.strip("/"))


def _relative(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise NotFoundError(f"{name!r} is not the name of a stored picture.")
    return f"{name[:2]}/{name}"
