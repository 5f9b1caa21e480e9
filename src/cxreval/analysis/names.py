"""The Chinese and English words of the terminal, the report and the dashboard."""

import re
import tomllib
from collections.abc import Callable
from enum import StrEnum
from functools import cache, cached_property
from importlib import resources
from typing import TYPE_CHECKING

from cxreval.analysis.records import (
    Check,
    Criterion,
    Decision,
    Facet,
    Gate,
    Metric,
    Note,
    Slice,
    Subject,
)
from cxreval.domain.facts import Category, Priority
from cxreval.domain.references import Sex
from cxreval.domain.scores import VerdictKind

if TYPE_CHECKING:
    from cxreval.lexicon import Lexicon

_MOST_NAMED = 10
_VALUE_KINDS: dict[Facet, type[StrEnum]] = {
    Facet.CATEGORY: Category,
    Facet.PRIORITY: Priority,
    Facet.SEX: Sex,
}


class Language(StrEnum):
    """In the order of the pairs in the TOML files."""

    EN = "en"
    ZH = "zh"


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    files = (resources.files(__package__) / name for name in ("names.toml", "phrases.toml"))
    return tomllib.loads("\n".join(file.read_text(encoding="utf-8") for file in files))


class Names:
    def __init__(self, language: Language, lexicon: Callable[[], Lexicon]) -> None:
        """The lexicon is loaded only if a concept or a region has to be named."""
        self.language = language
        self._load_lexicon = lexicon

    def __call__(self, value: StrEnum) -> str:
        return self._word(re.sub(r"\B([A-Z])", r"_\1", type(value).__name__).lower(), value)

    def text(self, key: str, **fields: object) -> str:
        return self._word("text", key).format(**fields)

    def meaning(self, metric: Metric) -> str:
        return self._word("meaning", metric)

    def note(self, note: Note) -> str:
        return self(note.kind).format(subject=note.subject, count=note.count, of=note.of)

    def subject(self, subject: Subject) -> str:
        if subject.baseline:
            return self(subject.baseline)
        return self.text("simulated", label=subject.label) if subject.simulated else subject.label

    def exclusion(self, reason: str) -> str:
        """Test sets store their reasons as English words, which serve where no name is known."""
        return self._word("exclusion", reason) if reason in _tables()["exclusion"] else reason

    def concept(self, concept: str) -> str:
        return self.value(Facet.CONCEPT, concept)

    def value(self, facet: Facet, value: str) -> str:
        if not value:
            return self.text("unknown")
        if value in _VALUE_KINDS.get(facet, ()):
            return self(_VALUE_KINDS[facet](value))
        if facet not in (Facet.CONCEPT, Facet.REGION):
            return value
        entries = self._lexicon.concepts if facet is Facet.CONCEPT else self._lexicon.regions
        # A run may have been scored with words that the lexicon has since lost.
        if value not in entries:
            return value.replace("_", " ")
        return entries[value].name_zh if self.language is Language.ZH else entries[value].name

    def errors(self, found: Slice) -> str:
        """A slice's error types with their counts, commonest first."""
        counts = [
            (n, kind) for kind, n in found.verdicts.items() if kind is not VerdictKind.MATCHED
        ]
        return ", ".join(f"{self(kind)} {n:,}" for n, kind in sorted(counts, reverse=True) if n)

    def advice(self, check: Check) -> str:
        """What would decide a criterion that lacks evidence, or which promoted cases fail it."""
        if ids := check.case_ids:
            named = ", ".join([*ids[:_MOST_NAMED], "…"] if len(ids) > _MOST_NAMED else ids)
            failed = check.decision is Decision.FAIL
            return self.text("regressed" if failed else "untested", cases=named)
        if check.decision is not Decision.INSUFFICIENT:
            return ""
        if check.criterion in (Criterion.COMPLETE, Criterion.FAILURES):
            return self.text("finish_run")
        if check.criterion is Criterion.SHARED_CASES:
            return self.text("finish_both")
        if check.more_cases and check.more_cases == check.more_patients:
            return self.text("more_patients", patients=check.more_patients)
        if check.more_cases:
            return self.text("more_cases", cases=check.more_cases, patients=check.more_patients)
        if check.more_patients:
            return self.text("no_such_cases", patients=check.more_patients)
        return self.text("on_the_line")

    def verdict(self, gate: Gate) -> str:
        """The gate's decision and its grounds, in a sentence."""
        grounds = [self(c.criterion) for c in gate.checks if c.decision is gate.decision]
        sentence = self.text(f"gate_{gate.decision}", criteria=self.text("and").join(grounds))
        return sentence + (self.text("gate_more", cases=gate.more_cases) if gate.more_cases else "")

    @cached_property
    def _lexicon(self) -> Lexicon:
        return self._load_lexicon()

    def _word(self, table: str, key: str) -> str:
        return _tables()[table][key][list(Language).index(self.language)]
