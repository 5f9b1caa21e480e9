"""One run's figures, and a model's figures over time."""

from enum import StrEnum

from msgspec import Struct

from cxreval.domain.flags import FlagKind
from cxreval.domain.replies import Outcome


class Metric(StrEnum):
    TOTAL = "total"
    DETECTION = "detection"
    LOCALISATION = "localisation"
    DESCRIPTION = "description"
    LOGIC = "logic"
    HALLUCINATION = "hallucination"
    NORMAL_TOTAL = "normal_total"
    ABNORMAL_TOTAL = "abnormal_total"
    CRITICAL_SENSITIVITY = "critical_sensitivity"
    HIGH_SENSITIVITY = "high_sensitivity"
    SENSITIVITY = "sensitivity"
    PRECISION = "precision"
    SERIOUS_INVENTIONS = "serious_inventions"
    NONCOMPLIANT = "noncompliant"
    FAILURES = "failures"
    UNREAD = "unread"

    @property
    def lower_is_better(self) -> bool:
        return self in _FAULTS or self in (Metric.HALLUCINATION, Metric.UNREAD)

    @property
    def is_rate(self) -> bool:
        """A count over a count, which gets exact bounds. The others are means of scores."""
        return self in _FAULTS or self in _FINDING_RATES


_FAULTS = frozenset({Metric.SERIOUS_INVENTIONS, Metric.NONCOMPLIANT, Metric.FAILURES})
_FINDING_RATES = frozenset(
    {Metric.CRITICAL_SENSITIVITY, Metric.HIGH_SENSITIVITY, Metric.SENSITIVITY, Metric.PRECISION}
)


class Estimate(Struct, frozen=True):
    """A figure with its confidence interval."""

    value: float
    low: float
    high: float
    n: int
    """The cases or findings behind it. Repeats of a case count once."""
    patients: int


class NoteKind(StrEnum):
    SIMULATED = "simulated"
    INCOMPLETE = "incomplete"
    ERRORS = "errors"
    TRUNCATED = "truncated"
    DRAFT_GOLD = "draft_gold"
    RESCORED = "rescored"
    RULED_FLAGS = "ruled_flags"
    OVERRULED_VERDICTS = "overruled_verdicts"
    OTHER_THRESHOLDS = "other_thresholds"
    SHARED_CASES = "shared_cases"
    SAMPLED_BASELINES = "sampled_baselines"
    BASELINE_READER = "baseline_reader"
    MISSES_MOST = "misses_most"
    FEW_ANSWERS = "few_answers"
    MUCH_UNREAD = "much_unread"
    BELOW_BASELINE = "below_baseline"


class Note(Struct, frozen=True):
    """Something to know before trusting the figures. `Names.note` puts it in words."""

    kind: NoteKind
    subject: str = ""
    count: int = 0
    of: int = 0


class Baseline(StrEnum):
    """Answers that need no look at the film."""

    ALWAYS_NORMAL = "always-normal"
    LIST_EVERYTHING = "list-everything"


class Subject(Struct, frozen=True, kw_only=True):
    """The run, or baseline, that a row is about."""

    run: str
    ref: str
    """Names exactly these scores, even a baseline's or a rescoring's, wherever a run is named."""
    model: str
    label: str
    """The model's name, with the run's id where two rows share a model."""
    prompt: str
    dataset: str
    dataset_version: str
    """Such as `chest@2`."""
    rubric: str
    scorer_version: str
    started: str = ""
    """ISO 8601, in UTC."""
    simulated: bool = False
    baseline: Baseline | None = None
    versions: dict[str, str] = {}
    """The hashes of everything that decided the answers and their scores."""


class Summary(Struct, frozen=True, kw_only=True):
    subject: Subject
    cases: int
    """The scored cases that the figures rest on."""
    dataset_cases: int
    patients: int
    repeats: int
    complete: bool
    """Every case of the test set has a score for every repeat."""
    metrics: dict[Metric, Estimate | None]
    """None where nothing applies, such as critical sensitivity with no critical finding."""
    outcomes: dict[Outcome, int]
    flags: dict[FlagKind, int]
    """Answers with a flag of each kind."""
    distinct_answers: int
    draft_gold: int
    """Cases whose reference the extractor drafted and nobody has approved."""
    latency_median_s: float | None
    latency_p95_s: float | None
    cost_per_case: float | None
    currency: str | None
    repeat_spread: float | None
    """The mean gap between a case's best and worst total, where it was asked more than once."""
    repeat_flips: float | None
    """The share of those cases with a serious error in some repeats and none in others."""
    notes: tuple[Note, ...] = ()


class TrendPoint(Struct, frozen=True):
    summary: Summary
    comparable: bool
    """It shares its cases and its scorer with the point before it."""


class Trend(Struct, frozen=True):
    model: str
    dataset: str
    points: tuple[TrendPoint, ...]
    """Oldest first."""
