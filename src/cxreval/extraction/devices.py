"""Where a tube or line ends, and whether it belongs there."""

from cxreval.domain.facts import Assertion
from cxreval.extraction.mentions import Mention
from cxreval.extraction.phrases import Phrase
from cxreval.extraction.traits import Traits
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Concept, System

WELL_PLACED = "well_placed"
MALPOSITIONED = "malpositioned"
TO_REPOSITION = "to_reposition"
_TIP = "tip"
_COILED = "coiled"
_MOVED = "displaced"
_TOO_DEEP, _TOO_SHALLOW = "too_deep", "too_shallow"
_BY_STATE = {"lowered": _TOO_DEEP, "raised": _TOO_SHALLOW}
_WRONG = frozenset((MALPOSITIONED, TO_REPOSITION, _TOO_DEEP, _TOO_SHALLOW, "broken"))
OF_DEVICES_ALONE = _WRONG - {"broken"} | {WELL_PLACED, _TIP, _COILED}
_POSITION = _WRONG | OF_DEVICES_ALONE | {_MOVED}


def speaks_of_position(traits: Traits) -> bool:
    return not _POSITION.isdisjoint(traits.descriptors)


def implies_one(traits: Traits) -> bool:
    """Whatever it is called, a thing with its tip in a vein is a device."""
    in_a_vessel = any(
        part.site and part.system is System.MEDIASTINUM for part in traits.parts + traits.landmarks
    )
    return _TIP in traits.descriptors and in_a_vessel


def note_position(phrase: Phrase, traits: Traits, device: Concept) -> None:
    """Add the last structure named after the device, unless that is its route."""
    site = None
    counts, on_route = not phrase.mask & r.FINDING, False
    for term, _, _ in phrase.tokens:
        role, value = term.role, term.value
        if role == r.FINDING or (role == r.DESCRIPTOR and value.id == _TIP):
            counts, on_route = True, False
        elif role == r.ANATOMY and value.site:
            in_lung = value.system is System.LUNG and value.site not in device.wrong_sites
            site = value.site if counts and not on_route and not in_lung else site
            on_route = False
        elif role == r.VIA:
            on_route = True
    if site == "at_carina" and traits.size_mm:
        site = "above_carina"
    if TO_REPOSITION in traits.descriptors and not site:
        traits.size_mm = None  # It is how far to move the tube.
    if site:
        traits.descriptors += (site,)
    if phrase.mask & r.NORMAL:
        traits.descriptors += (WELL_PLACED,)
    elif phrase.mask & r.FINDING and phrase.assertion is not Assertion.ABSENT:
        last = phrase.tokens[-1][0]
        if last.role == r.STATE and last.value.id in _BY_STATE:
            traits.descriptors += (_BY_STATE[last.value.id],)  # The tube is high.


def heed_advice(phrases: list[Phrase], mentions: list[Mention]) -> None:
    """Advice to pull a tube back says that it is in the wrong place."""
    for phrase in phrases:
        words = [term.value.id for term, _, _ in phrase.tokens if term.role == r.DESCRIPTOR]
        if TO_REPOSITION in words and phrase.assertion is not Assertion.ABSENT:
            recent = reversed(mentions[-6:])
            device = next((m for m in recent if m.concept.system is System.DEVICE), None)
            if device and device.assertion is not Assertion.ABSENT:
                device.traits.descriptors += (TO_REPOSITION,)
                phrase.understood = True


def judge(
    device: Concept, said: tuple[str, ...], distance_mm: float | None, lexicon: Lexicon
) -> tuple[str, ...]:
    """The device's descriptors, with its last site and one verdict on its position."""
    sites = [key for key in said if lexicon.descriptors[key].axis == "site"]
    site = sites[-1] if sites else None
    verdict = None
    off = next((key for key in said if key in (_TOO_DEEP, _TOO_SHALLOW)), None)
    # A tube that was moved, and now lies where it should, is not displaced.
    settled = WELL_PLACED in said or site in device.right_sites
    if not _WRONG.isdisjoint(said) or (_MOVED in said and not settled):
        verdict = MALPOSITIONED
    elif WELL_PLACED in said:
        verdict = WELL_PLACED
    elif site in device.right_sites:
        off = _how_far_off(device, distance_mm) if site == "above_carina" else None
        verdict = MALPOSITIONED if off else WELL_PLACED
    elif _COILED in said or site in device.wrong_sites:
        verdict = MALPOSITIONED
    others = (key for key in said if key not in _POSITION and key not in sites)
    return tuple(key for key in (*others, site, off, verdict) if key)


def _how_far_off(device: Concept, distance_mm: float | None) -> str | None:
    if device.clearance_mm is None or distance_mm is None:
        return None
    least, most = device.clearance_mm
    return _TOO_DEEP if distance_mm <= least else _TOO_SHALLOW if distance_mm >= most else None
