"""A workspace's folder, and what every facet shares: configuration, key, database, pictures."""

import copy
import getpass
import os
import secrets
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cxreval.domain.errors import UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.store.images import FolderImages, ImageStore, images_at
from cxreval.workspace.config import FILE_NAME, Config, load_config

if TYPE_CHECKING:
    # Imported on first use: SQLAlchemy alone would double the time of `cxreval score`.
    from cxreval.store.database import Database

_KEY_BYTES = 32


class Home:
    """Nothing is created on disk until it is needed."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("CXREVAL_WORKSPACE") or ".").expanduser().resolve()
        self.actor = _login_name()
        self.database_url = os.environ.get("CXREVAL_DATABASE_URL", "").strip() or None
        self._images_place = os.environ.get("CXREVAL_IMAGES", "").strip()

    @property
    def config(self) -> Config:
        """Read afresh each time, so that a long-lived process sees edits."""
        return load_config(self.root / FILE_NAME)

    @cached_property
    def private(self) -> Path:
        """`.cxreval/`, which only its owner can enter."""
        folder = self.root / ".cxreval"
        ignore = folder / ".gitignore"
        # A full disk leaves it empty, and git would then take the key.
        if not (ignore.is_file() and ignore.stat().st_size):
            self.root.mkdir(parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            ignore.write_text("*\n", encoding="utf-8")
        return folder

    @property
    def receipts(self) -> Path:
        """What imports have rendered, so that an interrupted one can resume."""
        return self.private / "rendered"

    @property
    def scratch(self) -> Path:
        """For copies of the database, while a backup is made or restored."""
        return self.private / "scratch"

    @property
    def own_images(self) -> FolderImages:
        """Where pictures are unless `CXREVAL_IMAGES` says otherwise."""
        return FolderImages(self.private / "images")

    @cached_property
    def images(self) -> ImageStore:
        """Looking in the wrong place would fail every case, or let a purge erase nothing."""
        from cxreval.store import properties

        with self.database.read() as connection:
            known = properties.picture_place(connection)
        if not self._images_place:
            if known:
                raise UsageError(f"This database's pictures are at {known}. Set CXREVAL_IMAGES.")
            return self.own_images
        store = images_at(self._images_place, self.root)
        if not known:
            with self.database.write() as connection:
                properties.add_picture_place(connection, self._images_place)
        return store

    @property
    def database(self) -> Database:
        return self._opened[0]

    @property
    def key(self) -> WorkspaceKey:
        return self._opened[1]

    def audit(self, action: str, /, **detail: object) -> None:
        """Record who did what. Inside `database.write()`, it is part of that transaction."""
        from cxreval.store import audit

        with self.database.write() as connection:
            audit.append(connection, self.key, self.actor, action, detail)

    def acting_as(self, actor: str) -> Home:
        """The same open workspace, with another name on its audit events."""
        other = copy.copy(self)
        other._opened = self._opened
        other.actor = actor
        return other

    def close(self) -> None:
        if "_opened" in vars(self):
            self.database.close()

    def require_data(self) -> None:
        """For a check or backup, which in the wrong folder would succeed on an empty workspace."""
        from cxreval.store.database import SQLITE_FILE

        if not (self.database_url or (self.root / ".cxreval" / SQLITE_FILE).exists()):
            raise UsageError(f"{self.root} holds no data. Run this in the workspace's folder.")

    def require_postgres(self) -> None:
        if self.database_url is None:
            raise UsageError(
                "The queue needs PostgreSQL: set CXREVAL_DATABASE_URL to "
                "postgresql://user:password@host/name. `cxreval database copy` then takes this "
                "workspace there."
            )

    def open_database(self) -> Database:
        """The configured database, with no key made or checked: for filling it with a copy."""
        from cxreval.store.database import Database

        return Database(self.private, self.database_url)

    def check_key(self, database: Database) -> WorkspaceKey:
        """The key that `database` was made with. A new database takes this process's key."""
        from cxreval.store import audit, properties

        with database.lock("key").held():
            with database.read() as connection:
                expected = properties.get(connection, properties.FINGERPRINT)
            key = self._read_key(create=expected is None)
            fingerprint = key.digest("fingerprint", "").hex()
            if expected is None:
                with database.write() as connection:
                    properties.set_once(connection, properties.FINGERPRINT, fingerprint)
                    audit.begin(connection, key)
            elif expected != fingerprint:
                raise UsageError(f"The database was made with another key. {self._key_advice}")
        return key

    @cached_property
    def _opened(self) -> tuple[Database, WorkspaceKey]:
        """Opened together: under another key, pseudonyms would silently stop matching."""
        database = self.open_database()
        return database, self.check_key(database)

    def existing_key(self) -> WorkspaceKey | None:
        """The key that this process has, if any, with no database opened."""
        if text := os.environ.get("CXREVAL_KEY"):
            return _parse_key(text, "CXREVAL_KEY")
        path = self.private / "key"
        return read_key_file(path) if path.exists() else None

    def adopt_key(self, key: WorkspaceKey) -> None:
        """Make it this workspace's key. One that is there already is never replaced."""
        if (existing := self.existing_key()) is None:
            partial = self.private / "key.partial"
            partial.touch(mode=0o600)
            with partial.open("w", encoding="ascii") as file:
                file.write(key.secret.hex() + "\n")
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.private / "key")
        elif existing != key:
            raise UsageError(
                f"{self.root} has another key, in CXREVAL_KEY or in .cxreval. Use a new folder."
            )

    def _read_key(self, *, create: bool) -> WorkspaceKey:
        if key := self.existing_key():
            return key
        if not create:
            raise UsageError(f"The key of this database is missing. {self._key_advice}")
        self.adopt_key(key := WorkspaceKey(secrets.token_bytes(_KEY_BYTES)))
        return key

    @property
    def _key_advice(self) -> str:
        return f"Put the original key in {self.private / 'key'}, or its text in CXREVAL_KEY."


def read_key_file(path: Path) -> WorkspaceKey:
    return _parse_key(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))


def _parse_key(text: str, source: str) -> WorkspaceKey:
    try:
        secret = bytes.fromhex(text)
    except ValueError:
        secret = b""
    if len(secret) != _KEY_BYTES:
        raise UsageError(f"{source} must hold {2 * _KEY_BYTES} hexadecimal digits.")
    return WorkspaceKey(secret)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except ImportError, KeyError, OSError:  # A container's user may have no name.
        return "unknown"
