"""From mentions to findings, so that one thing on the film counts once."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from cxreval.domain.facts import (
    Assertion,
    Category,
    Fact,
    Priority,
    Severity,
    Side,
)
from cxreval.lexicon.entries import CHEST, Laterality
from cxreval.scoring.findings import CERTAINTY, Finding, may_coincide
from cxreval.scoring.likeness import Likeness

_CERTAIN = CERTAINTY[Assertion.PRESENT]
_FIRST = attrgetter("first")
_HALVES: dict[Side | None, tuple[Side | None, ...]] = {
    None: (None,),
    Side.LEFT: (Side.LEFT,),
    Side.RIGHT: (Side.RIGHT,),
    Side.BILATERAL: (Side.LEFT, Side.RIGHT),
}
_MERE_SIGNS = (Category.OPACITY, Category.BLUNTING, Category.CONGESTION, Category.POSTSURGICAL)
_ABSENT = Assertion.ABSENT
_NONE: frozenset[str] = frozenset()


def gather(
    facts: Sequence[Fact],
    given: Mapping[int, Priority],
    likeness: Likeness,
    longest_differential: int,
) -> list[Finding]:
    """`given` has the priority that a gold object gives to the facts of a sentence."""
    findings = _by_concept(facts, given, likeness)
    if len(findings) > 1:
        findings = [f for f in findings if not _only_says_how_it_got_there(f, findings)]
        findings = _join_synonyms(findings, likeness)
    if len(findings) > 1:
        findings = _join_signs(findings, likeness)
        findings = _join_differentials(findings, likeness, longest_differential)
        _pair_sides(findings, likeness)
    for finding in findings:
        finding.diagnoses = _diagnoses(finding, likeness)
    return findings


def _by_concept(
    facts: Sequence[Fact], given: Mapping[int, Priority], likeness: Likeness
) -> list[Finding]:
    """One finding a concept and side. Whatever follows is bounded by the size of the lexicon."""
    found: dict[tuple[str, Side | None], Finding] = {}
    concepts = likeness.lexicon.concepts
    for index, fact in enumerate(facts):
        if fact.assertion is _ABSENT:
            continue
        explains = _NONE if fact.explains is None else _said_with(facts, fact.explains)
        for side in _HALVES[fact.side]:
            finding = Finding(
                concepts[fact.concept],
                side,
                {fact.concept: fact.assertion},
                [fact.span],
                index,
                {fact.sentence},
                fact.regions,
                fact.descriptors,
                fact.severity,
                fact.size_mm,
                fact.change,
                fact.bbox,
                index if fact.in_conclusion else None,
                given.get(fact.sentence),
                explains,
            )
            if (earlier := found.setdefault((fact.concept, side), finding)) is not finding:
                _prefer_specific(earlier, fact)
                earlier.absorb(finding)
    return list(found.values())


def _said_with(facts: Sequence[Fact], index: int) -> frozenset[str]:
    """One phrase can name two signs: "reticular opacities"."""
    nearby = facts[max(0, index - 2) : index + 1]
    return frozenset(fact.concept for fact in nearby if fact.span == facts[index].span)


def _prefer_specific(earlier: Finding, fact: Fact) -> None:
    """Of several nodules, the largest gives the size."""
    if fact.size_mm and earlier.size_mm and not fact.in_conclusion:
        earlier.size_mm = max(earlier.size_mm, fact.size_mm)


def _only_says_how_it_got_there(finding: Finding, findings: list[Finding]) -> bool:
    """起搏器植入术后 is one finding, the pacemaker."""
    return finding.concept.id == Category.POSTSURGICAL and any(
        other.concept.category is Category.DEVICE and finding.sentences <= other.sentences
        for other in findings
    )


def _join_synonyms(findings: list[Finding], likeness: Likeness) -> list[Finding]:
    """A mention with no side joins each side that has the finding."""
    joined: list[Finding] = []
    for finding in sorted(findings, key=_order_of_joining):
        kin = likeness.kin[finding.concept.id]
        homes = [
            other
            for other in joined
            if not kin.isdisjoint(other.names)
            and (finding.side is None or finding.side is other.side)
            and (finding.concept.id in other.names or may_coincide(finding, other, likeness))
        ]
        for home in homes[:1] if finding.concept.group and finding.side else homes:
            home.absorb(finding)
        if not homes:
            joined.append(finding)
    return joined


def _order_of_joining(finding: Finding) -> tuple[bool, bool]:
    """Vague mentions come last, so that they never tie two different things together."""
    return finding.side is None, finding.concept.group


def _join_signs(findings: list[Finding], likeness: Likeness) -> list[Finding]:
    kept = list(findings)
    explicable = set().union(*[likeness.signs[name] for f in findings for name in f.names])
    for sign in findings:
        if sign.concept.id not in explicable:
            continue
        homes = [other for other in kept if other is not sign and _explains(other, sign, likeness)]
        if not homes:
            continue
        best = max(
            homes, key=lambda home: (bool(home.explains & sign.names.keys()), _certainty(home))
        )
        kept = [other for other in kept if other is not sign]
        for home in homes:
            if home is best or (home.side is not best.side and sign.side is None):
                _take_sign(home, sign, kept)
            elif home.explains & sign.names.keys():
                home.regions = home.regions or sign.regions
                home.sentences |= sign.sentences
    return kept


def _take_sign(home: Finding, sign: Finding, kept: list[Finding]) -> None:
    sided = home.concept.laterality is not Laterality.MIDLINE
    if home.side is None and sign.side and sided:
        # The diagnosis named no side, so it may be needed for the other one too.
        twin = next(
            (f for f in kept if f.side and f.side is not sign.side and f.concept is sign.concept),
            None,
        )
        home.side = None if twin or home.concept.laterality is Laterality.DIFFUSE else sign.side
    home.absorb(sign)


def _explains(diagnosis: Finding, sign: Finding, likeness: Likeness) -> bool:
    if diagnosis.side and sign.side and diagnosis.side is not sign.side:
        return False
    for name in diagnosis.names:
        if likeness.signs[name].issuperset(sign.names):
            break
    else:
        return False
    return _belong_together(diagnosis, sign) and may_coincide(diagnosis, sign, likeness)


def _belong_together(diagnosis: Finding, sign: Finding) -> bool:
    """An opacity beside an effusion is a finding of its own, unless the text ties them."""
    category = sign.concept.category
    if category is Category.OTHER or diagnosis.explains & sign.names.keys():
        return True
    if diagnosis.explains and not diagnosis.sentences.isdisjoint(sign.sentences):
        return True
    alike = diagnosis.concept.system is sign.concept.system
    only_in_findings = diagnosis.concluded_at is not None and sign.concluded_at is None
    if diagnosis.explains and only_in_findings:
        return alike or diagnosis.severity not in (Severity.TRACE, Severity.MILD)
    if not alike:
        return False
    if category is Category.MARKINGS:
        return diagnosis.concept.category is not Category.PNEUMONIA
    return category in _MERE_SIGNS


def _join_differentials(findings: list[Finding], likeness: Likeness, longest: int) -> list[Finding]:
    """Alternatives for one shadow are one finding, up to the length of an honest list."""
    if all(_certainty(finding) == _CERTAIN for finding in findings):
        return sorted(findings, key=_FIRST)
    kept: list[Finding] = []
    counts: dict[int, int] = {}
    for finding in sorted(findings, key=lambda finding: (-_certainty(finding), finding.first)):
        home = None
        if _certainty(finding) < _CERTAIN:
            home = next(
                (other for other in kept if _is_alternative(finding, other, likeness)), None
            )
        if home is None or counts.get(id(home), 1) >= longest:
            kept.append(finding)
        else:
            counts[id(home)] = counts.get(id(home), 1) + 1
            home.absorb(finding)
    return sorted(kept, key=_FIRST)


def _is_alternative(finding: Finding, other: Finding, likeness: Likeness) -> bool:
    if finding.side is not other.side and finding.side is not None:
        return False
    if finding.explains & other.names.keys():
        return True
    together = not finding.sentences.isdisjoint(other.sentences)
    hedged = any(assertion is not Assertion.PRESENT for assertion in other.names.values())
    alike = finding.concept.system is other.concept.system and other.concept.system in CHEST
    signs = likeness.signs[finding.concept.id] | {finding.concept.id}
    return together and hedged and alike and not signs.isdisjoint(likeness.signs[other.concept.id])


def _pair_sides(findings: list[Finding], likeness: Likeness) -> None:
    for left in findings:
        if left.side is Side.LEFT:
            kin = likeness.kin[left.concept.id]
            for right in findings:
                if (
                    right.side is Side.RIGHT
                    and right.twin is None
                    and not kin.isdisjoint(right.names)
                ):
                    left.twin, right.twin = right, left
                    left.share = right.share = 0.5
                    break


def _diagnoses(finding: Finding, likeness: Likeness) -> tuple[str, ...]:
    names = finding.names
    if len(names) == 1:
        return tuple(names)
    lineage = likeness.lexicon.lineage
    lesser = {sign for name in names for sign in likeness.signs[name].intersection(names)}
    lesser.update(
        ancestor
        for name, assertion in names.items()
        for ancestor in lineage[name][1:]
        if ancestor in names and CERTAINTY[assertion] >= CERTAINTY[names[ancestor]]
    )
    return tuple(name for name in names if name not in lesser) or tuple(names)


def _certainty(finding: Finding) -> int:
    return CERTAINTY[finding.names[finding.concept.id]]
