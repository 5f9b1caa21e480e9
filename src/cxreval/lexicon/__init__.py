"""The vocabulary: built-in TOML files, with the users' own laid on top."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

from cxreval.domain.errors import UsageError
from cxreval.domain.versions import content_hash
from cxreval.files.settings import read_settings_text
from cxreval.lexicon.compiled import Lexicon
from cxreval.lexicon.layering import merge, parse

__all__ = ["Lexicon", "built_in_files", "lexicon_from_sources", "load_lexicon"]


def load_lexicon(*extra: Path) -> Lexicon:
    sources = tuple(read_settings_text(path) for path in extra)
    return _build(sources, tuple(map(str, extra)))


def lexicon_from_sources(sources: Sequence[str]) -> Lexicon:
    """The lexicon whose `sources` these were."""
    return _build(tuple(sources), tuple(f"lexicon {n + 1}" for n in range(len(sources))))


@cache
def built_in_files() -> dict[str, str]:
    folder = files(__name__) / "data"
    names = sorted(file.name for file in folder.iterdir() if file.name.endswith(".toml"))
    return {name: (folder / name).read_text(encoding="utf-8") for name in names}


@lru_cache(maxsize=8)
def _build(sources: tuple[str, ...], names: tuple[str, ...]) -> Lexicon:
    texts = [*built_in_files().items(), *zip(names, sources, strict=True)]
    layers = [parse(text, name) for name, text in texts]
    try:
        return Lexicon(merge(layers), layers, content_hash([text for _, text in texts]), sources)
    except UsageError as error:
        raise UsageError(f"{', '.join(names)}: {error}") from None
