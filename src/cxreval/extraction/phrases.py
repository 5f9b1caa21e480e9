"""A sentence as phrases, each of which names one finding at most."""

from msgspec import Struct

from cxreval.domain.facts import Assertion
from cxreval.extraction.tokens import Token
from cxreval.lexicon import roles as r

LISTED = r.AND | r.OR | r.LIST
STATEMENT = r.FINDING | r.STATE | r.NORMAL | r.THING | r.ALL_CLEAR
PLACE = r.SIDE | r.OTHER_SIDE | r.LEVEL | r.REGION
QUALITY = r.DESCRIPTOR | r.SEVERITY | r.CHANGE | r.TREND | r.NUMBER | r.VERTEBRA | r.BOX

_JOINTS = r.COMMA | r.COLON | LISTED | r.WITH | r.BUT | r.STOP | r.GAP
_OPENERS = r.DENY | r.HEDGE | r.ADVICE
_BREAKS = _JOINTS | _OPENERS | r.FINDING
_MODIFIERS = PLACE | QUALITY | r.ANATOMY | r.STATE | r.UNIT | r.PARTLY


class Phrase(Struct, gc=False):
    start: int
    end: int
    joint: int
    """The roles of what joins it to the phrase before."""
    mask: int
    """The roles of its tokens."""
    tokens: list[Token]
    assertion: Assertion = Assertion.PRESENT
    silent: bool = False
    """It is history or advice."""
    understood: bool = False


def split(tokens: list[Token], start: int, end: int) -> list[Phrase]:
    phrases: list[Phrase] = []
    first = mask = joint = 0
    for index, (term, token_start, token_end) in enumerate(tokens):
        role = term.role
        if not role & _BREAKS:
            mask |= role
        elif role & _JOINTS:
            if role == r.GAP and not mask & STATEMENT:
                continue
            if role == r.WITH and index > first and _opens(tokens[index - 1], joint):
                continue
            if index > first or token_start > start + 1:
                phrases.append(Phrase(start, token_start, joint, mask, tokens[first:index]))
                joint = 0
            joint |= r.STOP if role == r.GAP else role
            first, mask, start = index + 1, 0, token_end
        elif mask & (r.FINDING if role == r.FINDING else STATEMENT):
            cut = _modifiers_start(tokens, first, index) if role == r.FINDING else index
            kept = tokens[first:cut]
            phrases.append(Phrase(start, tokens[cut][1], joint, _mask(kept), kept))
            first, start, joint = cut, tokens[cut][1], r.TOUCH
            mask = _mask(tokens[cut : index + 1])
        else:
            mask |= role
    if first < len(tokens) or end > start + 1:
        phrases.append(Phrase(start, end, joint, mask, tokens[first:]))
    return phrases


def _opens(before: Token, joint: int) -> bool:
    """Whether a cue still waits for its finding: "no associated effusion", 考虑继发感染."""
    role = before[0].role
    return role == r.DENY or (role == r.HEDGE and joint != r.TOUCH)


def _modifiers_start(tokens: list[Token], first: int, head: int) -> int:
    """Words that stand right before a second finding belong to it."""
    cut = head
    while cut > first and tokens[cut - 1][0].role & _MODIFIERS:
        if tokens[cut][1] - tokens[cut - 1][2] > 1:
            break
        cut -= 1
    return cut


def _mask(tokens: list[Token]) -> int:
    mask = 0
    for term, _, _ in tokens:
        mask |= term.role
    return mask
