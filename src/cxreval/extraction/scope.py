"""Which phrases a denial, a hedge or an aside reaches."""

from collections.abc import Callable
from itertools import pairwise

from cxreval.domain.facts import Assertion, Category
from cxreval.extraction.phrases import LISTED, PLACE, QUALITY, STATEMENT, Phrase
from cxreval.lexicon import roles as r

PRESENT, POSSIBLE, ABSENT = Assertion.PRESENT, Assertion.POSSIBLE, Assertion.ABSENT

_CUES = r.DENY | r.HEDGE | r.NOT
_SILENCERS = r.ADVICE | r.ASIDE | r.GENERAL | r.REQUEST | r.CORRECTION
SETTLED = _CUES | _SILENCERS | r.OR
_SPECIFIC = r.SIDE | r.REGION | r.SEVERITY | r.CHANGE | r.NUMBER
_CONTENT = STATEMENT | r.DESCRIPTOR | r.CHANGE | r.TREND | r.ANATOMY | r.EARLIER | r.NUMBER
_LASTING = (Category.DEVICE, Category.POSTSURGICAL)
"""What the request names, and the film still shows: 术后复查."""
_MAX_LIST = 24

IsPlain = Callable[[Phrase], bool]
"""Whether a phrase has no word that the lexicon lacks."""


def settle(phrases: list[Phrase], mask: int, chinese: bool, is_plain: IsPlain) -> None:
    """Give each phrase its assertion, or silence it. `mask` has every role in the sentence."""
    if mask & _SILENCERS:
        _silence(phrases, mask, chinese)
    if mask & _CUES:
        _spread_cues(phrases, chinese, is_plain)
    if mask & r.OR:
        _hedge_alternatives(phrases)


def _spread_cues(phrases: list[Phrase], chinese: bool, is_plain: IsPlain) -> None:
    scope = PRESENT
    for index, phrase in enumerate(phrases):
        cue = _own_cue(phrase) if phrase.mask & _CUES else None
        if cue is None:
            if scope is not PRESENT and not _continues(phrases, index, scope, chinese, is_plain):
                scope = PRESENT
            phrase.assertion = scope
        elif index and _points_back(phrases, index, is_plain):
            _apply_backwards(phrases, index, cue, chinese, is_plain)
            scope = PRESENT
        elif scope is ABSENT and _is_denied_too(phrases, index):
            phrase.assertion = ABSENT
        else:
            phrase.assertion = cue
            scope = PRESENT if phrase.mask & _CUES == r.NOT else cue


def _is_denied_too(phrases: list[Phrase], index: int) -> bool:
    """As in "no opacity to suggest pneumonia", and "no mass or suspicious nodule"."""
    phrase = phrases[index]
    if phrase.joint == r.TOUCH or (phrase.joint & r.OR and not phrase.mask & r.SIDE):
        return True
    if phrase.mask & (_SPECIFIC | r.VERB):
        return False
    following = phrases[index + 1].joint if index + 1 < len(phrases) else 0
    return bool(phrase.joint & r.LIST) or following == r.COMMA | r.OR


def _own_cue(phrase: Phrase) -> Assertion | None:
    mask, tokens = phrase.mask, phrase.tokens
    if mask & r.DENY and not _denies_only_change(phrase):
        return ABSENT
    if mask & r.NOT:
        deniable = r.FINDING if mask & r.FINDING else STATEMENT | QUALITY
        for (term, _, end), (following, start, _) in pairwise(tokens):
            if term.role == r.NOT and start == end and following.role & deniable:
                return ABSENT
    hedges = [term.value for term, _, _ in tokens if term.role == r.HEDGE]
    return next((hedge for hedge in hedges if hedge is not PRESENT), PRESENT) if hedges else None


def _denies_only_change(phrase: Phrase) -> bool:
    """As in "no change in the effusion", and "not seen on the earlier film"."""
    if phrase.mask & r.TREND:
        return True
    return bool(phrase.mask & r.EARLIER and not phrase.mask & (STATEMENT | r.CHANGE))


def _continues(
    phrases: list[Phrase], index: int, scope: Assertion, chinese: bool, is_plain: IsPlain
) -> bool:
    """Whether a phrase is one more item in the list that a cue opened."""
    phrase = phrases[index]
    joint, mask = phrase.joint, phrase.mask
    if joint & (r.BUT | r.STOP | r.WITH):
        return False
    if joint & r.OR:
        return True
    before = phrases[index - 1].mask
    if joint == r.COMMA and before & _CUES and before & QUALITY and not before & STATEMENT:
        return not chinese  # No acute, displaced fracture.
    if joint & r.COLON:
        opens = not before & (r.FINDING | r.STATE | r.NORMAL | r.ANATOMY)
        return opens and is_plain(phrases[index - 1])
    if mask & r.NORMAL or (chinese and mask & r.VERB):
        return False
    if joint & (r.LIST | r.TOUCH) or (chinese and joint == r.AND):
        return not (mask & r.SIDE and mask & r.SEVERITY)
    if _list_is_closed(phrases, index, chinese):
        return True
    if joint & r.AND:
        own_clause = mask & r.VERB and (mask & r.STATE or joint & r.COMMA or before & r.VERB)
        return not mask & _SPECIFIC and not own_clause
    bare = not mask & (_SPECIFIC | r.VERB | r.STATE | r.DESCRIPTOR)
    return bare and not chinese and (scope is ABSENT or bool(mask & r.FINDING))


def _list_is_closed(phrases: list[Phrase], index: int, chinese: bool) -> bool:
    """Whether an "or" further on shows that this comma is a list's."""
    for phrase in phrases[index : index + _MAX_LIST]:
        if phrase.joint & (r.BUT | r.STOP | r.WITH | r.COLON) or phrase.mask & r.HEDGE:
            return False
        if phrase.joint & r.OR:
            return True
        if phrase.mask & (r.VERB | r.DENY | r.NORMAL) or (chinese and phrase.mask & _SPECIFIC):
            return False
    return False


