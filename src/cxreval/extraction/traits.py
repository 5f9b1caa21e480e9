"""What a phrase says of place, amount, size, change and look."""

from msgspec import Struct

from cxreval.domain.facts import Box, Change, Severity, Side
from cxreval.extraction.phrases import Phrase
from cxreval.extraction.tokens import Token
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import CHEST, Anatomy, Level

_BESIDE_A_LEVEL = r.SIDE | r.LEVEL | r.ANATOMY
_IN_A_RANGE = r.NUMBER | r.VIA
_SHARES = ((50, Severity.SEVERE), (25, Severity.MODERATE), (0, Severity.MILD))
"""By how much of a lung is compressed, in hundredths."""
_RATIOS = ((0.60, Severity.SEVERE), (0.55, Severity.MODERATE), (0.52, Severity.MILD))
"""How enlarged a heart is, above each cardiothoracic ratio."""


class Traits(Struct, gc=False):
    side: Side | None = None
    plural: bool = False
    """A paired structure is named in the plural."""
    relation: str | None = None
    """The same or the opposite side of what was said before."""
    levels: tuple[Level, ...] = ()
    lobar: bool = False
    regions: tuple[str, ...] = ()
    parts: tuple[Anatomy, ...] = ()
    landmarks: tuple[Anatomy, ...] = ()
    ribs: tuple[float, ...] = ()
    """Small whole numbers with no unit. They are ribs if a rib is named."""
    vertebrae: tuple[str, ...] = ()
    descriptors: tuple[str, ...] = ()
    severity: Severity | None = None
    size_mm: float | None = None
    change: Change | None = None
    bbox: Box | None = None

    @property
    def placed(self) -> bool:
        return bool(self.side or self.levels or self.regions)

    @property
    def names_a_rib(self) -> bool:
        return any("rib" in (part.id, part.parent) for part in self.parts + self.landmarks)

    def take_place(self, other: Traits) -> None:
        self.side = self.side or other.side
        self.plural |= other.plural
        self.lobar |= other.lobar
        self.levels += other.levels
        self.regions += other.regions
        self.parts += other.parts
        self.landmarks += other.landmarks
        self.ribs += other.ribs
        self.vertebrae += other.vertebrae

    def take_quality(self, other: Traits) -> None:
        self.descriptors += other.descriptors
        self.severity = self.severity or other.severity
        self.size_mm = self.size_mm or other.size_mm
        self.bbox = self.bbox or other.bbox
        if other.change and self.change in (None, Change.STABLE):
            self.change = other.change


NO_TRAITS = Traits()
"""Shared by the many denials that say nothing more, and never changed."""


def read_traits(phrase: Phrase) -> Traits:
    traits, tokens = Traits(), phrase.tokens
    landmark = False
    for index, (term, _, _) in enumerate(tokens):
        role = term.role
        if not role & _NOTED:
            continue
        if role == r.ANATOMY:
            _note_anatomy(traits, term.value, term.plural, landmark)
            traits.side = traits.side or term.side
        elif role == r.SIDE:
            if not _is_a_count(tokens, index):
                secondary = traits.side and (landmark or _names_a_neighbour(tokens, index))
                _note_side(traits, term.value, bool(secondary))
        elif role == r.SEVERITY:
            if not (traits.severity or _grades_a_change(phrase, index)):
                traits.severity = term.value
        elif role == r.DESCRIPTOR:
            traits.descriptors += (term.value.id,)
        elif role & (r.OVER | r.VIA):
            landmark = not (traits.ribs and role == r.VIA)
        else:
            _note_rarer(traits, phrase, index)
    return traits


_RARER = (
    r.COMPARATIVE
    | r.LEVEL
    | r.REGION
    | r.CHANGE
    | r.TREND
    | r.NUMBER
    | r.VERTEBRA
    | r.BOX
    | r.OTHER_SIDE
)
_NOTED = _RARER | r.ANATOMY | r.SIDE | r.SEVERITY | r.DESCRIPTOR | r.OVER | r.VIA


def _note_rarer(traits: Traits, phrase: Phrase, index: int) -> None:
    term = phrase.tokens[index][0]
    role, value = term.role, term.value
    if role == r.REGION:
        traits.regions += (value.id,)
        traits.plural |= term.plural and value.paired
        if term.side:
            _note_side(traits, term.side, secondary=False)
    elif role == r.LEVEL:
        if _is_a_level(phrase, index):
            traits.levels += (value,)
    elif role & (r.CHANGE | r.TREND):
        note_change(traits, phrase, value, denied=role == r.TREND and bool(phrase.mask & r.DENY))
    elif role == r.COMPARATIVE:
        (_, _, end), *rest = phrase.tokens[index : index + 2]
        if any(other.role == r.FINDING and start == end + 1 for other, start, _ in rest):
            note_change(traits, phrase, value)
    elif role == r.NUMBER:
        _note_number(traits, phrase.tokens, index)
    elif role == r.VERTEBRA:
        traits.vertebrae += (value,)
    elif role == r.BOX:
        traits.bbox = value if value[0] < value[2] <= 1 and value[1] < value[3] <= 1 else None
    else:
        traits.relation = value


