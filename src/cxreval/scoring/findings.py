"""One thing on the film, however often a report mentions it."""

from msgspec import Struct

from cxreval.domain.facts import (
    Assertion,
    Box,
    Change,
    Priority,
    Severity,
    Side,
    Span,
)
from cxreval.lexicon.entries import Concept
from cxreval.scoring.likeness import Likeness, agreement

CERTAINTY = {Assertion.POSSIBLE: 0, Assertion.PROBABLE: 1, Assertion.PRESENT: 2}
PRIORITY = {priority: rank for rank, priority in enumerate(Priority)}
URGENT = PRIORITY[Priority.HIGH]

_MAX_SPANS = 16


class Finding(Struct, gc=False):
    """One thing on one side, with every name that the report gives it."""

    concept: Concept
    side: Side | None
    names: dict[str, Assertion]
    spans: list[Span]
    first: int
    """The index of its first fact."""
    sentences: set[int]
    regions: tuple[str, ...] = ()
    descriptors: tuple[str, ...] = ()
    severity: Severity | None = None
    size_mm: float | None = None
    change: Change | None = None
    bbox: Box | None = None
    concluded_at: int | None = None
    """The index of its first fact in the conclusion."""
    given_priority: Priority | None = None
    explains: frozenset[str] = frozenset()
    """The signs that the text ties it to."""
    diagnoses: tuple[str, ...] = ()
    """The names that no other name explains or refines."""
    assertion: Assertion = Assertion.PRESENT
    priority: Priority = Priority.LOW
    weight: float = 0.0
    share: float = 1.0
    """Each half of a bilateral finding has half its weight."""
    twin: Finding | None = None

    def absorb(self, other: Finding) -> None:
        for name, assertion in other.names.items():
            if CERTAINTY[assertion] >= CERTAINTY[self.names.get(name, assertion)]:
                self.names[name] = assertion
        for span in other.spans:
            if span not in self.spans and len(self.spans) < _MAX_SPANS:
                self.spans.append(span)
        self.first = min(self.first, other.first)
        self.sentences |= other.sentences
        self.explains |= other.explains
        if other.regions:
            self.regions = tuple(dict.fromkeys(self.regions + other.regions))
        if other.descriptors:
            self.descriptors = tuple(dict.fromkeys(self.descriptors + other.descriptors))
        self.severity = self.severity or other.severity
        self.size_mm = self.size_mm or other.size_mm
        self.bbox = self.bbox or other.bbox
        if other.change and self.change in (None, Change.STABLE):
            self.change = other.change
        if self.concluded_at is None:
            self.concluded_at = other.concluded_at
        if given := other.given_priority:
            self.given_priority = max(self.given_priority or given, given, key=PRIORITY.__getitem__)


def may_coincide(one: Finding, other: Finding, likeness: Likeness) -> bool:
    """Whether nothing places them at different heights in the lung."""
    if not one.regions or not other.regions:
        return True
    table = likeness.lexicon.regions
    first, second = (
        [key for key in finding.regions if key in table and table[key].axis == "height"]
        for finding in (one, other)
    )
    pairs = [(a, b) for a in first for b in second]
    return not pairs or any(agreement(a, b, table, 1.0, 1.0) for a, b in pairs)
