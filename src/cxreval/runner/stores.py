"""What the runner needs of a workspace."""

from typing import Protocol

from cxreval.domain.keys import WorkspaceKey
from cxreval.store.database import Database
from cxreval.store.images import ImageStore


class Stores(Protocol):
    @property
    def database(self) -> Database: ...

    @property
    def key(self) -> WorkspaceKey: ...

    @property
    def images(self) -> ImageStore: ...

    def audit(self, action: str, /, **detail: object) -> None: ...
