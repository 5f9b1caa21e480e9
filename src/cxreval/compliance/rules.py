"""Rules written in TOML, and the search that applies them.

One Aho-Corasick scan finds every rule's cue words, so a report pays only for the few patterns that
could match it, and a pattern is compiled when it is first needed.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase

from ahocorasick_rs import AhoCorasick
from msgspec import Struct

from cxreval.domain.facts import Span
from cxreval.files.settings import parse_toml
from cxreval.lexicon.folding import fold

DATA = Path(__file__).with_name("data")

_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_DIGIT = re.compile(r"[1-9]")
_LETTERS = frozenset(ascii_lowercase)
_ACCENTED = re.compile("[À-ɏͰ-ӿḀ-ỿ]")
_STROKED = dict(zip("øłđı", "oldi", strict=True))
_LOOK_BACK = 40


class Text:
    """A text as written and as folded. Both have the same length, so spans fit either."""

    __slots__ = ("folded", "written")

    def __init__(self, written: str) -> None:
        self.written = written
        self.folded = fold(written)
        if not written.isascii():
            self.folded = _ACCENTED.sub(_plain_letter, self.folded)


def _plain_letter(letter: re.Match[str]) -> str:
    """A name is typed with its accents in one system and without them in the next."""
    base = unicodedata.normalize("NFD", letter[0].lower())[0]
    return _STROKED.get(base, base)


Test = Callable[[Text, int, int], Span | None]
"""Decides what a pattern cannot: gives the span to flag, or None if the match is harmless."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    reason: str
    pattern: str
    """A regular expression, in which `{x}` stands for a word list or another pattern.

    Its group `it`, if it has one, is what gets flagged. Every repetition is bounded.
    """
    after: str = ""
    """Cue words. The pattern is tried where one of them ends."""
    when: str = ""
    """Cue words, with 0 for any digit. The pattern is searched for if the text holds one."""
    not_after: str = ""
    """A pattern that cancels a match which it directly precedes."""
    cased: bool = False
    """Match the text as written, rather than in lower case and simplified characters."""
    chinese: bool = False
    """It has no cue words, and need not be searched for in a text that is all ASCII."""
    value: str = ""
    """The name of a `Test` that the match must pass."""
    stand_in: str = ""
    """What scrubbing leaves in its place."""


class RuleFile(Struct, frozen=True, forbid_unknown_fields=True):
    words: dict[str, str]
    patterns: dict[str, str]
    rules: tuple[Rule, ...]


class Hit(Struct, frozen=True, gc=False):
    span: Span
    rule: Rule


def load_data[Shape](name: str, shape: type[Shape]) -> Shape:
    return parse_toml((DATA / name).read_text(encoding="utf-8"), shape, name)


def split_words(listing: str) -> list[str]:
    return [word for word in listing.replace("\n", "").split("|") if word]


def is_letter(character: str) -> bool:
    return character in _LETTERS


class WordScanner:
    """Finds words all at once. A Latin word must stand whole, unless listed with a final *."""

    def __init__(self, words: Sequence[str]) -> None:
        self._automaton = AhoCorasick([word.removesuffix("*") for word in words])
        self._starts_word = [is_letter(word[0]) for word in words]
        self._ends_word = [is_letter(word[-1]) for word in words]

    def find(self, folded: str) -> list[tuple[int, int, int]]:
        """Index, start and end of each word found, in order of their ends. They may overlap."""
        padded, starts_word, ends_word = f" {folded} ", self._starts_word, self._ends_word
        return [
            (word, start, end)
            for word, start, end in self._automaton.find_matches_as_indexes(folded, True)
            if not (padded[end + 1] in _LETTERS and ends_word[word])
            and not (padded[start] in _LETTERS and starts_word[word])
        ]


def _alternatives(words: list[str]) -> str:
    ordered = sorted(words, key=len, reverse=True)
    latin = "|".join(re.escape(word) for word in ordered if is_letter(word[-1]))
    branches = [re.escape(word) for word in ordered if not is_letter(word[-1])]
    return "|".join([f"(?<![a-z])(?:{latin})(?![a-z])", *branches] if latin else branches)


class _Matcher:
    def __init__(self, rule: Rule, expand: Callable[[str], str], test: Test | None) -> None:
        self.rule = rule
        self._expand = expand
        self._test = test

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._expand(self.rule.pattern))

    @cached_property
    def _not_after(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self._expand(self.rule.not_after)})\\Z")

    def at(self, text: Text, position: int) -> Hit | None:
        match = self._pattern.match(text.written if self.rule.cased else text.folded, position)
        return self._confirm(text, match) if match else None

    def anywhere(self, text: Text) -> Iterator[Hit]:
        subject = text.written if self.rule.cased else text.folded
        position = 0
        while match := self._pattern.search(subject, position):
            hit = self._confirm(text, match)
            if hit:
                yield hit
            # A rejected match may overlap a true one.
            position = max(hit.span[1] if hit else 0, match.start() + 1)

    def _confirm(self, text: Text, match: re.Match[str]) -> Hit | None:
        start, end = match.span("it" if "it" in match.re.groupindex else 0)
        if self.rule.not_after and self._not_after.search(
            text.folded, max(0, start - _LOOK_BACK), start
        ):
            return None
        span = self._test(text, start, end) if self._test else (start, end)
        return Hit(span, self.rule) if span else None


class RuleSet:
    def __init__(self, file: RuleFile, tests: Mapping[str, Test]) -> None:
        self._file = file
        self._always: list[_Matcher] = []
        cued: dict[str, list[_Matcher]] = defaultdict(list)
        for rule in file.rules:
            matcher = _Matcher(rule, self._expand, tests[rule.value] if rule.value else None)
            listing = _REFERENCE.sub(lambda name: file.words[name[1]], rule.after or rule.when)
            for cue in dict.fromkeys(split_words(listing)):
                cued[cue].append(matcher)
            if not listing:
                self._always.append(matcher)
        self._always_in_ascii = [matcher for matcher in self._always if not matcher.rule.chinese]
        self._cues = WordScanner(list(cued))
        self._cued = list(cued.values())

    def find(self, text: Text) -> list[Hit]:
        """Every match, in no order. Matches may overlap."""
        hits = []
        searches = dict.fromkeys(self._always_in_ascii if text.folded.isascii() else self._always)
        shape = _DIGIT.sub("0", text.folded)
        for cue, _, end in self._cues.find(shape):
            for matcher in self._cued[cue]:
                if not matcher.rule.after:
                    searches[matcher] = None
                elif hit := matcher.at(text, end):
                    hits.append(hit)
        for matcher in searches:
            hits.extend(matcher.anywhere(text))
        return hits

    def _expand(self, pattern: str) -> str:
        return _REFERENCE.sub(lambda name: f"(?:{self._definition(name[1])})", pattern)

    def _definition(self, name: str) -> str:
        if name in self._file.words:
            return _alternatives(split_words(self._file.words[name]))
        return self._expand(self._file.patterns[name])
