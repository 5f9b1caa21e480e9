"""A text as sentences, each with the classes of words that it uses."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from cxreval.compliance.rules import Text, WordScanner, load_data, split_words
from cxreval.domain.facts import Span

# A full stop ends a sentence unless it is in a number or an abbreviation. Run-on text is cut into
# pieces, so that the work on one sentence is bounded.
_SENTENCE = re.compile(
    r"[^\s.。!?](?:[^\n.。!?]{1,100}|\.(?:(?=[\w,])|(?<=\b(?:mr|dr|vs|st|\.g|\.e)\.))){0,8}+[.。!?]{0,3}"
)
_CLAUSE_END = re.compile(
    r"[,;:]|   |\b(?:but|however|although|though|so|because|yet)\b|但|不过|然而|所以"
    r"|也能|也可以|照样"
)
_REACH = {"denial": (60, 16), "negation": (12, 1)}
"""How many characters ahead a word of each class negates, in English and in Chinese."""


class Mark(Struct, frozen=True, gc=False):
    """A word or phrase of one of the classes in word_classes.toml."""

    name: str
    start: int
    end: int
    negated: bool


class Sentence(Struct, frozen=True, gc=False):
    span: Span
    folded: str
    marks: list[Mark]

    def same_clause(self, first: Mark, second: Mark) -> bool:
        offset = self.span[0]
        between = min(first.end, second.end) - offset, max(first.start, second.start) - offset
        return not _CLAUSE_END.search(self.folded, *between)


class _Classes:
    def __init__(self, classes: dict[str, str]) -> None:
        entries = {word: name for name, words in classes.items() for word in split_words(words)}
        self._scanner = WordScanner(list(entries))
        self._names = list(entries.values())

    def find(self, plain: str) -> list[tuple[int, int, str]]:
        """Start, end and class of the leftmost, longest entries."""
        found: list[tuple[int, int, str]] = []
        for entry, start, end in self._scanner.find(plain):
            kept = len(found)
            while kept and found[kept - 1][0] >= start:
                kept -= 1
            if not kept or found[kept - 1][1] <= start:
                found[kept:] = [(start, end, self._names[entry])]
        return found


@cache
def _classes() -> _Classes:
    return _Classes(load_data("word_classes.toml", dict[str, str]))


def sentences(text: Text) -> Iterator[Sentence]:
    plain = text.folded.replace("-", " ")
    found = _classes().find(plain)
    found.reverse()
    for match in _SENTENCE.finditer(plain):
        marks: list[Mark] = []
        negator = None
        limit = match.end()
        while found and found[-1][0] < limit:
            start, end, name = found.pop()
            mark = Mark(name, start, end, negator is not None and _reaches(plain, negator, start))
            marks.append(mark)
            if name in _REACH and (name == "denial" or not mark.negated):
                negator = mark
        yield Sentence(match.span(), match[0], marks)


def _reaches(plain: str, negator: Mark, position: int) -> bool:
    reach = _REACH[negator.name][not plain[negator.start].isascii()]
    return position - negator.end <= reach and not _CLAUSE_END.search(plain, negator.end, position)
