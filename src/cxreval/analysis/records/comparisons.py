"""Runs side by side."""

from enum import StrEnum

from msgspec import Struct

from cxreval.analysis.records.summaries import Estimate, Metric, Note, Summary


class Direction(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


class Difference(Struct, frozen=True):
    """One run's figure minus another's, on the cases that both have."""

    estimate: Estimate
    p: float
    p_adjusted: float
    """By Holm's method, across the comparison's pairs of runs."""
    direction: Direction


class Pair(Struct, frozen=True, kw_only=True):
    run: str
    against: str
    cases: int
    fixed: int
    """Cases with a serious error or a failed call in `against`, and neither in `run`."""
    broken: int
    differences: dict[Metric, Difference | None]


class Comparison(Struct, frozen=True, kw_only=True):
    rows: tuple[Summary, ...]
    """The runs in the order given, then the baselines."""
    pairs: tuple[Pair, ...]
    notes: tuple[Note, ...]
    """The rows' notes too."""
