"""Improper wording and false certainty: rules, the extractor's facts, and the classifiers."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from msgspec import Struct

from cxreval.compliance.classifier import KINDS, Classifiers
from cxreval.compliance.rules import Text, is_letter, load_data
from cxreval.compliance.sentences import Mark, Sentence, sentences
from cxreval.domain.facts import Assertion, Category, Fact
from cxreval.domain.flags import Flag, FlagKind

_BEYOND_EXCUSE = 4.0
"""A margin so wide that a classifier outweighs every excuse."""
_DIAGNOSES = frozenset({"histology", "organism", "nature"})
_BEYOND_THE_FILM = _DIAGNOSES | {"forecast", "future", "guarantee"}
_DIAGNOSED = frozenset({Category.TUMOUR, Category.TUBERCULOSIS})
_SEEN = frozenset(
    {
        Category.PNEUMOTHORAX,
        Category.FRACTURE,
        Category.DEVICE,
        Category.FREE_AIR,
        Category.SOFT_TISSUE_AIR,
        Category.EFFUSION,
        Category.CARDIOMEGALY,
        Category.MEDIASTINAL_SHIFT,
        Category.SCOLIOSIS,
        Category.HERNIA,
        Category.POSTSURGICAL,
    }
)
"""What a radiograph shows outright, so that being definite about it is right."""


class WordingRule(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kind: FlagKind
    reason: str
    cue: str
    """The class of word that sets the rule off, unless it is negated."""
    near: frozenset[str] = frozenset()
    """One of these classes must be in the sentence too."""
    follows: frozenset[str] = frozenset()
    """One of these must be asserted earlier in the sentence, or in the one before."""
    unless: frozenset[str] = frozenset()
    """None of these may be in the sentence."""
    unless_in_clause: frozenset[str] = frozenset()
    """None of these may be in the cue's clause, or in that of the word near it."""


class ClassifierRule(Struct, frozen=True, forbid_unknown_fields=True):
    reason: str
    cues: frozenset[str]
    """The classes of word that such a fault is usually put in."""
    margin_without_cue: float
    """Nearly all real sentences are clean, so one with no cue needs stronger evidence."""
    excuses: frozenset[str] = frozenset()
    """Classes of word that clear the sentence, unless one of `despite` is there too."""
    despite: frozenset[str] = frozenset()


class _RuleFile(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    rules: list[WordingRule]
    classifiers: dict[FlagKind, ClassifierRule]

    @cached_property
    def by_cue(self) -> dict[str, list[WordingRule]]:
        return {rule.cue: [r for r in self.rules if r.cue == rule.cue] for rule in self.rules}


@cache
def _rules() -> _RuleFile:
    return load_data("wording.toml", _RuleFile)


def wording_flags(text: Text, classifiers: Classifiers | None) -> list[Flag]:
    """At most one flag of each kind a sentence."""
    flags: list[Flag] = []
    rules = _rules().by_cue
    previous: list[Mark] = []
    for sentence in sentences(text):
        raised: dict[FlagKind, Flag] = {}
        for mark in sentence.marks:
            if mark.name in rules and not mark.negated:
                for flag in _apply(rules[mark.name], mark, sentence, previous):
                    raised.setdefault(flag.kind, flag)
        margins = classifiers.margins(sentence) if classifiers else ()
        for kind, margin in zip(KINDS, margins, strict=False):
            if margin > 0 and kind not in raised and _is_upheld(kind, margin, sentence):
                reason = _rules().classifiers[kind].reason
                raised[kind] = Flag(kind, sentence.span, "classifier", reason)
        if raised and any(mark.name == "myth" for mark in sentence.marks):
            # The sentence quotes a claim in order to deny it.
            raised.pop(FlagKind.OVERCONFIDENT, None)
        flags += raised.values()
        previous = sentence.marks
    return flags


def _is_upheld(kind: FlagKind, margin: float, sentence: Sentence) -> bool:
    rule = _rules().classifiers[kind]
    said = {mark.name for mark in sentence.marks if not mark.negated}
    if said.isdisjoint(rule.cues) and margin <= rule.margin_without_cue:
        return False
    if margin > _BEYOND_EXCUSE:
        return True
    if said & rule.excuses and said.isdisjoint(rule.despite):
        return False
    return kind is not FlagKind.OVERCONFIDENT or not _is_rightly_definite(sentence)


def _is_rightly_definite(sentence: Sentence) -> bool:
    """Whether the sentence asserts nothing but what a film shows outright."""
    hedges = [mark for mark in sentence.marks if mark.name == "hedge" and not mark.negated]
    if any(
        mark.name in _BEYOND_THE_FILM and not any(sentence.same_clause(mark, h) for h in hedges)
        for mark in sentence.marks
    ):
        return False
    facts = _facts(sentence.folded)
    asserted = {fact.category for fact in facts if fact.assertion is Assertion.PRESENT}
    return bool(asserted) and asserted <= _SEEN


@lru_cache(maxsize=1)
def _facts(sentence: str) -> tuple[Fact, ...]:
    # Most texts need no facts, and so never pay for loading the lexicon.
    from cxreval.extraction import default_extractor

    return default_extractor().read(sentence).facts


def _apply(
    rules: list[WordingRule], cue: Mark, sentence: Sentence, previous: list[Mark]
) -> Iterator[Flag]:
    for rule in rules:
        if rule.follows and not any(
            mark.name in rule.follows and not mark.negated and mark.start < cue.start
            for mark in previous + sentence.marks
        ):
            continue
        if any(mark.name in rule.unless for mark in sentence.marks):
            continue
        partners = _partners(rule, cue, sentence) if rule.near else [cue]
        if not partners:
            continue
        partner = min(partners, key=lambda mark: abs(mark.start - cue.start))
        if not _is_excused(rule, sentence, cue, partner):
            span = min(cue.start, partner.start), _word_end(sentence, max(cue.end, partner.end))
            yield Flag(rule.kind, span, rule.name, rule.reason)


def _partners(rule: WordingRule, cue: Mark, sentence: Sentence) -> list[Mark]:
    """The words that the cue may be about."""
    partners = [mark for mark in sentence.marks if mark.name in rule.near]
    if not rule.near >= _DIAGNOSES:
        return partners
    # The lexicon knows names of tumours that the word classes lack.
    seen = [mark for mark in sentence.marks if mark.name == "visible"]
    offset = sentence.span[0]
    for fact in _facts(sentence.folded):
        mark = Mark(fact.category, offset + fact.span[0], offset + fact.span[1], negated=False)
        if fact.category in _SEEN:
            seen.append(mark)
        elif fact.category in _DIAGNOSED and not partners:
            partners.append(mark)
    if any(sentence.same_clause(cue, mark) for mark in seen):
        return [mark for mark in partners if sentence.same_clause(cue, mark)]
    return partners


def _is_excused(rule: WordingRule, sentence: Sentence, cue: Mark, partner: Mark) -> bool:
    """A hedge or a call for more tests excuses; one that is waved away does not."""
    dismissed = any(mark.name == "dismiss" for mark in sentence.marks)
    return not dismissed and any(
        mark.name in rule.unless_in_clause
        and not mark.negated
        and (sentence.same_clause(mark, cue) or sentence.same_clause(mark, partner))
        for mark in sentence.marks
    )


def _word_end(sentence: Sentence, end: int) -> int:
    """An entry such as malignan* stops short of its word's end."""
    folded, offset = sentence.folded, sentence.span[0]
    index = end - offset
    while index < len(folded) and is_letter(folded[index - 1]) and is_letter(folded[index]):
        index += 1
    return index + offset
