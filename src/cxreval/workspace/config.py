"""`cxreval.toml`. Each part of the product gives the shape of its own section."""

import difflib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.files.settings import read_toml

FILE_NAME = "cxreval.toml"
SECTIONS = ("models", "render", "scoring", "compliance")


class ScoringSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rubric: str = "clinical"
    """A built-in rubric's name, or a TOML file."""
    lexicons: tuple[str, ...] = ()
    """TOML files that extend the built-in vocabulary."""
    reader: str | None = None
    """A configured model that reads reports in place of the rules."""


@dataclass(frozen=True)
class Config:
    path: Path
    tables: Mapping[str, Any]

    def section[T](self, name: str, shape: type[T]) -> T:
        """`[name]` as a record. A section that is absent gives the record's defaults."""
        return self._convert(name, self.tables.get(name, {}), shape)

    @property
    def scoring(self) -> ScoringSettings:
        return self.section("scoring", ScoringSettings)

    @property
    def model_names(self) -> tuple[str, ...]:
        return tuple(self.tables.get("models", {}))

    def model[T](self, name: str, shape: type[T]) -> T:
        """`[models.name]` as a record, or as it stands if `shape` is `dict`."""
        if name not in self.model_names:
            raise NotFoundError(
                f"{self.path} has no model named {name!r}. "
                f"{_suggest(name, self.model_names) or f'Add a [models.{name}] section.'}"
            )
        return self._convert(f"models.{name}", self.tables["models"][name], shape)

    def resolve(self, path: str) -> Path:
        """Paths in the file are relative to it."""
        try:
            resolved = self.path.parent / Path(path).expanduser()
            with suppress(FileNotFoundError):
                resolved.stat()
        except OSError, RuntimeError, ValueError:
            raise UsageError(
                f"{self.path}: {path[:80]!r} is not a path that can be opened. Correct it."
            ) from None
        return resolved

    def _convert[T](self, name: str, table: object, shape: type[T]) -> T:
        try:
            return msgspec.convert(table, shape, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`$.", "`").replace("Object contains unknown", "unknown")
            if problem.startswith("unknown field"):
                known = getattr(shape, "__struct_encode_fields__", ())
                problem += f". {_suggest(problem.split('`')[1], known)}"
            raise UsageError(f"{self.path}, [{name}]: {problem}") from None


def load_config(path: Path) -> Config:
    """A workspace without the file has the defaults, and no models."""
    if not path.exists():
        return Config(path, {})
    tables = read_toml(path, dict[str, Any])
    for name, table in tables.items():
        if name not in SECTIONS:
            raise UsageError(f"{path}: unknown section {name!r}. {_suggest(name, SECTIONS)}")
        if not isinstance(table, dict):
            raise UsageError(f"{path}: {name} must be a section, written [{name}].")
    for name, table in tables.get("models", {}).items():
        _check_model_table(path, name, table)
    return Config(path, tables)


def _check_model_table(path: Path, name: str, table: object) -> None:
    if not isinstance(table, dict):
        raise UsageError(f"{path}: {name} stands under [models]. Move it under [models.NAME].")
    # TOML reads [models.qwen2.5] as a table 5 inside a model qwen2.
    for inner, value in table.items():
        if isinstance(value, dict) and "provider" in value and "provider" not in table:
            raise UsageError(
                f'{path}: a model name with a dot needs quotes: [models."{name}.{inner}"]'
            )


def _suggest(word: str, known: Collection[str]) -> str:
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else ""
