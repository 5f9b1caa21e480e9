"""From a mention and its traits to the facts that it states."""

from collections.abc import Iterator

from cxreval.domain.facts import Category, Change, Fact, Side, Span
from cxreval.extraction import devices
from cxreval.extraction.mentions import Mention
from cxreval.extraction.phrases import Phrase
from cxreval.extraction.scope import ABSENT
from cxreval.extraction.sharing import place_trails
from cxreval.extraction.traits import NO_TRAITS, Traits
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import CHEST, Concept, Laterality, System

# Looking up an enum's member is slow, and these are looked up for every fact.
_DEVICE, _MIDLINE, _RESOLVED = System.DEVICE, Laterality.MIDLINE, Change.RESOLVED


def facts_of(mention: Mention, span: Span, lexicon: Lexicon) -> list[Fact]:
    named, traits = mention.concept, mention.traits
    if traits is NO_TRAITS and not named.includes:
        key, category, assertion = named.id, named.category, mention.assertion
        number, concluded = mention.sentence, mention.in_conclusion
        return [Fact(key, category, assertion, span, sentence=number, in_conclusion=concluded)]
    concepts = _concepts(named, traits, lexicon)
    descriptors = traits.descriptors and tuple(dict.fromkeys(traits.descriptors))
    if named.system is _DEVICE:
        descriptors = devices.judge(named, descriptors, traits.size_mm, lexicon)
        if devices.MALPOSITIONED in descriptors and named.misplaced:
            concepts.append(lexicon.concepts[named.misplaced])
    elif descriptors and devices.speaks_of_position(traits):
        descriptors = tuple(key for key in descriptors if key not in devices.OF_DEVICES_ALONE)
    placed = traits.levels or traits.regions or traits.parts or traits.ribs or traits.vertebrae
    facts = []
    for concept in concepts:
        fact = Fact(
            concept.id,
            concept.category,
            ABSENT if traits.change is _RESOLVED else mention.assertion,
            span,
            None
            if concept.laterality is _MIDLINE
            else traits.side or _side(concept, mention, lexicon),
            _regions(concept, traits, lexicon) if placed else (),
            descriptors,
            traits.severity,
            traits.size_mm,
            traits.change,
            traits.bbox,
            mention.sentence,
            mention.in_conclusion,
        )
        facts.append(fact)
    return facts


def _concepts(named: Concept, traits: Traits, lexicon: Lexicon) -> list[Concept]:
    if not (named.becomes or named.generic or named.includes):
        return [named]
    concepts = []
    shaped = named.generic and traits.descriptors and lexicon.shaped(traits.descriptors)
    for key in shaped or (named.id,):
        concept = lexicon.concepts[key]
        concepts.append(_specific(concept, traits, lexicon) if concept.becomes else concept)
    for key in named.includes:
        concepts.append(lexicon.concepts[key])
    return concepts


def _specific(concept: Concept, traits: Traits, lexicon: Lexicon) -> Concept:
    """A calcified nodule is a granuloma, and a mass in the mediastinum a mediastinal mass."""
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
    """Where no word gives one."""
    traits, laterality = mention.traits, concept.laterality
    if mention.plural and laterality is Laterality.PAIRED:
        return Side.BILATERAL
    # "The lungs show a nodule" does not put one in each.
    subject = mention.phrase.mask & r.FINDING and not (traits.levels or traits.regions)
    lobes = traits.lobar and len(traits.levels) > 1  # The middle and lower lobes.
    if (
        traits.plural
        and not lobes
        and (laterality is Laterality.DIFFUSE or not subject or place_trails(mention.phrase))
    ):
        return Side.BILATERAL
    if traits.parts and traits.parts[-1].paired and _has_a_plural_verb(mention.phrase):
        return Side.BILATERAL
    for key in traits.regions if concept.system in CHEST else ():
        if usual := lexicon.regions[key].side:
            return usual
    return None


def _has_a_plural_verb(phrase: Phrase) -> bool:
    """As in "the costophrenic regions are blunted"."""
    if phrase.joint or phrase.mask & r.FINDING or phrase.tokens[0][0].role != r.ANATOMY:
        return False
    return any(term.role == r.VERB and term.plural for term, _, _ in phrase.tokens)


def _regions(concept: Concept, traits: Traits, lexicon: Lexicon) -> tuple[str, ...]:
    if concept.system is System.BONE:
        ribs = traits.ribs if traits.names_a_rib or concept.id == "rib_fracture" else ()
        return (*(f"rib_{int(rib)}" for rib in sorted(set(ribs))), *traits.vertebrae)
    if concept.system is System.MEDIASTINUM:
        return tuple(p.region for p in traits.parts if p.region and p.system is concept.system)
    if concept.system not in CHEST or concept.category is Category.HILAR_ENLARGEMENT:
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
