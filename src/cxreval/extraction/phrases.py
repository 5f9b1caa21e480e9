"""A sentence as phrases, each of which names one finding at most."""

from msgspec import Struct

from cxreval.domain.facts import Assertion, Category
from cxreval.extraction.tokens import Token
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import System
from cxreval.lexicon.roles import Term

LISTED = r.AND | r.OR | r.LIST
STATEMENT = r.FINDING | r.STATE | r.NORMAL | r.THING | r.ALL_CLEAR
PLACE = r.SIDE | r.OTHER_SIDE | r.LEVEL | r.REGION
QUALITY = r.DESCRIPTOR | r.SEVERITY | r.CHANGE | r.TREND | r.NUMBER | r.VERTEBRA | r.BOX

JOINTS = r.COMMA | r.COLON | LISTED | r.WITH | r.BUT | r.STOP | r.GAP
_WEAK_JOINTS = r.GAP | r.WITH
_OPENERS = r.DENY | r.HEDGE | r.ADVICE
_BREAKS = JOINTS | _OPENERS | r.FINDING
_FULL = STATEMENT | r.ASIDE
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

    def names(self, *kinds: Category | System) -> bool:
        """Whether it has a finding of one of these categories or systems."""
        if not self.mask & r.FINDING:
            return False
        concept = self.head.value
        return any(kind is concept.category or kind is concept.system for kind in kinds)

    @property
    def head(self) -> Term:
        """Its finding. It must have one."""
        for term, _, _ in self.tokens:
            if term.role == r.FINDING:
                break
        return term


def split(tokens: list[Token], start: int, end: int) -> list[Phrase]:
    phrases: list[Phrase] = []
    own: list[Token] = []
    mask = joint = 0
    for token in tokens:
        role = token[0].role
        if role & _BREAKS:
            if role & JOINTS:
                if role & _WEAK_JOINTS and _goes_on(role, own, mask, joint):
                    own.append(token)
                    continue
                if own or token[1] > start + 1:
                    phrases.append(Phrase(start, token[1], joint, mask, own))
                    joint = 0
                joint |= r.STOP if role == r.GAP else role
                own, mask, start = [], 0, token[2]
                continue
            full = mask & (r.FINDING if role == r.FINDING else _FULL)
            if full or (role == r.HEDGE and joint == r.AND and _ends_places(phrases, mask)):
                cut = _modifiers_start(own, token) if role == r.FINDING else len(own)
                kept, own = own[:cut], own[cut:]
                stop = (own[0] if own else token)[1]
                phrases.append(Phrase(start, stop, joint, _mask(kept) if own else mask, kept))
                start, joint, mask = stop, r.TOUCH, _mask(own) if own else 0
        mask |= role
        own.append(token)
    if own or end > start + 1:
        phrases.append(Phrase(start, end, joint, mask, own))
    return phrases


def _goes_on(role: int, own: list[Token], mask: int, joint: int) -> bool:
    """Whether a phrase still waits for its finding: 左肺 炎症, "no associated effusion"."""
    if role == r.GAP:
        return not mask & STATEMENT
    before = own[-1][0].role if own else 0
    return before == r.DENY or (before == r.HEDGE and joint != r.TOUCH)


def _ends_places(phrases: list[Phrase], mask: int) -> bool:
    """As in "opacity in the left mid and lower zones in keeping with infection"."""
    before = phrases[-1] if phrases else None
    trails = before and before.mask & r.FINDING and before.tokens[-1][0].role & PLACE
    return bool(trails and mask & PLACE)


def _modifiers_start(tokens: list[Token], head: Token) -> int:
    """Words that stand right before a second finding belong to it."""
    cut, start = len(tokens), head[1]
    while cut and tokens[cut - 1][0].role & _MODIFIERS and start - tokens[cut - 1][2] <= 1:
        cut -= 1
        start = tokens[cut][1]
    return cut


def _mask(tokens: list[Token]) -> int:
    mask = 0
    for term, _, _ in tokens:
        mask |= term.role
    return mask
