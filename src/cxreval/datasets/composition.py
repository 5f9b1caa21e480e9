"""What a test set is made of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from cxreval.domain.cases import Case, DatasetVersion
from cxreval.scoring import Scorer

_AGE_BANDS = ((18, "0-17"), (40, "18-39"), (65, "40-64"), (80, "65-79"))


class Composition(Struct, frozen=True):
    version: DatasetVersion
    patients: int
    pictures: int
    without_pictures: int
    groups: dict[str, dict[str, int]]
    """Cases by reference, gold status, view, sex, age, finding, and each `tag:NAME`."""


def compose(version: DatasetVersion, cases: Iterable[Case], scorer: Scorer) -> Composition:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    patients = set()
    pictures = without = 0
    for case in cases:
        patients.add(case.patient)
        pictures += len(case.pictures)
        without += not case.pictures
        for group, value in _memberships(case, scorer):
            groups[group][value] += 1
    ranked = {
        group: dict(sorted(counts.items()) if group == "age" else counts.most_common())
        for group, counts in groups.items()
    }
    return Composition(version, len(patients), pictures, without, ranked)


def _memberships(case: Case, scorer: Scorer) -> Iterator[tuple[str, str]]:
    yield "reference", "gold object" if case.gold else "labels" if case.labels else "free text"
    yield "gold status", case.gold_status.value
    yield "view", case.view or "unknown"
    yield "sex", case.sex.value if case.sex else "unknown"
    yield "age", _age_band(case.age)
    # As results count them: a sign is part of the diagnosis that explains it.
    categories = {one.category.value for one in scorer.findings(case.reference, case.context)}
    for finding in sorted(categories) or ["(none)"]:
        yield "finding", finding
    for name, value in case.tags.items():
        yield f"tag:{name}", value


def _age_band(age: float | None) -> str:
    if age is None:
        return "unknown"
    return next((band for below, band in _AGE_BANDS if age < below), "80+")