def _points_back(phrases: list[Phrase], index: int, is_plain: IsPlain) -> bool:
    """A cue with nothing after it speaks of what came before: 气胸待排, "is not seen"."""
    phrase = phrases[index]
    if phrase.mask & (_CONTENT & ~r.THING) or not (is_plain(phrase) or _is_passive(phrase)):
        return False
    if phrase.mask & PLACE and not phrase.joint & (r.TOUCH | r.COLON):
        return False
    if phrase.mask & r.THING and not phrase.joint & r.COLON:
        return False
    following = phrases[index + 1].joint if index + 1 < len(phrases) else 0
    if following & r.COLON and not phrase.joint & r.TOUCH:
        return False
    return not (following & LISTED and not following & r.COMMA and phrase.mask & QUALITY)


def _is_passive(phrase: Phrase) -> bool:
    """As in "is not seen on this lordotic view", whatever words follow."""
    if phrase.joint != r.TOUCH or len(phrase.tokens) < 2:
        return False
    (cue, _, end), (verb, start, _) = phrase.tokens[:2]
    return cue.role == r.DENY and verb.role == r.VERB and start == end + 1


def _apply_backwards(
    phrases: list[Phrase], index: int, cue: Assertion, chinese: bool, is_plain: IsPlain
) -> None:
    phrase = phrases[index]
    phrase.understood = True
    target = index - 1
    while target > max(0, index - 4) and _is_filler(phrases[target], is_plain):
        target -= 1
    phrases[target].end = phrase.end if target == index - 1 else phrases[target].end
    commas = False
    for at in range(target, max(-1, target - _MAX_LIST), -1):
        earlier = phrases[at]
        if at < target and earlier.mask & (r.DENY | r.VERB | r.NORMAL):
            return
        if earlier.assertion is not ABSENT and cue is not PRESENT:
            earlier.assertion = cue
        commas = commas or (bool(earlier.joint & LISTED) and cue is ABSENT and not chinese)
        joined = earlier.joint & LISTED or (commas and earlier.joint == r.COMMA)
        if not joined or earlier.mask & r.HEDGE or earlier.joint & (r.STOP | r.BUT):
            return


def _is_filler(phrase: Phrase, is_plain: IsPlain) -> bool:
    return not phrase.mask & _CONTENT and is_plain(phrase)


def _hedge_alternatives(phrases: list[Phrase]) -> None:
    """Of "atelectasis or scarring", neither is certain."""
    for before, phrase in pairwise(phrases):
        if before.mask & r.DENY and before.mask & r.TREND:
            return  # No change in the tube or the line.
        if phrase.joint & r.OR and phrase.mask & r.FINDING and before.mask & r.FINDING:
            for alternative in (before, phrase):
                if alternative.assertion is PRESENT:
                    alternative.assertion = Assertion.PROBABLE


def _silence(phrases: list[Phrase], mask: int, chinese: bool) -> None:
    if mask & r.GENERAL and not mask & r.SIDE:
        _silence_general(phrases)
    advising = aside = False
    for index, phrase in enumerate(phrases):
        if phrase.mask & r.ADVICE:
            advising = True
        elif advising and _reports_again(phrase, chinese):
            advising = False
        # In "a patient with a history of asthma has a left effusion", the verb ends the history.
        goes_on = aside and any(t.role != r.VERB for t, _, _ in phrases[index - 1].tokens[-1:])
        aside = _is_aside(phrase, after_one=goes_on)
        requested = phrase.mask & r.REQUEST and not phrase.mask & (r.SIDE | r.HEDGE | r.VERB)
        # A tube is there, though its tip is "not well seen".
        unseen = phrase.mask & r.ASIDE and phrase.names(Category.DEVICE)
        if advising or (aside and not unseen) or (requested and not phrase.names(*_LASTING)):
            phrase.silent = True
        corrects = phrase.mask == r.CORRECTION and phrase.joint == r.COMMA
        if index and (corrects or (phrase.mask & r.ASIDE and phrase.joint & r.COLON)):
            phrases[index - 1].silent = True


def _reports_again(phrase: Phrase, chinese: bool) -> bool:
    """Whether advice has ended, as at "but there is a left effusion"."""
    if phrase.joint & r.STOP:
        return True
    turns = phrase.joint & r.COMMA if chinese else phrase.joint & r.BUT and phrase.mask & r.VERB
    return bool(turns and phrase.mask & r.SIDE)


def _is_aside(phrase: Phrase, after_one: bool) -> bool:
    if phrase.mask & r.ASIDE:
        return True
    if phrase.joint == r.TOUCH and phrase.mask & r.HEDGE:
        return False  # It is difficult to assess, due to an effusion.
    return after_one and bool(phrase.joint & (LISTED | r.TOUCH))


def _silence_general(phrases: list[Phrase]) -> None:
    """From the start of the clause that generalises, to the end of the sentence."""
    first = next(n for n, phrase in enumerate(phrases) if phrase.mask & r.GENERAL)
    while first and not phrases[first].joint & (r.BUT | r.STOP):
        first -= 1
        if (
            phrases[first].mask & (r.SEVERITY | r.NUMBER | r.NORMAL)
            and phrases[first + 1].joint & r.COMMA
        ):
            first += 1
            break
    seen = False
    for phrase in phrases[first:]:
        if seen and phrase.joint & r.BUT and not phrase.mask & r.GENERAL and phrase.mask & r.HEDGE:
            return
        phrase.silent, seen = True, seen or bool(phrase.mask & r.GENERAL)
