"""A reference or an answer, read and ready to compare."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from cxreval.domain.facts import Assertion, Category, Fact, Priority, Reading, Span
from cxreval.domain.references import Gold, Labels, Reference
from cxreval.scoring.findings import Finding


class Reader(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, text: str) -> Reading: ...


class Readings(Struct, frozen=True):
    """A reader of texts that were read beforehand, as by a model."""

    name: str
    by_text: Mapping[str, Reading]

    def read(self, text: str) -> Reading:
        return self.by_text[text] if text.strip() else Reading()


class Report(Struct, gc=False):
    text: str
    reading: Reading
    findings: list[Finding]

    @property
    def is_read(self) -> bool:
        return bool(self.reading.facts or self.reading.says_normal)

    def quote(self, span: Span | None) -> str:
        return self.text[span[0] : span[1]] if span else ""


def texts_of(reference: Reference) -> list[str]:
    """What a reader has to read."""
    if isinstance(reference, Labels):
        return []
    texts = (
        [reference]
        if isinstance(reference, str)
        else reference.text.split("\n", len(reference.findings))
    )
    return [text for text in texts if text.strip()]


def read_gold(gold: Gold, reader: Reader) -> tuple[Reading, dict[int, Priority]]:
    """The reading of `gold.text`, and the priority that the gold gives to each of its lines."""
    facts: list[Fact] = []
    suspect: list[Span] = []
    offset = 0
    lines = [*(finding.line for finding in gold.findings), gold.overall_impression]
    for number, line in enumerate(lines):
        reading = reader.read(line)
        finding = gold.findings[number] if number < len(gold.findings) else None
        first = len(facts)
        facts += (
            replace(
                fact,
                span=(fact.span[0] + offset, fact.span[1] + offset),
                sentence=number,
                in_conclusion=finding is None,
                bbox=finding.bbox if finding else None,
                explains=None if fact.explains is None else fact.explains + first,
            )
            for fact in reading.facts
        )
        if finding and line and not reading.facts and not reading.says_normal:
            suspect.append((offset, offset + len(line)))
        offset += len(line) + 1
    reading = Reading(
        tuple(facts), tuple(suspect), tuple(suspect), has_conclusion=bool(gold.overall_impression)
    )
    return reading, {n: found.priority for n, found in enumerate(gold.findings) if found.priority}


def read_labels(labels: Labels) -> Reading:
    """Each category has a concept of its own name, apart from `other`."""
    facts, offset = [], 0
    for number, (label, line) in enumerate(
        zip(labels.labels, labels.text.split("\n"), strict=False)
    ):
        if label.category is not Category.OTHER and label.assertion is not Assertion.ABSENT:
            span = (offset, offset + len(line))
            concept = label.category.value
            facts.append(
                Fact(
                    concept, label.category, label.assertion, span, bbox=label.bbox, sentence=number
                )
            )
        offset += len(line) + 1
    return Reading(tuple(facts))
