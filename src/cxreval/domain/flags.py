"""Compliance flags, which stand beside an unchanged text."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.facts import Span


class FlagKind(StrEnum):
    PHI = "phi"
    INAPPROPRIATE = "inappropriate"
    OVERCONFIDENT = "overconfident"


class Flag(Struct, frozen=True, gc=False):
    kind: FlagKind
    span: Span
    rule: str
    reason: str
    """Never quotes an identifier."""


def masked(text: str, spans: Iterable[Span]) -> str:
    """Black out the spans character for character, so that every other span still holds."""
    characters: list[str] = []
    for start, end in spans:
        characters = characters or list(text)
        characters[start:end] = "█" * len(text[start:end])
    return "".join(characters) or text
