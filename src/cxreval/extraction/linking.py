"""What facts say about one another, across a whole report."""

from collections.abc import Iterable

from msgspec.structs import replace

from cxreval.domain.facts import Category, Fact, Severity, Side
from cxreval.extraction.scope import ABSENT, PRESENT
from cxreval.extraction.sharing import UNSIDED
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import CHEST, Concept, Laterality, System

_REACH = 24
"""How many findings away a diagnosis looks. It keeps the time linear."""
_IN_A_TITLE = 2


def link(facts: list[Fact], interpreting: set[int], lexicon: Lexicon) -> None:
    """`interpreting` has the facts that are offered as an explanation, as by 考虑 or "likely"."""
    stated = [index for index, fact in enumerate(facts) if fact.assertion is not ABSENT]
    if len(stated) < 2:
        return
    any_side = any(facts[index].side for index in stated)
    for at, index in enumerate(stated):
        earlier, later = stated[max(0, at - _REACH) : at], stated[at + 1 : at + _REACH]
        fact = facts[index]
        concept = lexicon.concepts[fact.concept]
        if concept.beside:
            fact = _in_company(fact, [facts[n] for n in earlier + later], lexicon)
            concept = lexicon.concepts[fact.concept]
        tied = fact.in_conclusion or index in interpreting
        signs = _signs(fact, facts, earlier, lexicon)
        if signs and tied:
            fact = replace(fact, explains=signs[-1])
        if any_side and fact.side is None and concept.laterality not in UNSIDED:
            local = concept.system is System.LUNG and concept.laterality is not Laterality.DIFFUSE
            own = [facts[n] for n in signs if tied or local or facts[n].sentence == fact.sentence]
            before, after = [facts[n] for n in earlier], [facts[n] for n in later]
            side = _from_before(fact, own, before, lexicon)
            side = side or _from_signs_after(concept, at, after, lexicon)
            if not side and index in interpreting:
                side = _from_last(concept, before, lexicon)
            fact = replace(fact, side=side) if side else fact
        elif fact.side and index in interpreting:
            _lend_side(fact, signs, facts, lexicon)
        facts[index] = fact


def _signs(fact: Fact, facts: list[Fact], earlier: list[int], lexicon: Lexicon) -> list[int]:
    """What it can explain: in the conclusion anything, and elsewhere the latest sentence's."""
    signs = lexicon.signs[fact.concept]
    found = [n for n in earlier if facts[n].concept in signs and _may_meet(fact, facts[n])]
    if not found:
        return found
    if fact.severity in (Severity.TRACE, Severity.MILD):
        found = [n for n in found if not _is_too_much_for(fact, facts[n], lexicon)]
    if found and not fact.in_conclusion:
        return [n for n in found if facts[n].sentence == facts[found[-1]].sentence]
    return found


def _is_too_much_for(slight: Fact, sign: Fact, lexicon: Lexicon) -> bool:
    """A small effusion does not account for an opacity in the lung that was reported apart."""
    elsewhere = lexicon.concepts[slight.concept].system is not System.LUNG
    return elsewhere and sign.category is Category.OPACITY and sign.sentence != slight.sentence


def _from_before(
    fact: Fact, signs: list[Fact], before: list[Fact], lexicon: Lexicon
) -> Side | None:
    """The side of the signs beside it, or of its own earlier mention, or of any of its signs."""
    if side := _side_of(sign for sign in signs if sign.sentence == fact.sentence):
        return side
    just_said = signs and signs[-1] is before[-1] and signs[-1].in_conclusion == fact.in_conclusion
    if just_said and fact.assertion is not PRESENT and not fact.regions:
        side = _side_of(sign for sign in signs if sign.sentence == signs[-1].sentence)
    own = [other for other in before if other.concept == fact.concept]
    return side or _side_there(fact, own, lexicon) or _side_there(fact, signs, lexicon)


def _side_there(fact: Fact, others: list[Fact], lexicon: Lexicon) -> Side | None:
    """Of the others that lie where it does, if any do."""
    side = _side_of(others)
    if side is not Side.BILATERAL or not fact.regions:
        return side
    place = {*fact.regions}
    for key, region in lexicon.regions.items():
        if key in fact.regions:
            place.update(region.same)
        elif not {*region.same}.isdisjoint(fact.regions):
            place.add(key)
    return _side_of(f for f in others if not place.isdisjoint(f.regions)) or side


def _lend_side(diagnosis: Fact, signs: list[int], facts: list[Fact], lexicon: Lexicon) -> None:
    """As in "blunting, in keeping with a left effusion"."""
    for index in signs:
        sign = facts[index]
        sided = lexicon.concepts[sign.concept].laterality not in UNSIDED
        if sided and sign.side is None and sign.sentence == diagnosis.sentence:
            facts[index] = replace(sign, side=diagnosis.side)


def _from_signs_after(
    concept: Concept, place: int, after: list[Fact], lexicon: Lexicon
) -> Side | None:
    """A title names the disease before its signs."""
    signs = lexicon.signs[concept.id]
    if concept.laterality is Laterality.DIFFUSE:
        return _side_of(f for f in after if f.concept in signs and f.side is Side.BILATERAL)
    return _side_of(f for f in after if f.concept in signs) if place < _IN_A_TITLE else None


def _from_last(concept: Concept, before: list[Fact], lexicon: Lexicon) -> Side | None:
    """A disease of the lung, offered for a finding that is not listed among its signs."""
    if not (before and concept.signs and concept.system is System.LUNG):
        return None
    return before[-1].side if lexicon.concepts[before[-1].concept].system in CHEST else None


def _side_of(facts: Iterable[Fact]) -> Side | None:
    sides = {fact.side for fact in facts if fact.side}
    return Side.BILATERAL if len(sides) > 1 else next(iter(sides), None)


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
