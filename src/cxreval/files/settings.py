"""TOML files, read into typed records."""

import tomllib
from pathlib import Path

import msgspec

from cxreval.domain.errors import InputError, UsageError
from cxreval.files.text import read_text, without_fences


def read_toml[Settings](path: Path, kind: type[Settings]) -> Settings:
    return parse_toml(read_settings_text(path), kind, str(path))


def read_settings_text(path: Path) -> str:
    """Settings that cannot be read are a fault of configuration, not of a case."""
    try:
        return read_text(path)
    except InputError as error:
        raise UsageError(str(error)) from None


def parse_toml[Settings](text: str, kind: type[Settings], source: str) -> Settings:
    """Numbers and truth values may be written in quotes."""
    try:
        table = tomllib.loads(without_fences(text))
    except ValueError as error:
        escapes = "\\" in text and any(word in str(error) for word in ("hex", "escape", "Unicode"))
        hint = " Put Windows paths in 'single quotes'." if escapes else ""
        raise UsageError(f"{source}: not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise UsageError(f"{source}: nested too deeply to be settings.") from None
    return convert_settings(table, kind, source)


def convert_settings[Settings](table: object, kind: type[Settings], source: str) -> Settings:
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", ", at `").replace("Object ", "A table ", 1)
        raise UsageError(f"{source}: {problem}.") from None
