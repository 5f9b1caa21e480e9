"""A run's figures by disease, region or kind of patient."""

from enum import StrEnum

from msgspec import Struct

from cxreval.analysis.records.summaries import Estimate, Subject, Summary
from cxreval.domain.scores import VerdictKind


class Facet(StrEnum):
    CATEGORY = "category"
    CONCEPT = "concept"
    REGION = "region"
    PRIORITY = "priority"
    AGE = "age"
    SEX = "sex"
    VIEW = "view"
    TAG = "tag"
    """Its values read `key=value`."""

    @property
    def of_findings(self) -> bool:
        """It divides findings. The other facets divide cases."""
        return self in (Facet.CATEGORY, Facet.CONCEPT, Facet.REGION, Facet.PRIORITY)


class Slice(Struct, frozen=True, kw_only=True):
    facet: Facet
    value: str
    """Empty where it is unknown."""
    cases: int
    total: float
    """The mean total of those cases."""
    sensitivity: Estimate | None
    precision: Estimate | None
    verdicts: dict[VerdictKind, int]
    shortfall: float
    """How far the top of either interval lies below the run's own figure. Above 0 is weak."""


class Confusion(Struct, frozen=True):
    concept: str
    said: str
    count: int


class Weaknesses(Struct, frozen=True, kw_only=True):
    summary: Summary
    slices: tuple[Slice, ...]
    """Weakest first."""
    confusions: tuple[Confusion, ...]


class HeatRow(Struct, frozen=True):
    value: str
    cells: tuple[Slice | None, ...]
    """One a subject."""

    @property
    def findings(self) -> int:
        """The most reference findings that any of the cells has."""
        return max((c.sensitivity.n for c in self.cells if c and c.sensitivity), default=0)


class HeatMap(Struct, frozen=True):
    facet: Facet
    subjects: tuple[Subject, ...]
    rows: tuple[HeatRow, ...]
