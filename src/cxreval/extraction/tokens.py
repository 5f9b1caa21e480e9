"""A cleaned text as a row of terms and numbers."""

import re
from bisect import bisect_left
from operator import itemgetter

from cxreval.extraction.cleaning import HAN
from cxreval.lexicon import Lexicon
from cxreval.lexicon.roles import BOX, NUMBER, VERTEBRA, Term

Token = tuple[Term, int, int]
"""A meaning, with its start and end in the cleaned text."""

START = itemgetter(1)

_DIGIT = re.compile(r"[0-9]")
_NUMBER = r"\d{1,6}(?:\.\d{1,6})?"
_FRACTION = r"[ ]?(?:[01]?\.\d{1,8}|[01])[ ]?"
_NOTATION = re.compile(
    rf"(?P<box>[\[(]{_FRACTION}(?:,{_FRACTION}){{3}}[\])])"
    r"|(?P<vertebra>(?<![a-z])[tlc]\d{1,2}(?!\d))"
    rf"|{_NUMBER}(?:(?:[ ]?(?:[cm]m)?[ ]?x[ ]?|[-~、/]|,(?=\d)){_NUMBER}){{0,11}}",
    re.ASCII,
)
_NUMBERS = re.compile(rf"{_NUMBER}|\.\d+")
_WORD = re.compile(rf"[a-z]{{2,}}|[{HAN}]")


def scan(text: str, lexicon: Lexicon) -> list[Token]:
    terms = lexicon.terms.find(text)
    tokens: list[Token] = []
    taken = done = 0
    while digit := _DIGIT.search(text, done):
        # A box or a vertebra opens at most three characters before its first digit.
        match = _NOTATION.search(text, max(done, digit.start() - 3))
        if match is None:
            break
        start, done = match.span()
        before = bisect_left(terms, start, taken, key=START)
        tokens += terms[taken:before]
        taken = before
        if not tokens or tokens[-1][2] <= start:
            tokens.append(_notation(match))
            taken = bisect_left(terms, done, taken, key=START)
    return tokens + terms[taken:]


def _notation(match: re.Match[str]) -> Token:
    if match.lastgroup == "vertebra":
        return Term(VERTEBRA, match[0]), *match.span()
    numbers = tuple(map(float, _NUMBERS.findall(match[0])))
    if len(numbers) == 2 and ("-" in match[0] or "~" in match[0]) and _is_range(*numbers):
        numbers = tuple(map(float, range(int(numbers[0]), int(numbers[1]) + 1)))
    return Term(BOX if match.lastgroup else NUMBER, numbers), *match.span()


def _is_range(low: float, high: float) -> bool:
    """Ribs 4-8 are five ribs."""
    return low.is_integer() and high.is_integer() and low < high <= 12


def unknown_words(text: str, start: int, end: int, tokens: list[Token], lexicon: Lexicon) -> int:
    """How many words or characters between the tokens could mean something."""
    between = []
    for _, token_start, token_end in tokens:
        between.append(text[start:token_start])
        start = token_end
    between.append(text[start:end])
    plain = lexicon.plain
    return len([word for word in _WORD.findall(" ".join(between)) if word not in plain])
