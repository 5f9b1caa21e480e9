"""What a reviewer decided about an answer. It stands beside the machine's score, never in it."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.facts import Span
from cxreval.domain.flags import FlagKind
from cxreval.domain.scores import Verdict, VerdictKind


class Reason(StrEnum):
    """Why an answer is in the review queue."""

    CRITICAL_MISS = "critical_miss"
    LOW_SCORE = "low_score"
    PHI = "phi"
    INAPPROPRIATE = "inappropriate"
    OVERCONFIDENT = "overconfident"
    UNREAD = "unread"


class Cause(StrEnum):
    """What was wrong."""

    LABEL = "label"
    RULE = "rule"
    MODEL = "model"


class VerdictRuling(Struct, frozen=True):
    machine: Verdict
    kind: VerdictKind
    """The reviewer's verdict. On an invention, `matched` means that it is none."""

    @property
    def overruled(self) -> bool:
        return self.kind is not self.machine.kind


class FlagRuling(Struct, frozen=True):
    kind: FlagKind
    span: Span
    raised: bool
    """By the machine."""
    upheld: bool
    """By the reviewer."""


class Review(Struct, frozen=True, kw_only=True):
    """One decision. A later revision replaces it as a whole, and both are kept."""

    case: str
    revision: int
    at: datetime
    reviewer: str
    cause: Cause
    note: str
    total: float
    """The machine's, at the time."""
    reasons: tuple[Reason, ...]
    reference: str
    """A hash of the reference that the verdicts are about."""
    verdicts: tuple[VerdictRuling, ...]
    flags: tuple[FlagRuling, ...]
    corrected: str | None
    """The version of the test set that the reviewer's correction made, such as `chest@2`."""


class Overrulings(Struct, frozen=True, kw_only=True):
    """Where the reviews of a run's answers disagree with one scoring of it."""

    added: list[tuple[FlagKind, int]]
    """The positions of answers with such a flag from a reviewer, and none from the machine."""
    dismissed: list[tuple[FlagKind, int]]
    """Those of answers on which every flag of this kind was dismissed."""
    verdicts: int
    """Overruled verdicts, which change no figure."""

    def flagged(self, kind: FlagKind, by_machine: int) -> int:
        """The answers on which a flag of this kind stands."""
        added, dismissed = self.of(kind)
        return by_machine + len(added) - len(dismissed)

    def of(self, kind: FlagKind) -> tuple[list[int], list[int]]:
        """The positions at which such a flag was added, and those at which it was dismissed."""
        return (
            [position for flag, position in self.added if flag is kind],
            [position for flag, position in self.dismissed if flag is kind],
        )


class QueueRow(Struct, frozen=True, kw_only=True, gc=False):
    run: str
    model: str
    case: str
    repeat: int
    total: float
    reasons: tuple[Reason, ...]
    cause: Cause | None = None
    """None while it waits for a reviewer."""
    reviewer: str | None = None
