"""A text as sentences, each with the classes of words that it uses."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import AhoCorasick, MatchKind
from msgspec import Struct

from cxreval.compliance.rules import DATA, Text, is_letter, split_words
from cxreval.domain.facts import Span

# A full stop ends a sentence unless it is in a number or an abbreviation. Run-on text is cut every
# 400 characters, so that the work on one sentence is bounded.
_SENTENCE = re.compile(
    r"[^\s.。!?](?:[^\n.。!?]{1,400}|\.(?=[\w,])|(?<=\b[md]r)\.|(?<=\b(?:vs|ms|st))\.|(?<=\.[ge])\.)"
    r"{0,8}+[.。!?]{0,3}"
)
_CLAUSE_END = re.compile(r"[,;:—]|\b(?:but|however|although|though|so|because)\b|但|不过|然而|所以")
_REACH = {"denial": (60, 16), "negation": (12, 1)}
"""How many characters ahead a word of each class negates, in English and in Chinese."""


class Mark(Struct, frozen=True, gc=False):
    """A word or phrase of one of the classes in wording.toml."""

    name: str
    start: int
    end: int
    negated: bool


class Sentence(Struct, frozen=True, gc=False):
    span: Span
    folded: str
    marks: list[Mark]


class _Classes:
    def __init__(self, classes: dict[str, str]) -> None:
        entries = {word: name for name, words in classes.items() for word in split_words(words)}
        self.scanner = AhoCorasick(
            [word.removesuffix("*") for word in entries], matchkind=MatchKind.LeftmostLongest
        )
        self.entries = [
            (name, is_letter(word[0]), is_letter(word[-1])) for word, name in entries.items()
        ]


@cache
def wording_file() -> dict[str, object]:
    return tomllib.loads((DATA / "wording.toml").read_text(encoding="utf-8"))


@cache
def _classes() -> _Classes:
    classes = wording_file()["classes"]
    assert isinstance(classes, dict)
    return _Classes(classes)


def same_clause(folded: str, first: Mark, second: Mark) -> bool:
    return not _CLAUSE_END.search(
        folded, min(first.end, second.end), max(first.start, second.start)
    )


def sentences(text: Text) -> Iterator[Sentence]:
    plain = text.folded.replace("-", " ")
    classes = _classes()
    found = classes.scanner.find_matches_as_indexes(plain)
    found.reverse()
    for match in _SENTENCE.finditer(plain):
        marks: list[Mark] = []
        negator = None
        limit = match.end()
        while found and found[-1][1] < limit:
            entry, start, end = found.pop()
            name, starts_word, ends_word = classes.entries[entry]
            if (starts_word and "a" <= plain[start - 1 : start] <= "z") or (
                ends_word and "a" <= plain[end : end + 1] <= "z"
            ):
                continue
            marks.append(Mark(name, start, end, bool(negator and _reaches(plain, negator, start))))
            if name == "denial" or (name == "negation" and not marks[-1].negated):
                negator = marks[-1]
        yield Sentence(match.span(), match[0], marks)


def _reaches(plain: str, negator: Mark, position: int) -> bool:
    reach = _REACH[negator.name][not plain[negator.start].isascii()]
    return position - negator.end <= reach and not _CLAUSE_END.search(plain, negator.end, position)
