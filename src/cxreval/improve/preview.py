"""What a change of rubric or lexicon would do, before it is adopted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from statistics import fmean

from msgspec import Struct, structs

from cxreval.analysis.records import Decision
from cxreval.domain.errors import UsageError
from cxreval.domain.reviews import Review
from cxreval.domain.runs import ScoredAnswer
from cxreval.improve.changes import Change, Paired
from cxreval.improve.rulings import agrees
from cxreval.scoring import Scorer

Totals = Mapping[tuple[str, int], float]
"""By case and repeat."""

_TIE = 1e-9


class Relation(StrEnum):
    """The rubric's lists of pairs of concepts."""

    DISTINCT = "distinct_pairs"
    EQUIVALENT = "equivalent_pairs"


class Move(Struct, frozen=True, kw_only=True):
    run: str
    model: str
    case: str
    repeat: int
    before: float
    after: float


class Standing(Struct, frozen=True, kw_only=True):
    """One run under both sets of rules. The means are over the cases that every run has."""

    run: str
    model: str
    ref: str
    """Names the run's scores under the new rules, wherever a run is named."""
    before: float
    after: float
    rank_before: int
    rank_after: int
    gate_before: Decision
    gate_after: Decision


class Preview(Struct, frozen=True, kw_only=True):
    rubric: str
    dataset: str
    cases: int
    standings: tuple[Standing, ...]
    ranking_changed: bool
    moves: tuple[Move, ...]
    """Largest first."""
    agreement: Change | None
    """The share of reviewers' rulings on verdicts that the rules agree with. None without any."""


def with_pair(scorer: Scorer, relation: Relation, first: str, second: str) -> Scorer:
    """The same rules, except for how these two concepts relate."""
    if not first or not second or first == second:
        raise UsageError("Choose two different findings, or neither.")
    rubric = scorer.rubric
    lists = {
        one.value: tuple(p for p in getattr(rubric.concepts, one) if set(p) != {first, second})
        for one in Relation
    }
    lists[relation] += ((first, second),)
    concepts = structs.replace(rubric.concepts, **lists)
    name = f"{rubric.name}+{first}+{second}"
    return Scorer(structs.replace(rubric, name=name, concepts=concepts), scorer.lexicon)


def moves(run: str, model: str, before: Totals, after: Totals) -> Iterator[Move]:
    for (case, repeat), old in before.items():
        if abs((new := after[case, repeat]) - old) > _TIE:
            yield Move(run=run, model=model, case=case, repeat=repeat, before=old, after=new)


def shared_cases(runs: Iterable[Totals]) -> set[str]:
    return set.intersection(*({case for case, _ in totals} for totals in runs))


def ranked(runs: Sequence[Totals], cases: set[str]) -> list[tuple[float, int]]:
    """Each run's mean and rank. Equal means share a rank."""
    means = [fmean(t for (case, _), t in totals.items() if case in cases) for totals in runs]
    return [(mean, 1 + sum(other > mean + _TIE for other in means)) for mean in means]


def agreements(
    review: Review, patient: str, before: ScoredAnswer, after: ScoredAnswer
) -> Iterator[Paired]:
    for ruling in review.verdicts:
        old, new = (agrees(ruling, answer.score.verdicts) for answer in (before, after))
        yield Paired(patient, float(old), float(new))
