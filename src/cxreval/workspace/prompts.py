"""Prompts: built in, in the workspace's `prompts` folder, or as an earlier version."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from cxreval.domain.errors import InputError, NotFoundError, UsageError
from cxreval.files.tables import replacing
from cxreval.files.text import read_text
from cxreval.models.prompts import BUILT_IN, Prompt, built_in_prompt, parse_prompt
from cxreval.store import versions
from cxreval.store.versions import StoredVersion, VersionKind
from cxreval.workspace.home import Home

_NAME = re.compile(r"\w[\w.-]{0,79}")
_VERSIONED = re.compile(r"(.*)@([0-9a-f]{4,32})")


class Prompts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.root / "prompts"

    def get(self, name: str) -> Prompt:
        """By name, or by `NAME@VERSION`, where the start of the version is enough."""
        if name in BUILT_IN:
            return built_in_prompt(name)
        if _NAME.fullmatch(name) and self._path(name).is_file():
            return _read(self._path(name))
        if versioned := _VERSIONED.fullmatch(name):
            return self._earlier(*versioned.groups())
        raise NotFoundError(
            f"No prompt is named {name!r}. Choose from: {', '.join(self._names())}; "
            "or add one with `cxreval prompt add NAME FILE`."
        )

    def find(self, name_or_path: str) -> Prompt:
        """As `get`, or any file: for callers who may read this machine's files."""
        if name_or_path not in self._names():
            for path in (Path(name_or_path), self._home.root / name_or_path):
                if path.is_file():
                    return _read(path)
        return self.get(name_or_path)

    def add(self, name: str, source: str) -> Prompt:
        """Make `source` the current wording of `name`. The wording it replaces stays available."""
        if name.lower() in BUILT_IN or not _NAME.fullmatch(name):
            raise UsageError(
                f"{name!r} cannot name a prompt. Use letters, digits, - and _, "
                f"and none of the built-in names ({', '.join(BUILT_IN)})."
            )
        prompt = parse_prompt(name, source)
        try:
            kept = [self.get(name), prompt]
        except UsageError:  # There is no earlier wording, or none that a run could have used.
            kept = [prompt]
        with self._home.database.write() as connection:
            for each in kept:
                versions.save(connection, VersionKind.PROMPT, name, each, each.version)
            self._home.audit("prompt.add", name=name, version=prompt.version)
            with replacing(self._path(name)) as file:
                file.write(f"{prompt.source}\n".encode())
        return prompt

    def history(self) -> Sequence[StoredVersion]:
        """Every version that was added or run, oldest first."""
        with self._home.database.read() as connection:
            return versions.history(connection, VersionKind.PROMPT)

    def list(self) -> Sequence[Prompt]:
        """The current wording of each prompt."""
        return [self.get(name) for name in self._names()]

    def _names(self) -> Sequence[str]:
        own = {path.stem for path in self._folder.glob("*.txt") if _NAME.fullmatch(path.stem)}
        return [*BUILT_IN, *sorted(own.difference(BUILT_IN))]

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.txt"

    def _earlier(self, name: str, start: str) -> Prompt:
        if name in self._names() and (current := self.get(name)).version.startswith(start):
            return current
        found = [stored for stored in self.history() if stored.version.startswith(start)]
        if len(found) != 1:
            raise NotFoundError(
                f"{len(found)} prompt versions begin with {start}. See `cxreval prompt list --all`."
            )
        with self._home.database.read() as connection:
            prompt = versions.load(connection, VersionKind.PROMPT, found[0].version, Prompt)
        return structs.replace(prompt, name=name or prompt.name)


def _read(path: Path) -> Prompt:
    try:
        return parse_prompt(path.stem, read_text(path))
    except InputError as error:
        raise UsageError(str(error)) from None
