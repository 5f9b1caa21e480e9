"""The reader: one pass over a report's sentences."""

import re

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Assertion, Fact, Reading, Span
from cxreval.extraction import phrases, scope
from cxreval.extraction.binding import Binder
from cxreval.extraction.cleaning import HAN, Cleaned
from cxreval.extraction.labels import statements
from cxreval.extraction.layout import Layout, Sentence
from cxreval.extraction.linking import link
from cxreval.extraction.phrases import PLACE, Phrase
from cxreval.extraction.refining import facts_of
from cxreval.extraction.scope import ABSENT, PRESENT
from cxreval.extraction.tokens import Token, scan, unknown_words
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Section

MAX_CHARACTERS = 2_000_000

_HAN = re.compile(f"[{HAN}]")
_CONTENT = re.compile(rf"[a-z0-9{HAN}](?:.*[a-z0-9{HAN}%?])?", re.DOTALL)
_BY_SECTION = {Section.NEGATIVES: Assertion.ABSENT, Section.DIFFERENTIAL: Assertion.POSSIBLE}
_CONCLUSION = Section.CONCLUSION
_NOT_A_BARE_NAME = ~(phrases.QUALITY | r.HEDGE | phrases.JOINTS | r.TOUCH)
_MAX_WORDS_OF_A_DIAGNOSIS = 8


class Extractor:
    """Reads reports by rule."""

    name = "rules"

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    def read(self, text: str) -> Reading:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"A report may have {MAX_CHARACTERS:,} characters, not {len(text):,}.")
        return _Report(text, self.lexicon).reading()


class _Report:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._cleaned = Cleaned(text)
        self._text = self._cleaned.text
        self._chinese = not self._text.isascii() and bool(_HAN.search(self._text))
        self._in_chinese: set[int] = set()
        self._binder = Binder(lexicon, self._is_plain)
        self._unread: list[Span] = []
        self._suspect: list[Span] = []

    def reading(self) -> Reading:
        layout = Layout(self._text, self._lexicon)
        for statement in statements(layout.sentences, scan(self._text, self._lexicon)):
            self._sentence(*statement)
        all_clear = self._binder.all_clear
        # Where nothing at all was understood, no clause may pass for normal.
        understood = self._binder.mentions or self._binder.says_normal
        return Reading(
            self._facts(),
            tuple(self._unread),
            tuple(self._suspect if understood else self._unread),
            self._binder.says_normal,
            self._span(all_clear) if all_clear else None,
            layout.has_conclusion,
        )

    def _sentence(self, tokens: list[Token], start: int, sentence: Sentence, number: int) -> None:
        parts = phrases.split(tokens, start, sentence.end)
        mask = 0
        for phrase in parts:
            mask |= phrase.mask | phrase.joint
        if start < sentence.start:
            for phrase in parts:
                if phrase.start < sentence.start < phrase.end:
                    phrase.start = sentence.start
        chinese = self._chinese and bool(_HAN.search(self._text, sentence.start, sentence.end))
        if mask & scope.SETTLED:
            scope.settle(parts, mask, chinese, self._is_plain)
        if sentence.section in _BY_SECTION:
            for phrase in parts:
                if phrase.assertion is not ABSENT:
                    phrase.assertion = _BY_SECTION[sentence.section]
        if chinese:
            self._in_chinese.add(number)
        concluding = sentence.section is _CONCLUSION
        self._binder.read(parts, mask, chinese, number, concluding)
        for phrase in parts:
            if not (phrase.understood or phrase.silent) and phrase.start >= sentence.start:
                self._leave_unread(phrase, concluding and not mask & _NOT_A_BARE_NAME)

    def _leave_unread(self, phrase: Phrase, is_diagnosis: bool) -> None:
        mask = phrase.mask
        unknown = self._unknown_words(phrase)
        denied = phrase.assertion is ABSENT
        altered = mask & (r.STATE | r.THING | r.DESCRIPTOR) and mask & (r.ANATOMY | PLACE)
        abnormal = bool(mask & r.NORMAL) if denied else bool(altered and not mask & r.NORMAL)
        if mask & r.TECHNIQUE or not (unknown or abnormal):
            return
        span = self._span(phrase)
        self._unread.append(span)
        located = mask & (r.SIDE | r.REGION) or (mask & r.SEVERITY and mask & r.ANATOMY)
        named = is_diagnosis and unknown <= _MAX_WORDS_OF_A_DIAGNOSIS
        if abnormal or (not denied and (located or named)):
            self._suspect.append(span)

    def _facts(self) -> tuple[Fact, ...]:
        facts: list[Fact] = []
        interpreting: set[int] = set()
        phrase, span = None, (0, 0)
        for mention in self._binder.mentions:
            if mention.phrase is not phrase:
                phrase = mention.phrase
                span = self._span(phrase)
            # Chinese reports give the diagnosis after its signs with no word between them.
            offered = mention.assertion is not PRESENT or mention.phrase.mask & r.HEDGE
            if offered or mention.sentence in self._in_chinese:
                interpreting.add(len(facts))
            facts += facts_of(mention, span, self._lexicon)
        link(facts, interpreting, self._lexicon)
        return tuple(facts)

    def _span(self, phrase: Phrase) -> Span:
        content = _CONTENT.search(self._text, phrase.start, phrase.end)
        return self._cleaned.origin(content.span() if content else (phrase.start, phrase.end))

    def _unknown_words(self, phrase: Phrase) -> int:
        return unknown_words(self._text, phrase.start, phrase.end, phrase.tokens, self._lexicon)

    def _is_plain(self, phrase: Phrase) -> bool:
        return not self._unknown_words(phrase)
