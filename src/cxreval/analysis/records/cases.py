"""Lists of cases, and one case in full."""

from enum import StrEnum

from msgspec import Struct

from cxreval.analysis.records.slices import Facet
from cxreval.analysis.records.summaries import Metric, Subject
from cxreval.domain.cases import Case
from cxreval.domain.flags import Flag, FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.scores import Score, VerdictKind


class Shift(StrEnum):
    FIXED = "fixed"
    BROKEN = "broken"
    BETTER = "better"
    WORSE = "worse"


class Order(StrEnum):
    WORST = "worst"
    BEST = "best"
    CASE = "case"
    SLOWEST = "slowest"
    COSTLIEST = "costliest"


class CaseFilter(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which of a run's answers to list. Every field that is set must hold.

    The fields are flat, so that a filter is a query string: `msgspec.to_builtins` makes one and
    `msgspec.convert(query, CaseFilter, strict=False)` reads it.
    """

    metric: Metric | None = None
    """Answers that count towards this figure."""
    faults: bool = False
    """Only those that made `metric` worse, or without one, that lost any point."""
    facet: Facet | None = None
    value: str | None = None
    verdict: VerdictKind | None = None
    """With a finding's facet, one finding must fit both."""
    said: str | None = None
    """What the answer called the finding, as in a `Confusion`."""
    outcome: Outcome | None = None
    flag: FlagKind | None = None
    reviewed: bool = False
    """`flag` as reviewers left it, which is what the gate counts."""
    draft_gold: bool = False
    against: str | None = None
    shift: Shift | None = None
    """How the case moved from the run `against`."""
    search: str | None = None
    """Part of a case's id."""
    order: Order = Order.WORST


class CaseRow(Struct, frozen=True, kw_only=True):
    case: str
    repeat: int
    outcome: Outcome
    total: float
    totals: dict[str, float]
    """The case's mean total in each other run that was named."""
    normal: bool
    serious: bool
    flags: tuple[FlagKind, ...]
    errors: tuple[tuple[VerdictKind, str], ...]
    """Each verdict short of a match with its concept, most urgent first."""
    age: float | None
    sex: str | None
    view: str | None
    latency_s: float | None


class CasePage(Struct, frozen=True):
    rows: tuple[CaseRow, ...]
    count: int
    """Of all the answers that fit the filter."""
    offset: int


class Neighbours(Struct, frozen=True):
    previous: str | None
    next: str | None
    position: int | None
    """From 1, or None where the case does not fit the filter."""
    count: int


class Answer(Struct, frozen=True, kw_only=True):
    subject: Subject
    repeat: int = 0
    outcome: Outcome
    text: str
    """With identifiers masked, at the same length, so that every span holds."""
    detail: str = ""
    score: Score
    flags: tuple[Flag, ...] = ()
    latency_s: float | None = None


class CaseDetail(Struct, frozen=True):
    case: Case
    reference: str
    """The text that the reference spans point into."""
    answers: tuple[Answer, ...]
