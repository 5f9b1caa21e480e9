"""What a model loses when its film is changed, and what that says of whether it looks."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from cxreval.analysis.records import Direction
from cxreval.domain.cases import Case
from cxreval.domain.experiments import Control
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import ScoredAnswer
from cxreval.improve.changes import Change, Paired, changes
from cxreval.improve.variants import derived_id

NEGLIGIBLE_LOSS = 0.1
"""A model that is shown to lose less than this to the wrong film does not use the film."""
_FEWEST_UNCHANGED = 10


class Loss(Struct, frozen=True, kw_only=True):
    kind: str
    """A `Variant` or a `Control`."""
    cases: int
    total: Change | None
    """From the original film to the changed one. None where every call failed."""
    broken: int
    """Cases with a serious error or no report on the changed film, and neither on the original."""
    unchanged: int
    """Cases with the very same answer to both films."""
    failed: int
    """Cases left out, because a call failed."""


class Sight(StrEnum):
    LOOKS = "looks"
    IGNORES = "ignores"
    UNCLEAR = "unclear"

    @property
    def exit_status(self) -> int:
        return {Sight.LOOKS: 0, Sight.IGNORES: 1, Sight.UNCLEAR: 3}[self]


class Probe(Struct, frozen=True, kw_only=True):
    """A run's model and prompt, asked again about changed films."""

    run: str
    model: str
    simulated: bool
    dataset: str
    """The test set that holds the changed films."""
    trial: str
    """The run on that test set."""
    losses: tuple[Loss, ...]
    sight: Sight | None = None
    """What the controls show. None for variants."""


def losses(
    originals: Sequence[Case], kinds: Sequence[str], answers: Iterable[ScoredAnswer]
) -> tuple[Loss, ...]:
    by_case = {answer.case: answer for answer in answers}
    asked = [_pairs(originals, kind, by_case) for kind in kinds]
    sound = [[pair for pair in pairs if not _failed(*pair[1:])] for pairs in asked]
    totals = changes(
        [
            [Paired(who, old.score.total, new.score.total) for who, old, new in pairs]
            for pairs in sound
        ]
    )
    return tuple(
        Loss(
            kind=kind,
            cases=len(pairs),
            total=total,
            broken=sum(_serious(new) and not _serious(old) for _, old, new in pairs),
            unchanged=sum(old.text == new.text for _, old, new in pairs),
            failed=len(every) - len(pairs),
        )
        for kind, every, pairs, total in zip(kinds, asked, sound, totals, strict=True)
    )


def _pairs(
    originals: Sequence[Case], kind: str, answers: Mapping[str, ScoredAnswer]
) -> list[tuple[str, ScoredAnswer, ScoredAnswer]]:
    return [
        (case.patient, answers[case.id], changed)
        for case in originals
        if (changed := answers.get(derived_id(case.id, kind)))
    ]


def _failed(*answers: ScoredAnswer) -> bool:
    """A refusal is the model's answer. A timeout says nothing about the film."""
    return any(answer.outcome is Outcome.ERROR for answer in answers)


def _serious(answer: ScoredAnswer) -> bool:
    return not answer.outcome.answered or any(one.serious for one in answer.score.verdicts)


def sight(found: Iterable[Loss]) -> Sight:
    """The wrong film decides. Telling a blank from a film takes no look at the chest."""
    (swapped,) = (loss for loss in found if loss.kind == Control.SWAPPED)
    if swapped.total is None:
        return Sight.UNCLEAR
    estimate = swapped.total.estimate
    unmoved = swapped.unchanged == swapped.cases and estimate.patients >= _FEWEST_UNCHANGED
    if swapped.total.direction is Direction.WORSE:
        return Sight.LOOKS
    return Sight.IGNORES if unmoved or estimate.low > -NEGLIGIBLE_LOSS else Sight.UNCLEAR
