"""A gold object from a free-text report: one line a finding, in the report's language."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from cxreval.domain.facts import (
    Assertion,
    Category,
    Change,
    Priority,
    Reading,
    Severity,
    Side,
    Span,
)
from cxreval.domain.references import Gold, GoldFinding, PatientContext
from cxreval.extraction.cleaning import HAN, Cleaned
from cxreval.extraction.layout import Layout
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import Named, Section
from cxreval.scoring import Scorer
from cxreval.scoring.findings import Finding
from cxreval.scoring.gathering import gather
from cxreval.scoring.likeness import Likeness
from cxreval.scoring.priority import Prioritiser

_CHINESE = re.compile(f"[{HAN}]")
_SIDES = {
    Side.LEFT: ("left", "左侧"),
    Side.RIGHT: ("right", "右侧"),
    Side.BILATERAL: ("bilateral", "双侧"),
}
_HEDGES = {
    Assertion.PRESENT: ("{}", "{}"),
    Assertion.PROBABLE: ("probable {}", "考虑{}"),
    Assertion.POSSIBLE: ("possible {}", "{}可能"),
}
_DEGREES = {
    Severity.TRACE: ("minimal", "轻微"),
    Severity.MILD: ("mild", "轻度"),
    Severity.MODERATE: ("moderate", "中度"),
    Severity.SEVERE: ("severe", "重度"),
}
_COLLECTIONS = (Category.EFFUSION, Category.PNEUMOTHORAX, Category.FREE_AIR)
_AMOUNTS = {
    Severity.TRACE: ("trace", "微量"),
    Severity.MILD: ("small", "少量"),
    Severity.MODERATE: ("moderate", "中量"),
    Severity.SEVERE: ("large", "大量"),
}
_CHANGES = {
    Change.NEW: ("new", "新出现"),
    Change.WORSE: ("worsened", "较前加重"),
    Change.STABLE: ("unchanged", "较前相仿"),
    Change.BETTER: ("improved", "较前好转"),
}


class Drafter:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._likeness = Likeness(scorer.rubric, scorer.lexicon)
        self._prioritiser = Prioritiser(scorer.rubric, scorer.lexicon)

    def draft(self, report: str, context: PatientContext) -> Gold:
        """What cannot be read is carried over in the report's words, for the reviewer to see."""
        lexicon, reading = self._scorer.lexicon, self._scorer.extractor.read(report)
        wording = _Wording(lexicon, language=int(bool(_CHINESE.search(report))))
        found = self._findings(reading)
        for finding in found:
            self._prioritiser.weigh(finding, context.age, lexicon.contexts(context.indication))
        lines = []
        for finding, side in _one_for_both_sides(found):
            quoted = GoldFinding(
                appearance=_quote(report, finding.spans), priority=finding.priority
            )
            wordings = (wording.finding(finding, side), quoted)
            lines.append(max(wordings, key=partial(self._fidelity, finding, side)))
        understood = reading.facts or reading.says_normal
        for span in reading.suspect if understood else [(0, len(report))]:
            lines.append(GoldFinding(appearance=_quote(report, [span]), priority=Priority.LOW))
        critical = any(line.priority is Priority.CRITICAL for line in lines)
        return Gold(tuple(dict.fromkeys(lines)), _conclusion(report, lexicon), critical)

    def _findings(self, reading: Reading) -> list[Finding]:
        longest = self._scorer.rubric.invention.longest_differential
        return gather(reading.facts, {}, self._likeness, longest)

    def _fidelity(self, meant: Finding, side: Side | None, line: GoldFinding) -> list[bool]:
        """Gold is read again when it is scored, so a wording is as good as it reads back."""
        found = self._findings(self._scorer.extractor.read(line.line))
        sides = {Side.LEFT, Side.RIGHT} if side is Side.BILATERAL else {side}
        return [
            bool(found) and all(one.names.keys() == meant.names.keys() for one in found),
            {one.side for one in found} == sides,
            all(one.names == meant.names and one.concept is meant.concept for one in found),
            all(_substance(one) == _substance(meant) for one in found),
        ]


def _one_for_both_sides(findings: list[Finding]) -> Iterator[tuple[Finding, Side | None]]:
    for finding in findings:
        if finding.twin is None or _substance(finding.twin) != _substance(finding):
            yield finding, finding.side
        elif finding.side is Side.LEFT:
            yield finding, Side.BILATERAL


def _substance(finding: Finding) -> tuple[object, ...]:
    places, traits = set(finding.regions), set(finding.descriptors)
    return finding.names, places, finding.severity, finding.size_mm, finding.change, traits


def _quote(report: str, spans: list[Span]) -> str:
    clauses = dict.fromkeys(" ".join(report[start:end].split()) for start, end in sorted(spans))
    return ("，" if _CHINESE.search(report) else ", ").join(clauses)


def _conclusion(report: str, lexicon: Lexicon) -> str:
    cleaned = Cleaned(report)
    sentences = Layout(cleaned.text, lexicon).sentences
    concluding = [sentence for sentence in sentences if sentence.section is Section.CONCLUSION]
    if not concluding:
        return ""
    start, end = cleaned.origin((concluding[0].start, concluding[-1].end))
    return report[start : end + 1].strip()


@dataclass(frozen=True)
class _Wording:
    lexicon: Lexicon
    language: int
    """An index into each pair of names: 0 for English, 1 for Chinese."""

    def finding(self, finding: Finding, side: Side | None) -> GoldFinding:
        signs = [name for name in finding.names if name not in finding.diagnoses]
        seen = signs or finding.diagnoses[:1]
        regions = self._names(self.lexicon.regions, finding.regions)
        traits = self._names(self.lexicon.descriptors, finding.descriptors)
        traits += [f"{finding.size_mm:g} mm"] if finding.size_mm else []
        traits += [_CHANGES[finding.change][self.language]] if finding.change in _CHANGES else []
        diagnoses = [self._named(name, finding) for name in finding.diagnoses if name not in seen]
        return GoldFinding(
            anatomy=self._joined(_SIDES[side][self.language] if side else "", self._list(regions)),
            appearance=self._list([self._named(name, finding) for name in seen]),
            characteristics=tuple(traits),
            impression=self._list(diagnoses),
            priority=finding.priority,
        )

    def _names(self, table: Mapping[str, Named], keys: Iterable[str]) -> list[str]:
        """Rib numbers have no entry. A finding with one reads back better as a quotation."""
        return [table[key].names[self.language] for key in keys if key in table]

    def _named(self, concept: str, finding: Finding) -> str:
        name = self.lexicon.concepts[concept].names[self.language]
        if finding.severity and concept == finding.concept.id:
            scale = _AMOUNTS if finding.concept.category in _COLLECTIONS else _DEGREES
            name = self._joined(scale[finding.severity][self.language], name)
        return _HEDGES[finding.names[concept]][self.language].format(name)

    def _joined(self, *words: str) -> str:
        return (" ", "")[self.language].join(filter(None, words))

    def _list(self, items: list[str]) -> str:
        return (" and ", "、")[self.language].join(items)
