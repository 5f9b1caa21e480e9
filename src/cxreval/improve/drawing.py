"""Choosing cases: a seeded sample, and more of a slice in which a model is weak."""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct

from cxreval.analysis.frames import AGE_GROUPS
from cxreval.analysis.records import Facet, Metric, Weaknesses
from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import UsageError
from cxreval.domain.versions import content_hash
from cxreval.scoring import Scorer


class Subgroup(Struct, frozen=True):
    """A slice, as `cxreval weaknesses` names it."""

    facet: Facet
    value: str

    def __str__(self) -> str:
        return f"{self.facet}={self.value}"

    @classmethod
    def parse(cls, text: str) -> Subgroup:
        facet, _, value = (part.strip() for part in text.partition("="))
        if facet.lower() not in set(Facet) or not value:
            raise UsageError(
                f"{text!r} is not a slice. Write category=nodule, age=60-79 or tag=site=A. "
                f"The kinds are: {', '.join(Facet)}."
            )
        return cls(Facet(facet.lower()), value)

    def holds(self, case: Case, scorer: Scorer) -> bool:
        values = (value.casefold() for value in _values(case, self.facet, scorer) if value)
        return self.value.casefold() in values


class Draw(Struct, frozen=True):
    dataset: DatasetVersion
    slices: tuple[Subgroup, ...]


def _values(case: Case, facet: Facet, scorer: Scorer) -> Iterable[str | None]:
    if facet.of_findings:
        return (getattr(found, facet) for found in scorer.findings(case.reference, case.context))
    if facet is Facet.TAG:
        return (f"{name}={value}" for name, value in case.tags.items())
    if facet is Facet.AGE:
        ends = list(AGE_GROUPS.values())
        return [] if case.age is None else [list(AGE_GROUPS)[bisect_right(ends, case.age)]]
    return [getattr(case, facet)]


def weakest(found: Weaknesses) -> Subgroup:
    """The slice whose sensitivity lies furthest below the run's, if any does.

    A priority will not do: it lumps together findings that are missed and findings that are not.
    """
    overall = found.summary.metrics[Metric.SENSITIVITY]
    below = [
        (one.sensitivity.high, one.facet is Facet.CONCEPT, Subgroup(one.facet, one.value))
        for one in found.slices
        if one.value and one.facet is not Facet.PRIORITY
        if overall and one.sensitivity and one.sensitivity.value < overall.value
    ]
    if not below:
        raise UsageError(
            f"Run {found.summary.subject.run} misses no more in any slice than it does overall. "
            "Name one with --slice."
        )
    return min(below, key=lambda one: one[:2])[2]


def shuffled(cases: Iterable[Case], seed: int) -> list[Case]:
    """A longer sample begins with the shorter one, whose replies are then paid for already."""
    return sorted(cases, key=lambda case: content_hash((seed, case.id)))