def note_change(traits: Traits, phrase: Phrase, change: Change, *, denied: bool = False) -> None:
    if denied:
        change = Change.STABLE
    elif change is Change.RESOLVED and phrase.mask & r.PARTLY:
        change = Change.BETTER
    # "Persistent but improved": a direction says more than "still there".
    if traits.change in (None, Change.STABLE):
        traits.change = change


def _grades_a_change(phrase: Phrase, index: int) -> bool:
    """A slightly smaller effusion need not be slight."""
    if index + 1 == len(phrase.tokens):
        return False
    following = phrase.tokens[index + 1][0]
    if following.role == r.STATE:
        of_a_finding = phrase.mask & r.FINDING or not phrase.mask & r.ANATOMY
        return bool(following.value.change and of_a_finding)
    directed = following.role == r.CHANGE and following.value in (Change.BETTER, Change.WORSE)
    return directed or following.role == r.TREND


def _note_anatomy(traits: Traits, part: Anatomy, plural: bool, landmark: bool) -> None:
    if landmark and part.system not in CHEST:
        traits.landmarks += (part,)
        return
    traits.parts += (part,)
    traits.plural |= plural and part.paired
    traits.lobar |= part.lobar


def _note_side(traits: Traits, side: Side, secondary: bool) -> None:
    if traits.side is None:
        traits.side = side
    elif traits.side is not side and not secondary:
        traits.side = Side.BILATERAL


def _is_a_count(tokens: list[Token], index: int) -> bool:
    """Words for both sides have other uses: 两条, 双向, 3cm左右."""
    side, start, end = tokens[index]
    if side.value is not Side.BILATERAL:
        return False
    if end - start > 1:
        before, _, stop = tokens[index - 1]
        return stop == start and bool(before.role & (r.UNIT | r.NUMBER))
    following, at, _ = tokens[min(index + 1, len(tokens) - 1)]
    return at != end or following.role == r.UNIT


def _names_a_neighbour(tokens: list[Token], index: int) -> bool:
    """Whether a side is that of a vessel or of a shift, and so not the finding's."""
    if any(
        term.role == r.STATE and term.value.id == "shifted"
        for term, _, _ in tokens[max(0, index - 3) : index]
    ):
        return True
    following = tokens[index + 1][0] if index + 1 < len(tokens) else None
    return bool(following and following.role == r.ANATOMY and following.value.system not in CHEST)


def _is_a_level(phrase: Phrase, index: int) -> bool:
    """上, 中 and 下 are parts of many words. They give a level only next to a place."""
    tokens = phrase.tokens
    _, start, end = tokens[index]
    if end - start > 1 or len(tokens) == 1:
        return True
    before = tokens[index - 1] if index else None
    after = tokens[index + 1] if index + 1 < len(tokens) else None
    if after and after[1] == end and after[0].role & _BESIDE_A_LEVEL:
        return True
    return bool(before and before[2] == start and before[0].role & _BESIDE_A_LEVEL)


def _note_number(traits: Traits, tokens: list[Token], index: int) -> None:
    numbers = tokens[index][0].value
    unit, start, _ = tokens[min(index + 1, len(tokens) - 1)]
    if unit.role != r.UNIT or start - tokens[index][2] > 1:
        ribs = tuple(n for n in numbers if n.is_integer() and 1 <= n <= 12)
        # With no "and" or comma between them, two numbers are a range: "fifth to seventh".
        if len(traits.ribs) == len(ribs) == 1 and tokens[index - 1][0].role & _IN_A_RANGE:
            traits.ribs += tuple(map(float, range(int(traits.ribs[0]) + 1, int(ribs[0]))))
        traits.ribs += ribs
    elif unit.value in ("percent", "tenth"):
        share = max(numbers) * r.UNITS[unit.value]
        traits.severity = next(level for least, level in _SHARES if share >= least)
    elif size := max(numbers) * r.UNITS[unit.value]:
        # Of "from 3 cm to 5 cm", the later size is today's.
        traits.size_mm = round(size, 2)


def ratio(phrase: Phrase) -> float | None:
    """The cardiothoracic ratio, if the phrase ends on one that a chest can have."""
    numbers = [term.value[-1] for term, _, _ in phrase.tokens if term.role == r.NUMBER]
    value = numbers[-1] if numbers else 0.0
    value = value / 100 if value > 1 else value
    return value if 0.25 < value < 0.95 else None


def enlargement(heart_to_chest: float) -> Severity | None:
    return next((grade for least, grade in _RATIOS if heart_to_chest > least), None)
