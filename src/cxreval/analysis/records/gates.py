"""Whether a run may ship, and on what grounds."""

from enum import StrEnum

from msgspec import Struct

from cxreval.analysis.records.cases import CaseFilter
from cxreval.analysis.records.summaries import Estimate, Note, Subject, Summary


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
