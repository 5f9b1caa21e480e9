"""De-identified pictures, each named by its content."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from cxreval.domain.errors import InputError, NotFoundError

_NAME = re.compile(r"[0-9a-f]{32}\.[a-z0-9]{1,8}")


@dataclass(frozen=True, slots=True)
class ImageStore:
    """Any number of processes may write at once."""

    folder: Path

    def put(self, data: bytes, extension: str) -> str:
        name = f"{hashlib.sha256(data).hexdigest()[:32]}.{extension.lstrip('.').lower()}"
        path = self.path(name)
        # The size tells a whole file from one that a power cut left empty.
        if not path.exists() or path.stat().st_size != len(data):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{name}.{secrets.token_hex(4)}.partial")
            try:
                partial.write_bytes(data)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        return name

    def get(self, name: str) -> bytes:
        try:
            return self.path(name).read_bytes()
        except FileNotFoundError:
            raise InputError(
                f"Picture {name} is missing from {self.folder}. Import its test set again."
            ) from None

    def __contains__(self, name: str) -> bool:
        return self.path(name).exists()

    def delete(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise NotFoundError(f"{name!r} is not the name of a stored picture.")
        return self.folder.joinpath(name[:2], name)
