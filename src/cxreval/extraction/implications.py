"""Findings that a phrase implies, though no word in it names one."""

from cxreval.domain.facts import Assertion, Category, Change
from cxreval.extraction import devices
from cxreval.extraction.phrases import LISTED, Phrase
from cxreval.extraction.traits import Traits
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Concept, System


def implied(
    phrase: Phrase,
    traits: Traits,
    last: Concept | None,
    same_sentence: bool,
    chinese: bool,
    lexicon: Lexicon,
) -> list[Concept]:
    """`last` is the finding before it, in this sentence or the previous one."""
    if traits.descriptors:
        if _is_a_shape(phrase, traits, same_sentence, chinese) and (
            keys := lexicon.shaped(traits.descriptors)
        ):
            return [lexicon.concepts[key] for key in keys]
        after_a_device = last is not None and last.system is System.DEVICE
        stated = phrase.assertion is not Assertion.ABSENT
        if stated and not after_a_device and devices.implies_one(traits):
            return [lexicon.concepts[Category.DEVICE]]
    if chinese and _is_a_shadow(phrase, traits):
        return [lexicon.concepts[Category.OPACITY]]
    if traits.change in (Change.BETTER, Change.WORSE):
        # What got better or worse was not normal: "improved aeration".
        found = (lexicon.formed.get((part.id, "changed")) for part in traits.parts)
        return [concept for concept in found if concept][:1]
    return []


def _is_a_shape(phrase: Phrase, traits: Traits, same_sentence: bool, chinese: bool) -> bool:
    """斑片影 and "reticular pattern" name a finding by its shape alone."""
    if traits.parts and traits.parts[-1].system is System.ABDOMEN:
        return False
    apart = traits.placed or traits.severity or phrase.joint & (LISTED | r.WITH)
    return bool(phrase.mask & r.THING or (chinese and (apart or not same_sentence)))


def _is_a_shadow(phrase: Phrase, traits: Traits) -> bool:
    """As in 右肺尖见软组织影: something is seen at a place in the lung."""
    in_lung = all(part.system is System.LUNG for part in traits.parts)
    seen = phrase.mask & (r.THING | r.VERB | r.STATE | r.DENY) == r.THING | r.VERB
    return seen and in_lung and bool(traits.levels or traits.regions)
