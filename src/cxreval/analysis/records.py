"""What analysis hands to the commands, the pages and the REST API.

Every enum here has a Chinese and an English name in `names.toml`.
"""

from enum import StrEnum

from msgspec import Struct

from cxreval.domain.cases import Case
from cxreval.domain.flags import Flag, FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.scores import Score, VerdictKind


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


class TrendPoint(Struct, frozen=True):
    summary: Summary
    comparable: bool
    """It shares its cases and its scorer with the point before it."""


class Trend(Struct, frozen=True):
    model: str
    dataset: str
    points: tuple[TrendPoint, ...]
    """Oldest first."""


class Decision(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INSUFFICIENT = "insufficient"

    @property
    def exit_status(self) -> int:
        return {Decision.PASS: 0, Decision.FAIL: 1, Decision.INSUFFICIENT: 3}[self]


class Criterion(StrEnum):
    COMPLETE = "complete"
    CRITICAL_SENSITIVITY = "critical_sensitivity"
    HIGH_SENSITIVITY = "high_sensitivity"
    SERIOUS_INVENTIONS = "serious_inventions"
    PHI = "phi"
    INAPPROPRIATE = "inappropriate"
    OVERCONFIDENT = "overconfident"
    FAILURES = "failures"
    SHARED_CASES = "shared_cases"
    TOTAL_LOSS = "total_loss"
    CRITICAL_SENSITIVITY_LOSS = "critical_sensitivity_loss"
    HIGH_SENSITIVITY_LOSS = "high_sensitivity_loss"
    REGRESSION = "regression"

    @property
    def is_loss(self) -> bool:
        """Its figure is a change from the run that is gated against."""
        return self.endswith("_loss")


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
    draft_gold: bool = False
    against: str | None = None
    shift: Shift | None = None
    """How the case moved from the run `against`."""
    search: str | None = None
    """Part of a case's id."""
    order: Order = Order.WORST


class Check(Struct, frozen=True, kw_only=True):
    criterion: Criterion
    decision: Decision
    threshold: float
    at_least: bool
    """The figure must reach the threshold, rather than stay within it."""
    value: float | None
    estimate: Estimate | None = None
    """For the criteria that are judged by their interval."""
    more_cases: int | None = None
    """About how many more cases of the same mix would decide it, if the figure holds."""
    more_patients: int | None = None
    """The same, counting only new patients to whom the criterion applies. Where the test set
    has none of them yet, it is the fewest that a faultless model would need."""
    cases: CaseFilter | None = None
    """The answers that count against it."""
    case_ids: tuple[str, ...] = ()
    """The promoted cases that regressed, or failing that, those that a run has not answered."""


class Gate(Struct, frozen=True, kw_only=True):
    run: str
    decision: Decision
    more_cases: int | None
    confidence: float
    checks: tuple[Check, ...]
    summary: Summary
    against: Subject | None
    notes: tuple[Note, ...]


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
