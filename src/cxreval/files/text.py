"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from cxreval.domain.errors import InputError


def read_text(path: Path) -> str:
    best = charset_normalizer.from_path(path).best()
    if best is None:
        raise InputError(f"{path}: not a text file. Save it as UTF-8.")
    return str(best)
