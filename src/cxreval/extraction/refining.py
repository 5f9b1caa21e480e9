"""From a mention and its traits to the facts that it states."""

from collections.abc import Iterator

from cxreval.domain.facts import Assertion, Change, Fact, Side, Span
from cxreval.extraction import devices
from cxreval.extraction.mentions import Mention
from cxreval.extraction.sharing import place_trails
from cxreval.extraction.traits import Traits
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import CHEST, Concept, Laterality, System


def facts_of(mention: Mention, span: Span, lexicon: Lexicon) -> Iterator[Fact]:
    traits = mention.traits
    descriptors = tuple(dict.fromkeys(traits.descriptors))
    assertion = Assertion.ABSENT if traits.change is Change.RESOLVED else mention.assertion
    concepts = _concepts(mention.concept, traits, lexicon)
    if mention.concept.system is System.DEVICE:
        descriptors = devices.judge(mention.concept, descriptors, traits.size_mm, lexicon)
        if devices.MALPOSITIONED in descriptors and mention.concept.misplaced:
            concepts.append(lexicon.concepts[mention.concept.misplaced])
    elif devices.speaks_of_position(traits):
        descriptors = tuple(key for key in descriptors if key not in devices.OF_DEVICES_ALONE)
    for concept in concepts:
        yield Fact(
            concept.id,
            concept.category,
            assertion,
            span,
            _side(concept, mention, lexicon),
            _regions(concept, traits, lexicon),
            descriptors,
            traits.severity,
            traits.size_mm,
            traits.change,
            traits.bbox,
            mention.sentence,
            mention.in_conclusion,
        )


def _concepts(named: Concept, traits: Traits, lexicon: Lexicon) -> list[Concept]:
    concepts = [named]
    if named.generic and traits.descriptors:
        concepts = [lexicon.concepts[key] for key in lexicon.shaped(traits.descriptors)] or concepts
    concepts = [_specific(concept, traits, lexicon) for concept in concepts]
    return concepts + [lexicon.concepts[key] for key in named.includes]


def _specific(concept: Concept, traits: Traits, lexicon: Lexicon) -> Concept:
    """A calcified nodule is a granuloma, and a mass in the mediastinum a mediastinal mass."""
    if not concept.becomes:
        return concept
    for condition in _conditions(concept, traits):
        if key := concept.becomes.get(condition):
            return lexicon.concepts[key]
    return concept


def _conditions(concept: Concept, traits: Traits) -> Iterator[str]:
    yield from traits.descriptors
    yield from traits.regions
    in_lung = concept.system is System.LUNG and bool(
        traits.regions
        or any(part.system is System.LUNG and part.id != "hemithorax" for part in traits.parts)
    )
    for part in traits.parts:
        is_rib = "rib" in (part.id, part.parent)
        # To a finding in the lung, other structures are landmarks.
        if in_lung or (is_rib and concept.system is System.LUNG and traits.ribs):
            continue
        yield from filter(None, (part.id, part.region, part.parent, part.system))


def _side(concept: Concept, mention: Mention, lexicon: Lexicon) -> Side | None:
    traits, laterality = mention.traits, concept.laterality
    if laterality is Laterality.MIDLINE:
        return None
    if traits.side:
        return traits.side
    if mention.plural and laterality is Laterality.PAIRED:
        return Side.BILATERAL
    # "The lungs show a nodule" does not put one in each.
    subject = mention.phrase.mask & r.FINDING and not (traits.levels or traits.regions)
    if traits.plural and (
        laterality is Laterality.DIFFUSE or not subject or place_trails(mention.phrase)
    ):
        return Side.BILATERAL
    usual = (lexicon.regions[key].side for key in traits.regions)
    return next(filter(None, usual), None) if concept.system in CHEST else None


def _regions(concept: Concept, traits: Traits, lexicon: Lexicon) -> tuple[str, ...]:
    if concept.system is System.BONE:
        ribs = traits.ribs if traits.names_a_rib or concept.id == "rib_fracture" else ()
        return (*(f"rib_{int(rib)}" for rib in sorted(set(ribs))), *traits.vertebrae)
    if concept.system is System.MEDIASTINUM:
        return tuple(p.region for p in traits.parts if p.region and p.system is concept.system)
    if concept.system not in CHEST:
        return ()
    regions = [level.lobe if traits.lobar else level.zone for level in traits.levels]
    regions += traits.regions
    # Beside a structure, unless the finding is that structure's own.
    if not regions and not concept.formed.keys() & {part.id for part in traits.parts}:
        regions = [part.region for part in traits.parts if part.region]
        regions += (
            _rib_zones(traits, lexicon)
            if concept.system is System.LUNG and traits.names_a_rib
            else ()
        )
    return tuple(dict.fromkeys(regions))


def _rib_zones(traits: Traits, lexicon: Lexicon) -> Iterator[str]:
    behind = any(part.id == "back_rib" for part in traits.parts + traits.landmarks)
    for rib in traits.ribs:
        for level in lexicon.words.levels.values():
            if rib <= (level.last_back_rib if behind else level.last_front_rib):
                yield level.zone
                break
