"""Films into the image store. What an earlier attempt rendered is not rendered again."""

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from cxreval.datasets.sources.base import SourceFile
from cxreval.domain.keys import WorkspaceKey
from cxreval.files.tables import replacing
from cxreval.imaging.picture import Rendered, render
from cxreval.imaging.settings import RenderSettings
from cxreval.store.images import ImageStore


class Stored(msgspec.Struct, frozen=True):
    name: str
    size: int
    geometry: Rendered
    """Without the picture's bytes."""


@dataclass(frozen=True)
class Darkroom:
    images: ImageStore
    receipts: Path
    """A folder with one small file a rendered film, named by a keyed hash."""
    key: WorkspaceKey
    settings: RenderSettings
    masking: bool

    def develop(self, file: SourceFile) -> Stored:
        job = f"{self.settings.version} {self.masking} {file.stamp()}"
        digest = self.key.digest("render", job)[:16].hex()
        receipt = self.receipts / digest[:2] / digest
        if stored := self._earlier(receipt):
            return stored
        rendered = render(file.image(), file.name, self.settings, masking=self.masking)
        name = self.images.put(rendered.data, rendered.extension)
        stored = Stored(name, len(rendered.data), replace(rendered, data=b""))
        with replacing(receipt) as stream:
            stream.write(msgspec.json.encode(stored))
        return stored

    def _earlier(self, receipt: Path) -> Stored | None:
        """After a power cut, the receipt or its picture may be there but empty."""
        try:
            stored = msgspec.json.decode(receipt.read_bytes(), type=Stored)
            return stored if self.images.size(stored.name) == stored.size else None
        except FileNotFoundError, msgspec.DecodeError:
            return None


def unneeded_receipts(receipts: Path, kept: Container[str]) -> dict[Path, str | None]:
    """Those for any picture but the kept ones, each with its picture if it can be read."""
    found: dict[Path, str | None] = {}
    for receipt in receipts.glob("*/*"):
        try:
            if (name := msgspec.json.decode(receipt.read_bytes(), type=Stored).name) not in kept:
                found[receipt] = name
        except msgspec.DecodeError:
            found[receipt] = None
    return found
