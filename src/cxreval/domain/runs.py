"""A run: one model's answers to one test set, and the scorings made of them."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.flags import Flag
from cxreval.domain.replies import Outcome, Usage
from cxreval.domain.scores import Score


class RunState(StrEnum):
    READY = "ready"
    """Planned, and not yet started."""
    WAITING = "waiting"
    """For another run that is asking some of the same questions."""
    QUEUED = "queued"
    """Handed to workers."""
    ASKING = "asking"
    SCORING = "scoring"
    STOPPED = "stopped"
    """By a user, a budget or a fault. It can be resumed."""
    INCOMPLETE = "incomplete"
    """Every case was asked, and some ended in `error`."""
    COMPLETE = "complete"

    @property
    def live(self) -> bool:
        return self in (RunState.WAITING, RunState.QUEUED, RunState.ASKING, RunState.SCORING)


class Run(Struct, frozen=True, kw_only=True):
    id: int
    name: str
    """What users call it."""
    dataset_id: int
    dataset: str
    """Such as `chest@2`."""
    model: str
    model_version: str
    simulated: bool
    prompt: str
    prompt_version: str
    repeats: int
    fresh: bool
    trial: bool
    """An experiment, such as a control or a step of a prompt search. Only its id names it."""
    state: RunState
    message: str
    """Why it stopped."""
    budget: float | None
    scoring_id: int | None
    created_at: datetime
    finished_at: datetime | None


class RunStatus(Struct, frozen=True, kw_only=True):
    """Where a run stands now. Every count but `cases` is of items: a case times a repeat."""

    run: Run
    cases: int
    outcomes: dict[Outcome, int]
    pending: int
    """Not asked yet."""
    scored: int
    total: float | None
    """The mean over the scored items, in which a failed call counts as 0."""
    calls: int
    """Attempts made by this run. Replies shared with an earlier run took none."""
    spent: float | None
    """The cost of those calls, or None where the cost of any reply is unknown."""
    currency: str | None

    @property
    def items(self) -> int:
        return self.cases * self.run.repeats


class Estimate(Struct, frozen=True, kw_only=True):
    """What a run would ask and cost."""

    model: str
    items: int
    calls: int
    """The items that have no stored reply."""
    input_tokens: int
    output_tokens: int
    cost: float | None
    currency: str | None
    measured_on: int
    """The stored replies whose token counts it rests on. With none, it is a rough guess."""


class Scoring(Struct, frozen=True, kw_only=True):
    """One run's replies, judged against one version of the references by one set of rules."""

    id: int
    run_id: int
    dataset_id: int
    version: str
    """Scorings compare only where this is equal."""
    scorer_version: str
    rubric: str
    rubric_version: str
    lexicon_version: str
    checker_version: str
    reader: str | None
    judge: str | None
    revision: int
    created_at: datetime


class ScoredAnswer(Struct, frozen=True, kw_only=True):
    """An answer as it may be shown."""

    position: int
    case: str
    repeat: int
    outcome: Outcome
    text: str
    """Identifiers are masked character for character, so every span holds."""
    detail: str
    score: Score
    flags: tuple[Flag, ...]
    usage: Usage | None
    served_model: str | None
    latency_s: float | None
    cost: float | None
    currency: str | None
