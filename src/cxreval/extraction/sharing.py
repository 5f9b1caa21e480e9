"""What the findings of one sentence have in common, though it is said only once."""

from itertools import pairwise

from msgspec.structs import replace

from cxreval.domain.facts import Category, Change, Side
from cxreval.extraction.mentions import Mention
from cxreval.extraction.phrases import LISTED, PLACE, Phrase
from cxreval.extraction.scope import ABSENT
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Laterality, System, related

ELSEWHERE = "elsewhere"
UNSIDED = (Laterality.MIDLINE, Laterality.OWN)
"""Findings that take no side from their neighbours."""

_SAME_LIST = LISTED | r.TOUCH


def place_trails(phrase: Phrase) -> bool:
    """Whether the place follows the finding, as in "scarring at the left base"."""
    return _follows_finding(phrase, PLACE | r.ANATOMY)


def share(mentions: list[Mention], chinese: bool, lexicon: Lexicon) -> None:
    for first, second in pairwise(mentions):
        if first.phrase.mask & r.FINDING and _is_label(first, second):
            _answer_label(first, second, lexicon)
        elif chinese and _was_operated_on(first, second):
            second.traits.take_place(first.traits)
            first.assertion, first.traits.change = ABSENT, Change.RESOLVED
    stated = [mention for mention in mentions if mention.assertion is not ABSENT]
    for after, mention in pairwise(reversed(stated)):
        _from_later(mention, after)
    before = None
    for at, mention in enumerate(stated):
        if before is not None:
            listed = at + 1 < len(stated) and bool(stated[at + 1].phrase.joint & r.AND)
            placed = mention.traits.placed
            _from_earlier(mention, before, chinese, listed)
            if at > 1 and not placed and mention.traits.side and _twins(stated[at - 2], before):
                mention.traits.side = Side.BILATERAL
        if mention.concept.laterality is not Laterality.MIDLINE or mention.traits.change:
            before = mention


def _twins(one: Mention, other: Mention) -> bool:
    """As in "right middle lobe and lingular opacities"."""
    sides = {one.traits.side, other.traits.side}
    return one.phrase is other.phrase and sides == {Side.LEFT, Side.RIGHT}


def limit_denials(mentions: list[Mention], phrases: list[Phrase]) -> None:
    """After 左肺清晰 or "the rest of the lung", a denial speaks only of that part."""
    denials = [mention for mention in mentions if mention.assertion is ABSENT]
    if not denials:
        return
    side, elsewhere = None, False
    limits = {}
    for phrase in phrases:
        if phrase.mask & r.SIDE:
            side = next(term.value for term, _, _ in phrase.tokens if term.role == r.SIDE)
        elif phrase.mask & r.ANATOMY and not phrase.mask & r.FINDING:
            side = None
        elsewhere = elsewhere or bool(phrase.mask & r.OTHERWISE)
        if side or elsewhere:
            limits[id(phrase)] = side, (ELSEWHERE,) if elsewhere else ()
    for mention in denials:
        if limit := limits.get(id(mention.phrase)):
            traits = mention.traits
            mention.traits = replace(
                traits, side=traits.side or limit[0], descriptors=traits.descriptors + limit[1]
            )


def _follows_finding(phrase: Phrase, roles: int) -> bool:
    seen = False
    for term, _, _ in phrase.tokens:
        if seen and term.role & roles:
            return True
        seen = seen or term.role == r.FINDING
    return False


def _is_label(label: Mention, value: Mention) -> bool:
    bare = not label.phrase.mask & (r.SIDE | r.SEVERITY | r.VERB | r.HEDGE | r.DENY)
    return bare and bool(value.phrase.joint & r.COLON)


def _was_operated_on(disease: Mention, surgery: Mention) -> bool:
    """胸腺瘤切除术后 does not report a tumour."""
    return (
        surgery.concept.category is Category.POSTSURGICAL
        and surgery.phrase.joint == r.TOUCH
        and ABSENT not in (disease.assertion, surgery.assertion)
        and disease.concept.category is not Category.POSTSURGICAL
        and disease.concept.system not in (System.DEVICE, System.BONE, System.WALL)
    )


