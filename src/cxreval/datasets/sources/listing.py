"""From what the user typed to the files that it stands for."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.sources import s3
from cxreval.datasets.sources.archives import members
from cxreval.datasets.sources.base import LocalFile, SourceFile
from cxreval.domain.errors import InputError, UsageError
from cxreval.store.s3 import SCHEME

Finder = Callable[[str], SourceFile | None]

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
# Dot files include the workspace's own pictures; `~$` marks the lock of an open workbook.
_CLUTTER = re.compile(r"(?:^|/)(?:\.[^./]|~\$|__MACOSX/)")
_CLOSED_ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".tgz", ".iso")


def normal(location: str | os.PathLike[str]) -> str:
    text = os.fspath(location)
    if _URL.match(text):
        return text.rstrip("/")
    # DVC and git-annex link each file to a nameless blob, far from the files that it refers to.
    path = Path(text).expanduser()
    return (path.parent.resolve() / path.name if path.is_file() else path.resolve()).as_posix()


def list_files(location: str, ledger: Ledger) -> list[SourceFile]:
    """In order of name, with each zip file replaced by its members."""
    files: list[SourceFile] = []
    for file in _stored(location, ledger):
        if file.suffix != ".zip":
            files.append(file)
        elif file.name == location:
            files += members(file)
        else:
            with ledger.excluding(Reason.UNREADABLE_FILE, file.name):
                files += members(file)
    files = [file for file in files if not _CLUTTER.search(file.name, len(location))]
    for file in (file for file in files if file.suffix in _CLOSED_ARCHIVES):
        ledger.exclude(Reason.ARCHIVE, f"{file.name}: {Reason.ARCHIVE}. Unpack it.", file.name)
    if not (readable := [file for file in files if file.suffix not in _CLOSED_ARCHIVES]):
        problem = "only archives that cannot be read in place. Unpack them" if files else "no files"
        raise InputError(f"{location}: holds {problem}.")
    return sorted(readable, key=lambda file: file.name)


def _stored(location: str, ledger: Ledger) -> Iterable[SourceFile]:
    if location.startswith(SCHEME):
        return s3.objects(location)
    if _URL.match(location):
        raise UsageError(
            "A source is a file, a folder, a zip file or an s3:// address. To take films from a "
            "PACS, give the reports as the source, and its DICOMweb address as --images."
        )
    path = Path(location)
    if not path.exists():
        raise InputError(f"{location}: there is no such file or folder. Check the path.")
    return _walk(path, ledger, set()) if path.is_dir() else [LocalFile.at(path)]


def _walk(folder: Path, ledger: Ledger, seen: set[Path]) -> Iterator[SourceFile]:
    """Links are followed, each folder once."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    paths = []
    with ledger.excluding(Reason.UNREADABLE_FILE, folder.as_posix()):
        paths = sorted(folder.iterdir())
    for path in paths:
        if _CLUTTER.match(path.name):
            continue
        with ledger.excluding(Reason.UNREADABLE_FILE, path.as_posix()):
            if path.is_dir():
                yield from _walk(path, ledger, seen)
            elif path.is_file() or not path.exists():
                yield LocalFile.at(path)


def finder(folder: str, listing: Callable[[], Iterable[SourceFile]]) -> Finder:
    """Looks up paths relative to `folder`. Only an archive or a bucket needs its `listing`."""
    index: dict[str, SourceFile] = {}
    on_disk = os.path.isdir(folder)  # noqa: PTH112 (pathlib raises on over-long names)

    def find(relative: str) -> SourceFile | None:
        name = relative.replace("\\", "/")
        if on_disk:
            path = Path(folder, name)
            return LocalFile.at(path) if os.path.isfile(path) else None  # noqa: PTH113
        if not index:
            index.update((posixpath.normpath(file.name), file) for file in listing())
        return index.get(posixpath.normpath(posixpath.join(folder, name)))

    return find
