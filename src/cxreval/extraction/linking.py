"""Tying each diagnosis to the sign that it explains."""

from msgspec.structs import replace

from cxreval.domain.facts import Assertion, Fact, Side
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import Laterality

_REACH = 24
"""How many findings back a diagnosis looks. It keeps the time linear."""


def link(facts: list[Fact], interpreting: set[int], lexicon: Lexicon) -> None:
    """`interpreting` has the facts that are offered as an explanation, as by 考虑 or "likely"."""
    stated: list[int] = []
    for index, fact in enumerate(facts):
        if fact.assertion is Assertion.ABSENT:
            continue
        signs = lexicon.signs[fact.concept]
        if stated and (signs or fact.in_conclusion):
            reaches = fact.in_conclusion or index in interpreting
            near = [n for n in stated[-_REACH:] if reaches or facts[n].sentence == fact.sentence]
            facts[index] = _linked(fact, facts, near, signs, lexicon)
        stated.append(index)


def _linked(
    fact: Fact, facts: list[Fact], near: list[int], signs: frozenset[str], lexicon: Lexicon
) -> Fact:
    explained = [n for n in near if facts[n].concept in signs and _may_meet(fact.side, facts[n].side)]
    if explained and not fact.in_conclusion:
        explained = [n for n in explained if facts[n].sentence == facts[explained[-1]].sentence]
    side = fact.side
    if side is None and lexicon.concepts[fact.concept].laterality is not Laterality.MIDLINE:
        # A conclusion that repeats a finding means the one that was described.
        repeated = [n for n in near if facts[n].concept == fact.concept and fact.in_conclusion]
        together = [n for n in explained if facts[n].sentence == fact.sentence]
        sides = {facts[n].side for n in together or repeated or explained} - {None}
        side = Side.BILATERAL if len(sides) > 1 else next(iter(sides), None)
    if side is fact.side and not explained:
        return fact
    return replace(fact, side=side, explains=explained[-1] if explained else None)


def _may_meet(one: Side | None, other: Side | None) -> bool:
    return one is other or {one, other} != {Side.LEFT, Side.RIGHT}
