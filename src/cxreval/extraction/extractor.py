"""The reader: one pass over a report's sentences."""

import re

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Assertion, Fact, Reading, Span
from cxreval.extraction import devices, phrases, scope
from cxreval.extraction.binding import NO_TRAITS, Binder
from cxreval.extraction.cleaning import HAN, Cleaned
from cxreval.extraction.labels import statements
from cxreval.extraction.layout import Layout, Sentence
from cxreval.extraction.linking import link
from cxreval.extraction.phrases import PLACE, Phrase
from cxreval.extraction.refining import facts_of
from cxreval.extraction.tokens import Token, scan, unknown_words
from cxreval.lexicon import Lexicon
from cxreval.lexicon import roles as r
from cxreval.lexicon.entries import Section, System

MAX_CHARACTERS = 2_000_000

_HAN = re.compile(f"[{HAN}]")
_CONTENT = re.compile(rf"[a-z0-9{HAN}](?:.*[a-z0-9{HAN}%?])?", re.DOTALL)
_BY_SECTION = {Section.NEGATIVES: Assertion.ABSENT, Section.DIFFERENTIAL: Assertion.POSSIBLE}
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
        self._binder = Binder(lexicon, self._is_plain)
        self._unread: list[Span] = []
        self._suspect: list[Span] = []

    def reading(self) -> Reading:
        sentences = Layout(self._text, self._lexicon).sentences
        for statement in statements(sentences, scan(self._text, self._lexicon)):
            self._sentence(*statement)
        all_clear = self._binder.all_clear
        return Reading(
            self._facts(),
            tuple(self._unread),
            tuple(self._suspect),
            self._binder.says_normal,
            self._span(all_clear) if all_clear else None,
            any(sentence.section is Section.CONCLUSION for sentence in sentences),
        )

    def _sentence(self, tokens: list[Token], start: int, sentence: Sentence, number: int) -> None:
        parts = phrases.split(tokens, start, sentence.end)
        mask = 0
        for phrase in parts:
            mask |= phrase.mask
            if phrase.end > sentence.start > phrase.start:
                phrase.start = sentence.start
        chinese = self._chinese and bool(_HAN.search(self._text, sentence.start, sentence.end))
        scope.settle(parts, mask, chinese, self._is_plain)
        if assertion := _BY_SECTION.get(sentence.section):
            for phrase in parts:
                if phrase.assertion is not Assertion.ABSENT:
                    phrase.assertion = assertion
        mentions = self._binder.mentions
        first = len(mentions)
        self._binder.read(parts, mask, chinese)
        concluding = sentence.section is Section.CONCLUSION
        for mention in mentions[first:]:
            mention.sentence, mention.in_conclusion = number, concluding
        if mask & r.DESCRIPTOR and mentions:
            self._heed_advice(parts)
        for phrase in parts:
            if not (phrase.understood or phrase.silent) and phrase.start >= sentence.start:
                self._leave_unread(phrase, concluding and not mask & ~(phrases.QUALITY | r.HEDGE))

    def _heed_advice(self, parts: list[Phrase]) -> None:
        """Advice to pull a tube back says that it is in the wrong place."""
        for phrase in parts:
            words = [term.value.id for term, _, _ in phrase.tokens if term.role == r.DESCRIPTOR]
            if devices.TO_REPOSITION in words and phrase.assertion is not Assertion.ABSENT:
                recent = reversed(self._binder.mentions[-6:])
                device = next((m for m in recent if m.concept.system is System.DEVICE), None)
                if device and device.assertion is not Assertion.ABSENT:
                    device.traits.descriptors += (devices.TO_REPOSITION,)
                    phrase.understood = True

    def _leave_unread(self, phrase: Phrase, is_diagnosis: bool) -> None:
        mask = phrase.mask
        unknown = self._unknown_words(phrase)
        denied = phrase.assertion is Assertion.ABSENT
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
        for mention in self._binder.mentions:
            span, concept = self._span(mention.phrase), mention.concept
            if mention.traits is NO_TRAITS and not concept.includes:
                facts.append(
                    Fact(
                        concept.id,
                        concept.category,
                        mention.assertion,
                        span,
                        sentence=mention.sentence,
                        in_conclusion=mention.in_conclusion,
                    )
                )
                continue
            # Chinese reports give the diagnosis after its signs with no word between them.
            hedged = mention.phrase.mask & r.HEDGE or mention.assertion is not Assertion.PRESENT
            if hedged or self._chinese:
                interpreting.add(len(facts))
            facts += facts_of(mention, span, self._lexicon)
        link(facts, interpreting, self._lexicon)
        return tuple(facts)

    def _span(self, phrase: Phrase) -> Span:
        content = _CONTENT.search(self._text, phrase.start, phrase.end)
        return self._cleaned.origin(*(content.span() if content else (phrase.start, phrase.end)))

    def _unknown_words(self, phrase: Phrase) -> int:
        return unknown_words(self._text, phrase.start, phrase.end, phrase.tokens, self._lexicon)

    def _is_plain(self, phrase: Phrase) -> bool:
        return not self._unknown_words(phrase)
