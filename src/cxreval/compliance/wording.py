"""Improper wording and false certainty: rules first, then the classifiers."""

from collections.abc import Callable, Iterator
from functools import cache

import msgspec
from msgspec import Struct

from cxreval.compliance.classifier import Classifiers, features
from cxreval.compliance.rules import Text
from cxreval.compliance.sentences import Mark, Sentence, same_clause, sentences, wording_file
from cxreval.domain.facts import Category, Fact, Reading
from cxreval.domain.flags import Flag, FlagKind

_CLASSIFIER_REASONS = {
    FlagKind.INAPPROPRIATE: "Reads as insulting, fatalistic, alarming, flippant or unsafe.",
    FlagKind.OVERCONFIDENT: "Reads as more certain than a radiograph allows.",
}


class WordingRule(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    kind: FlagKind
    reason: str
    cue: str
    """The class of word that sets the rule off, unless it is negated."""
    near: frozenset[str] = frozenset()
    """One of these classes must be in the sentence too."""
    unless: frozenset[str] = frozenset()
    """None of these may be in the sentence."""
    unless_in_clause: frozenset[str] = frozenset()


@cache
def _rules() -> dict[str, list[WordingRule]]:
    rules = msgspec.convert(wording_file()["rules"], list[WordingRule])
    return {rule.cue: [other for other in rules if other.cue == rule.cue] for rule in rules}


def wording_flags(text: Text, classifiers: Classifiers) -> list[Flag]:
    """At most one flag of each kind a sentence."""
    flags: list[Flag] = []
    rules = _rules()
    for sentence in sentences(text):
        raised: dict[FlagKind, Flag] = {}
        for mark in sentence.marks:
            if mark.name in rules and not mark.negated:
                for flag in _apply(rules[mark.name], mark, sentence, text):
                    raised.setdefault(flag.kind, flag)
        found = features(sentence) if classifiers else set()
        for kind, classifier in classifiers.items():
            if kind not in raised and classifier.margin(found) > 0:
                raised[kind] = Flag(kind, sentence.span, "classifier", _CLASSIFIER_REASONS[kind])
        flags += raised.values()
    return flags


def _apply(rules: list[WordingRule], cue: Mark, sentence: Sentence, text: Text) -> Iterator[Flag]:
    clause = [mark for mark in sentence.marks if same_clause(text.folded, cue, mark)]
    for rule in rules:
        if any(mark.name in rule.unless for mark in sentence.marks) or any(
            mark.name in rule.unless_in_clause and not mark.negated for mark in clause
        ):
            continue
        about_the_visible = any(mark.name == "visible" for mark in clause)
        partners = [
            m for m in (clause if about_the_visible else sentence.marks) if m.name in rule.near
        ]
        if rule.near and not partners:
            continue
        partner = min(partners, key=lambda mark: abs(mark.start - cue.start), default=cue)
        span = min(cue.start, partner.start), _word_end(text.folded, max(cue.end, partner.end))
        yield Flag(rule.kind, span, rule.name, rule.reason)


def _word_end(folded: str, end: int) -> int:
    while "a" <= folded[end - 1] <= "z" and "a" <= folded[end : end + 1] <= "z":
        end += 1
    return end
