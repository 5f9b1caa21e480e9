"""From measured faults to additions to a prompt. No word of a report or answer goes into one."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct, structs

from cxreval.analysis.names import Language, Names
from cxreval.domain.facts import Category
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import ScoredAnswer
from cxreval.domain.scores import Deduction, VerdictKind
from cxreval.lexicon import Lexicon
from cxreval.models.prompts import Prompt

_Words = tuple[str, str]
_Fault = tuple[str, str]
"""`omits` or `invents` with a category, or `habits` with a habit."""

_EXAMPLES = 5
_OF_FINDINGS = {"missed": "omits", "denied": "omits", "invented": "invents"}
_SMALLEST_LOSS = 0.01
"""A deduction below this, such as for a finding expected at the age, is no fault to mend."""


class Suggestion(Struct, frozen=True, kw_only=True):
    fault: str
    addition: str
    """In the prompt's language."""
    cases: int
    """That show the fault."""
    of: int
    """The cases that could have: for an omission, those whose reference has the finding."""
    points: float
    """What the fault takes off the mean total. Mending it would not give more."""
    examples: tuple[str, ...]
    """The cases that lost most to it."""


class _Habit(Struct, frozen=True, forbid_unknown_fields=True):
    rules: tuple[str, ...]
    fault: _Words
    text: _Words


class _Advice(Struct, frozen=True, forbid_unknown_fields=True):
    omits: dict[str, _Words]
    invents: dict[str, _Words]
    habits: dict[str, _Habit]
    faults: dict[str, _Words]


@cache
def _advice() -> _Advice:
    text = (files(__package__) / "advice.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), _Advice)


@cache
def _habits() -> dict[str, _Fault]:
    return {r: ("habits", name) for name, habit in _advice().habits.items() for r in habit.rules}


@dataclass
class _Tally:
    answers: int = 0
    cases: set[str] = field(default_factory=set)
    having: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    lost: defaultdict[_Fault, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    """The points that each case lost to each fault."""


@dataclass(frozen=True)
class Adviser:
    lexicon: Lexicon
    language: Language = Language.EN
    """In which faults are named."""

    def suggest(
        self, answers: Iterable[ScoredAnswer], prompt: Prompt, fewest_cases: int
    ) -> list[Suggestion]:
        """Costliest first. What the prompt says already is left out."""
        tally = self._tally(answers)
        found = [
            self._suggestion(fault, tally, Language(prompt.language))
            for fault, lost in tally.lost.items()
            if len(lost) >= fewest_cases
        ]
        found.sort(key=lambda one: (-one.points, -one.cases, one.fault))
        return [one for one in found if one.addition not in prompt.source]

    def _tally(self, answers: Iterable[ScoredAnswer]) -> _Tally:
        tally = _Tally()
        for answer in answers:
            tally.answers += 1
            # No wording mends a call that failed, and it omits nothing in particular.
            if not answer.outcome.answered:
                continue
            tally.cases.add(answer.case)
            for verdict in answer.score.verdicts:
                if verdict.kind is not VerdictKind.INVENTED:
                    tally.having[verdict.category].add(answer.case)
            for fault, points in self._faults(answer):
                lost = tally.lost[fault]
                lost[answer.case] = lost.get(answer.case, 0.0) + points
        return tally

    def _faults(self, answer: ScoredAnswer) -> Iterator[tuple[_Fault, float]]:
        for error in answer.score.errors:
            if error.points >= _SMALLEST_LOSS and (fault := self._fault(error)):
                yield fault, error.points
        yield from ((_habits()[flag.kind], 0.0) for flag in answer.flags)
        if answer.outcome is Outcome.TRUNCATED:
            yield _habits()[answer.outcome], 0.0

    def _fault(self, error: Deduction) -> _Fault | None:
        if error.rule in _OF_FINDINGS and error.concept:
            return _OF_FINDINGS[error.rule], self.lexicon.concepts[error.concept].category
        return _habits().get(error.rule)

    def _suggestion(self, fault: _Fault, tally: _Tally, language: Language) -> Suggestion:
        (table, key), lost, advice = fault, tally.lost[fault], _advice()
        if table == "habits":
            name = _in(self.language, advice.habits[key].fault)
            text = _in(language, advice.habits[key].text)
        else:
            texts = advice.omits if table == "omits" else advice.invents
            name = _in(self.language, advice.faults[table], self._name(key, self.language))
            text = _in(language, texts.get(key, texts["any"]), self._name(key, language))
        return Suggestion(
            fault=name,
            addition=text,
            cases=len(lost),
            of=len(tally.having[key] if table == "omits" else tally.cases),
            points=sum(lost.values()) / tally.answers,
            examples=tuple(sorted(lost, key=lost.__getitem__, reverse=True)[:_EXAMPLES]),
        )

    def _name(self, category: str, language: Language) -> str:
        return Names(language, lambda: self.lexicon)(Category(category)).lower()


def _in(language: Language, words: _Words, finding: str = "") -> str:
    return words[list(Language).index(language)].format(finding=finding)


def extended(prompt: Prompt, suggestions: Sequence[Suggestion]) -> Prompt:
    lines = [prompt.text, *(suggestion.addition for suggestion in suggestions)]
    return structs.replace(prompt, text="\n".join(lines))