def _answer_label(label: Mention, value: Mention, lexicon: Lexicon) -> None:
    """In "Effusion: the angles are sharp", the label only asks."""
    concept, other = label.concept, value.concept
    if concept.category is other.category or other.id in lexicon.signs[concept.id]:
        label.assertion = value.assertion
    elif concept.generic and concept.category is Category.OTHER:
        label.concept, label.assertion = other, value.assertion


def _from_later(mention: Mention, after: Mention) -> None:
    """ "Atelectasis or scarring at the left base"; "the tube and the line have been removed"."""
    phrase, traits = after.phrase, mention.traits
    if not phrase.joint & _SAME_LIST:
        return
    if _follows_finding(mention.phrase, r.VERB) or (
        phrase.mask & r.VERB and not _follows_finding(phrase, r.VERB)
    ):
        return
    alike = related(mention.concept.system, after.concept.system)
    if alike and not traits.placed and after.traits.placed and _ends_list(after):
        traits.take_place(after.traits)
    changed_later = _follows_finding(phrase, r.CHANGE | r.TREND | r.STATE) or not phrase.mask & (
        r.CHANGE | r.TREND | r.STATE
    )
    if (
        not traits.change
        and changed_later
        and (alike or after.traits.change is not Change.RESOLVED)
    ):
        traits.change = after.traits.change


def _ends_list(mention: Mention) -> bool:
    """Whether its place closes a list, or has come to it from one that does."""
    return place_trails(mention.phrase) or not mention.phrase.mask & PLACE


def _from_earlier(mention: Mention, before: Mention, chinese: bool, listed: bool) -> None:
    """`listed` says that an "and" follows, so that a comma here may be a list's."""
    traits, earlier, joint = mention.traits, before.traits, mention.phrase.joint
    bare = not mention.phrase.mask & (r.VERB | r.SEVERITY | r.DESCRIPTOR | r.CHANGE)
    if joint == r.COMMA and listed and bare and not (chinese or place_trails(before.phrase)):
        joint = r.LIST
    if joint & _SAME_LIST or (joint == r.COMMA and not chinese):
        _share_change(mention, before)
    unnamed_device = mention.concept.id == Category.DEVICE  # "The catheter" is one named before.
    if mention.concept.laterality in UNSIDED or (unnamed_device and joint & r.WITH):
        return
    if not _stays_in_place(mention, before, joint, chinese):
        return
    same_place = not traits.placed and related(mention.concept.system, before.concept.system)
    if same_place and (
        mention.concept.system is before.concept.system or mention.phrase.mask & r.HEDGE
    ):
        parts = traits.parts
        traits.take_place(earlier)
        diffuse = mention.concept.laterality is Laterality.DIFFUSE
        traits.parts = parts if parts or diffuse else earlier.parts
    elif not traits.side and not (mention.plural or (traits.plural and len(traits.levels) < 2)):
        one_of_them = mention.concept.system is System.DEVICE and earlier.side is Side.BILATERAL
        traits.side = None if one_of_them else earlier.side


def _share_change(mention: Mention, before: Mention) -> None:
    """ "Removal of the tube and the line"; "worsening oedema and effusions"."""
    leads = not _follows_finding(before.phrase, r.CHANGE | r.TREND | r.STATE)
    alike = related(mention.concept.system, before.concept.system)
    if (
        leads
        and alike
        and not mention.traits.change
        and not mention.phrase.mask & (r.VERB | r.SEVERITY)
    ):
        mention.traits.change = before.traits.change


def _stays_in_place(mention: Mention, before: Mention, joint: int, chinese: bool) -> bool:
    """Whether a finding that gives no side is on the side of the one before it."""
    phrase = mention.phrase
    if phrase is before.phrase or (phrase.mask & r.HEDGE and not joint & r.BUT):
        return True
    if joint & r.BUT:
        return bool(phrase.mask & r.HEDGE)
    explained = phrase.assertion is not mention.assertion.PRESENT or joint & (r.OR | r.WITH)
    if (
        mention.concept.laterality is Laterality.DIFFUSE
        and before.traits.side is not Side.BILATERAL
    ):
        return bool(explained or (chinese and joint & _SAME_LIST))
    if chinese or explained:
        return True
    alike = related(mention.concept.system, before.concept.system)
    return alike and bool(joint & (_SAME_LIST | r.COLON | r.STOP))
