"""How far two readers agree on the same cases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum

from msgspec import Struct

from cxreval.datasets.gold.workbook import Reviewed
from cxreval.domain.errors import InputError
from cxreval.domain.facts import Assertion, Category, Fact, Reading, Side
from cxreval.domain.references import Gold, GoldFinding

_Said = dict[str, list[tuple[GoldFinding, Fact | None]]]

UNREAD = "unread"
"""Stands for the category of a finding that the extractor cannot interpret."""


class FindingAgreement(Struct, frozen=True):
    """Counts of cases, by which readers reported the category."""

    category: Category
    both: int
    only_first: int
    only_second: int
    neither: int
    kappa: float | None
    """Cohen's. None if both readers reported it in every case."""


class Difference(StrEnum):
    PRESENCE = "presence"
    SIDE = "side"
    CERTAINTY = "certainty"
    PRIORITY = "priority"
    WORDING = "wording"


class Disagreement(Struct, frozen=True):
    case: str
    category: str
    about: Difference
    first: str
    second: str


class Agreement(Struct, frozen=True):
    cases: int
    """Approved by both readers."""
    left_out: int
    findings: tuple[FindingAgreement, ...]
    disagreements: tuple[Disagreement, ...]


def kappa(both: int, only_first: int, only_second: int, neither: int) -> float | None:
    first_yes, second_yes = both + only_first, both + only_second
    chance = first_yes * (only_first + neither) + second_yes * (only_second + neither)
    return 2 * (both * neither - only_first * only_second) / chance if chance else None


def agreement(
    first: Mapping[str, Reviewed], second: Mapping[str, Reviewed], read: Callable[[str], Reading]
) -> Agreement:
    """Only approved cases count: two untouched copies of a draft would agree perfectly."""
    ids = [i for i, one in first.items() if one.approved and i in second and second[i].approved]
    if not ids:
        raise InputError("No case is approved in both workbooks. Write yes under 'approved'.")
    tables: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    disagreements = []
    for case_id in ids:
        a, b = _said(first[case_id].gold, read), _said(second[case_id].gold, read)
        for category in sorted(a.keys() | b.keys()):
            tables[category][category in a, category in b] += 1
            if about := _difference(a, b, category):
                lines = (
                    "; ".join(dict.fromkeys(f.line for f, _ in x.get(category, ()))) for x in (a, b)
                )
                disagreements.append(Disagreement(case_id, category, about, *lines))
    tables.pop(UNREAD, None)
    findings = []
    for category, table in sorted(tables.items()):
        counts = (
            table[True, True],
            table[True, False],
            table[False, True],
            len(ids) - table.total(),
        )
        findings.append(FindingAgreement(Category(category), *counts, kappa(*counts)))
    left_out = len(first.keys() | second.keys()) - len(ids)
    return Agreement(len(ids), left_out, tuple(findings), tuple(disagreements))


def _said(gold: Gold, read: Callable[[str], Reading]) -> _Said:
    said: _Said = defaultdict(list)
    for finding in gold.findings:
        facts = read(finding.line).facts
        if not facts:
            said[UNREAD].append((finding, None))
        for fact in facts:
            if fact.assertion is not Assertion.ABSENT:
                said[fact.category.value].append((finding, fact))
    return dict(said)


def _difference(a: _Said, b: _Said, category: str) -> Difference | None:
    if category not in a or category not in b:
        return Difference.PRESENCE
    first, second = (set(_aspects(said[category])) for said in (a, b))
    differing = {about for about, _ in first ^ second}
    return next((about for about in Difference if about in differing), None)


def _aspects(said: list[tuple[GoldFinding, Fact | None]]) -> Iterator[tuple[Difference, object]]:
    for finding, fact in said:
        yield Difference.PRIORITY, finding.priority
        if fact is None:
            yield Difference.WORDING, finding.line
            continue
        yield Difference.CERTAINTY, fact.assertion
        for side in (Side.LEFT, Side.RIGHT) if fact.side is Side.BILATERAL else (fact.side,):
            yield Difference.SIDE, side
