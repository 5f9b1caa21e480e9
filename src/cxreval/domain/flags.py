"""Compliance flags, which stand beside an unchanged text."""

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
