"""A backup's format: a zip file, with a manifest of its members that is signed with the key."""

import hashlib
import hmac
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, BinaryIO

import msgspec

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.files.tables import replacing

_MANIFEST = "manifest.json"
_SIGNATURE = "manifest.signature"
_LARGEST_MANIFEST = 2**29
_BLOCK = 2**20
_OWNER_ONLY = 0o600


class Manifest(msgspec.Struct, frozen=True):
    created_at: datetime
    members: dict[str, tuple[int, str]]
    """Each one's size and SHA-256."""


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members: dict[str, tuple[int, str]] = {}

    def add_file(self, name: str, path: Path) -> None:
        with path.open("rb") as file, self._archive.open(name, "w", force_zip64=True) as member:
            self.members[name] = _pour(file, member)

    def add_packed(self, name: str, data: bytes) -> None:
        """For what is compressed already."""
        self._archive.writestr(name, data, zipfile.ZIP_STORED)
        self.members[name] = (len(data), hashlib.sha256(data).hexdigest())


@contextmanager
def writing(path: Path, key: WorkspaceKey, created_at: datetime) -> Iterator[Writer]:
    """The file gets its name only once it is whole and on the disk."""
    with replacing(path) as stream:
        Path(stream.name).chmod(_OWNER_ONLY)
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            writer = Writer(archive)
            yield writer
            manifest = msgspec.json.encode(Manifest(created_at, writer.members))
            archive.writestr(_MANIFEST, manifest)
            archive.writestr(_SIGNATURE, _signature(key, manifest))
        stream.flush()
        os.fsync(stream.fileno())


class Reader:
    """It gives out only what the signed manifest vouches for: cxreval.toml can name code to run."""

    def __init__(self, archive: zipfile.ZipFile, key: WorkspaceKey) -> None:
        self._archive = archive
        manifest, signature = (self._unchecked(name) for name in (_MANIFEST, _SIGNATURE))
        if not hmac.compare_digest(signature, _signature(key, manifest)):
            raise UsageError(
                f"{archive.filename} was made with another key, or has been altered. Give the "
                "key of the workspace that it came from with --key, and use a new, empty folder."
            )
        self.manifest = msgspec.json.decode(manifest, type=Manifest)

    def copy(self, name: str, target: BinaryIO | None) -> None:
        """With no target, it is only checked."""
        expected = self.manifest.members[name]
        with self._open(name, expected[0]) as member:
            if _pour(member, target) != expected:
                raise zipfile.BadZipFile(f"{name} is not as it was saved")

    def _unchecked(self, name: str) -> bytes:
        with self._open(name, _LARGEST_MANIFEST) as member:
            return member.read(_LARGEST_MANIFEST)

    def _open(self, name: str, most_bytes: int) -> IO[bytes]:
        try:
            if self._archive.getinfo(name).file_size > most_bytes:
                raise zipfile.BadZipFile(f"{name} is too large")
            return self._archive.open(name)
        except KeyError:
            raise zipfile.BadZipFile(f"it has no {name}") from None
        except (RuntimeError, ValueError, OSError) as error:  # Flags or offsets that are wrong.
            raise zipfile.BadZipFile(f"{name} cannot be opened") from error


@contextmanager
def reading(path: Path, key: WorkspaceKey) -> Iterator[Reader]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield Reader(archive, key)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{path} is damaged, or is no backup made by cxreval: {error}.") from None


def _signature(key: WorkspaceKey, manifest: bytes) -> bytes:
    return key.digest("backup", hashlib.sha256(manifest).hexdigest()).hex().encode()


def _pour(source: IO[bytes], target: IO[bytes] | None) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    while block := source.read(_BLOCK):
        size += len(block)
        digest.update(block)
        if target is not None:
            target.write(block)
    return size, digest.hexdigest()
