"""What a word does in a sentence. The reader sees these roles, and never the words.

They are plain bits, not a Flag: a phrase keeps the union of its roles, and tests it very often.
"""

from typing import Any, Final

from msgspec import Struct

from cxreval.domain.facts import Side

# What is there, and where.
FINDING: Final = 1 << 0
THING: Final = 1 << 1
"""A noun that names no finding by itself: 影, 改变, "process"."""
ANATOMY: Final = 1 << 2
STATE: Final = 1 << 3
NORMAL: Final = 1 << 4
ALL_CLEAR: Final = 1 << 5
SIDE: Final = 1 << 6
OTHER_SIDE: Final = 1 << 7
LEVEL: Final = 1 << 8
REGION: Final = 1 << 9
OVER: Final = 1 << 10
"""The anatomy that follows is only a landmark: "projects over", 平."""

# What it is like.
DESCRIPTOR: Final = 1 << 11
SEVERITY: Final = 1 << 12
CHANGE: Final = 1 << 13
TREND: Final = 1 << 14
"""Change as a noun. "No increase in X" keeps X, where "no increased X" denies it."""
COMPARATIVE: Final = 1 << 45
"""A change only right before a finding: "more oedema", but not "more on the left"."""
PARTLY: Final = 1 << 15
EARLIER: Final = 1 << 16
OTHERWISE: Final = 1 << 17
NUMBER: Final = 1 << 18
UNIT: Final = 1 << 19
RATIO: Final = 1 << 20
VERTEBRA: Final = 1 << 21
BOX: Final = 1 << 22
VIA: Final = 1 << 23
"""The anatomy that follows is a route, not a destination."""

# Whether it is there.
DENY: Final = 1 << 24
NOT: Final = 1 << 25
"""Denies only the word that it touches: 不."""
HEDGE: Final = 1 << 26
"""Carries an assertion. "Consistent with" is one that asserts."""
VERB: Final = 1 << 27
ADVICE: Final = 1 << 28
"""Silences the rest of the sentence."""
ASIDE: Final = 1 << 29
"""Silences its own list: history, and what cannot be judged."""
GENERAL: Final = 1 << 30
"""Silences a sentence that is about the disease and not about this film."""
TECHNIQUE: Final = 1 << 31
FILLER: Final = 1 << 32
EMPHASIS: Final = 1 << 43
"""Gives a degree only to a state: 明显增大, but not 未见明显积液."""
REQUEST: Final = 1 << 44
"""Silences its phrase, unless that names a side: 肺炎复查."""
CORRECTION: Final = 1 << 46
"""Takes back the phrase before it: 不对, "scratch that"."""

# How phrases join.
COMMA: Final = 1 << 33
GAP: Final = 1 << 34
COLON: Final = 1 << 35
AND: Final = 1 << 36
OR: Final = 1 << 37
LIST: Final = 1 << 38
WITH: Final = 1 << 39
BUT: Final = 1 << 40
STOP: Final = 1 << 42
"""A comma that no list crosses."""
TOUCH: Final = 1 << 41
"""No word stands between two phrases."""

CUES: Final = {
    "thing": THING,
    "normal": NORMAL,
    "all_clear": ALL_CLEAR,
    "over": OVER,
    "via": VIA,
    "emphasis": EMPHASIS,
    "partly": PARTLY,
    "earlier": EARLIER,
    "otherwise": OTHERWISE,
    "ratio": RATIO,
    "deny": DENY,
    "not": NOT,
    "verb": VERB,
    "plural_verb": VERB,
    "advice": ADVICE,
    "aside": ASIDE,
    "request": REQUEST,
    "correction": CORRECTION,
    "general": GENERAL,
    "technique": TECHNIQUE,
    "filler": FILLER,
    "and": AND,
    "or": OR,
    "with": WITH,
    "but": BUT,
}
"""The roles whose words carry no value, by their key under `[cues]`."""

UNITS: Final = {"mm": 1.0, "cm": 10.0, "inch": 25.4, "percent": 1.0, "tenth": 10.0, "other": 0.0}
"""In millimetres, or in hundredths for a share."""


class Term(Struct, frozen=True, gc=False):
    role: int
    value: Any = None
    """Its type follows from the role: a `Concept` for `FINDING`, a `Side` for `SIDE`."""
    plural: bool = False
    side: Side | None = None
    """Of a place whose name holds its side: RUL, bibasilar."""
