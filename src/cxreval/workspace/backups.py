"""A whole workspace in one file, less its key, and back again on either database."""

import io
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.progress import Progress, no_progress
from cxreval.files.tables import replacing
from cxreval.store import datasets
from cxreval.store.copying import check_unused, copy_rows
from cxreval.store.database import SQLITE_FILE, Database
from cxreval.store.tables import now
from cxreval.workspace import backup_file
from cxreval.workspace.backup_file import Reader, Writer
from cxreval.workspace.compliance import WEIGHTS_FILE
from cxreval.workspace.config import FILE_NAME
from cxreval.workspace.home import Home, read_key_file

Location = str | os.PathLike[str]

_PICTURES = "pictures/"
_SETTINGS = "settings/"


class Backup(Struct, frozen=True):
    created_at: datetime
    pictures: int
    settings: tuple[str, ...]
    """The files from the workspace's folder."""
    left_out: tuple[str, ...] = ()
    """What could not be saved or put back, and why."""


class Backups:
    def __init__(self, home: Home) -> None:
        self._home = home

    def create(self, target: Location, progress: Progress = no_progress) -> Backup:
        """One moment of the workspace. Runs and reviews can go on meanwhile."""
        home, path = self._home, Path(target)
        self._check_target(path)
        settings, left_out = self._settings()
        moment = now()
        with (
            home.database.using_cases(),
            self._scratch() as folder,
            backup_file.writing(path, home.key, moment) as writer,
        ):
            home.audit("backup.create")
            with closing(Database(folder)) as copy:
                copy_rows(home.database, copy, progress)
                with copy.read() as connection:
                    names = {p.name for c in datasets.all_cases(connection) for p in c.pictures}
            writer.add_file(SQLITE_FILE, folder / SQLITE_FILE)
            for name in settings:
                writer.add_file(_SETTINGS + name, home.root / name)
            missing = self._add_pictures(writer, sorted(names), progress)
        return Backup(moment, len(names) - len(missing), settings, (*left_out, *missing))

    def check(
        self, source: Location, key_file: Location | None = None, progress: Progress = no_progress
    ) -> Backup:
        """Read the whole backup as `restore` would, and change nothing."""
        with backup_file.reading(Path(source), self._key(source, key_file)) as reader:
            members = reader.manifest.members
            for done, name in enumerate(members, 1):
                reader.copy(name, None)
                progress("Checking", done, len(members))
        return _described(reader)

    def restore(
        self, source: Location, key_file: Location | None = None, progress: Progress = no_progress
    ) -> Backup:
        """Into a workspace with no data. The rows come last, so after a failure run it again.

        The key is this workspace's, unless `key_file` gives it.
        """
        home, key = self._home, self._key(source, key_file)
        with backup_file.reading(Path(source), key) as reader:
            if key_file is not None:
                home.adopt_key(key)
            with home.database.read() as connection:
                check_unused(connection)
            with home.database.using_cases(), self._scratch() as folder:
                with (folder / SQLITE_FILE).open("wb") as file:
                    reader.copy(SQLITE_FILE, file)
                self._restore_pictures(reader, progress)
                kept = self._restore_settings(reader)
                with closing(Database(folder)) as saved, home.database.write():
                    copy_rows(saved, home.database, progress)
                    home.audit("backup.restore", made=reader.manifest.created_at)
        return _described(reader, kept)

    def _check_target(self, path: Path) -> None:
        home = self._home
        home.require_data()
        if path.exists():
            raise UsageError(f"{path} exists. A backup never replaces a file: name a new one.")
        if path.resolve().is_relative_to(home.private):
            raise UsageError(f"{path} would lie beside the key. Put it outside {home.private}.")

    def _settings(self) -> tuple[tuple[str, ...], list[str]]:
        """The files that decide scores, by their paths within the workspace, and those outside."""
        root, config = self._home.root, self._home.config
        named = (FILE_NAME, WEIGHTS_FILE, config.scoring.rubric, *config.scoring.lexicons)
        paths = (Path(os.path.normpath(config.resolve(name))) for name in named)
        files = [path for path in dict.fromkeys(paths) if path.is_file()]
        inside = [
            path
            for path in files
            if path.is_relative_to(root) and not path.resolve().is_relative_to(self._home.private)
        ]
        return (
            tuple(path.relative_to(root).as_posix() for path in inside),
            [f"{path} is outside the workspace." for path in files if path not in inside],
        )

    def _add_pictures(self, writer: Writer, names: list[str], progress: Progress) -> list[str]:
        """One lost picture must not cost the backup of all the rest."""
        missing = []
        for done, name in enumerate(names, 1):
            try:
                writer.add_packed(_PICTURES + name, self._home.images.get(name))
            except InputError as error:
                missing.append(str(error))
            progress("Saving pictures", done, len(names))
        return missing

    def _key(self, source: Location, key_file: Location | None) -> WorkspaceKey:
        if not Path(source).is_file():
            raise UsageError(f"There is no file {source}.")
        key = self._home.existing_key() if key_file is None else read_key_file(Path(key_file))
        if key is None:
            raise UsageError(
                "A backup does not hold its key. Give the old workspace's .cxreval/key with "
                "--key, or its text in CXREVAL_KEY."
            )
        return key

    def _restore_pictures(self, reader: Reader, progress: Progress) -> None:
        names = _under(reader, _PICTURES)
        for done, name in enumerate(names, 1):
            reader.copy(_PICTURES + name, data := io.BytesIO())
            self._home.images.put(data.getvalue(), Path(name).suffix)
            progress("Restoring pictures", done, len(names))

    def _restore_settings(self, reader: Reader) -> tuple[str, ...]:
        """A file that is there already stays, and is named if it differs."""
        kept = []
        for name in _under(reader, _SETTINGS):
            reader.copy(_SETTINGS + name, data := io.BytesIO())
            path = self._home.root / name
            if not path.exists():
                with replacing(path) as file:
                    file.write(data.getvalue())
            elif path.read_bytes() != data.getvalue():
                kept.append(f"{path} was kept. The backup's differs: see {_SETTINGS}{name} in it.")
        return tuple(kept)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """Inside the private folder, where a purge finds whatever a crash leaves."""
        self._home.scratch.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=self._home.scratch) as folder:
            yield Path(folder)


def _under(reader: Reader, prefix: str) -> list[str]:
    return [name[len(prefix) :] for name in reader.manifest.members if name.startswith(prefix)]


def _described(reader: Reader, left_out: tuple[str, ...] = ()) -> Backup:
    pictures, settings = _under(reader, _PICTURES), _under(reader, _SETTINGS)
    return Backup(reader.manifest.created_at, len(pictures), tuple(settings), left_out)
