"""One spelling for case, width and script, at the same length, so that spans hold."""

from functools import cache
from importlib.resources import files
from string import ascii_lowercase, ascii_uppercase

_LOOKALIKES = {
    " ": "\u00a0\u2002\u2003\u2009\u202f\u3000",
    "-": "‐‑‒–—−",
    "'": "‘’",
    '"': "“”",
    "x": "×",
    "、": "､﹑",
    "。": "｡",
    ",": "﹐",
    ";": "﹔",
    ":": "﹕︰",
}


@cache
def _table() -> dict[int, int]:
    text = (files("cxreval.lexicon") / "data" / "traditional.txt").read_text(encoding="utf-8")
    traditional, simplified = text.split()
    table = str.maketrans(traditional + ascii_uppercase, simplified + ascii_lowercase)
    for code in range(0x21, 0x7F):
        table[code + 0xFEE0] = table.get(code, code)
    for plain, others in _LOOKALIKES.items():
        table.update(dict.fromkeys(map(ord, others), ord(plain)))
    # Half of a surrogate pair cannot be encoded, and so cannot be scanned.
    table.update(dict.fromkeys(range(0xD800, 0xE000), 0xFFFD))
    return table


def fold(text: str) -> str:
    """Lower case, half width and simplified characters."""
    return text.lower() if text.isascii() else text.translate(_table())
