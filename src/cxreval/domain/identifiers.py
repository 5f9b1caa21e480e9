"""A patient's real identifiers. They live in memory during an import and are never stored."""

from dataclasses import dataclass, field
from enum import StrEnum


class IdentifierKind(StrEnum):
    NAME = "name"
    """A person, as written anywhere: `ZHANG^SAN`, `张三`, `Jane Doe`."""
    NUMBER = "number"
    """A record, accession, resident or phone number, or a UID."""
    DATE = "date"
    PLACE = "place"
    """An address, institution or station."""


@dataclass(frozen=True, slots=True)
class Identifier:
    kind: IdentifierKind
    value: str = field(repr=False)
