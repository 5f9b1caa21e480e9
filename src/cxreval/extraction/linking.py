"""What facts say about one another, across a whole report."""

from msgspec.structs import replace

from cxreval.domain.facts import Assertion, Fact, Side
from cxreval.extraction.sharing import UNSIDED
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import CHEST, Laterality, System

_REACH = 24
"""How many findings away a diagnosis looks. It keeps the time linear."""


def link(facts: list[Fact], interpreting: set[int], lexicon: Lexicon) -> None:
    """`interpreting` has the facts that are offered as an explanation, as by 考虑 or "likely"."""
    stated = [index for index, fact in enumerate(facts) if fact.assertion is not Assertion.ABSENT]
    if len(stated) < 2:
        return
    for at, index in enumerate(stated):
        earlier, later = stated[max(0, at - _REACH) : at], stated[at + 1 : at + _REACH]
        fact = _in_company(facts[index], [facts[n] for n in earlier + later], lexicon)
        signs = lexicon.signs[fact.concept]
        explained = [n for n in earlier if facts[n].concept in signs and _may_meet(fact, facts[n])]
        tied = fact.in_conclusion or index in interpreting
        if explained and not fact.in_conclusion:
            explained = [n for n in explained if facts[n].sentence == facts[explained[-1]].sentence]
        if explained and tied:
            fact = replace(fact, explains=explained[-1])
        concept = lexicon.concepts[fact.concept]
        if fact.side is None and concept.laterality not in UNSIDED:
            sources = _sources(
                fact, facts, earlier, explained if tied or concept.system is System.LUNG else []
            )
            if not sources and concept.laterality is Laterality.DIFFUSE:
                sources = [
                    n
                    for n in later
                    if facts[n].concept in signs and facts[n].side is Side.BILATERAL
                ]
            if not sources and index in interpreting and signs and concept.system is System.LUNG:
                sources = [
                    n for n in earlier[-1:] if lexicon.concepts[facts[n].concept].system in CHEST
                ]
            if sides := {facts[n].side for n in sources} - {None}:
                fact = replace(fact, side=Side.BILATERAL if len(sides) > 1 else sides.pop())
        facts[index] = fact


def _sources(fact: Fact, facts: list[Fact], earlier: list[int], explained: list[int]) -> list[int]:
    """The facts that give a side to one that has none: its signs, or its own earlier mention."""
    together = [n for n in explained if facts[n].sentence == fact.sentence and facts[n].side]
    return (
        together
        or [n for n in earlier if facts[n].concept == fact.concept and facts[n].side]
        or explained
    )


def _in_company(fact: Fact, others: list[Fact], lexicon: Lexicon) -> Fact:
    """A collapsed lung beside a pneumothorax is a compressed one."""
    for company, instead in lexicon.concepts[fact.concept].beside.items():
        if not fact.regions and any(
            company in lexicon.lineage[o.concept] and _may_meet(fact, o) for o in others
        ):
            return replace(fact, concept=instead, category=lexicon.concepts[instead].category)
    return fact


def _may_meet(one: Fact, other: Fact) -> bool:
    return {one.side, other.side} != {Side.LEFT, Side.RIGHT}
