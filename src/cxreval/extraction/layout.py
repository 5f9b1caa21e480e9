"""Sections, headings and sentences."""

import re
from operator import attrgetter

from msgspec import Struct

from cxreval.extraction.cleaning import HAN, PICTOGRAMS
from cxreval.lexicon import Lexicon
from cxreval.lexicon.compiled import GAP_MARK, STOP_MARK
from cxreval.lexicon.entries import Section
from cxreval.lexicon.roles import DENY, FINDING, NORMAL, SIDE, VERB

_SECTION = attrgetter("section")
_MAX_LABEL = 60
_MAX_HEADER = 160
_REPORTING = {SIDE, VERB, NORMAL}
_LOWEST_LEVEL = 8
_SHARE_TO_SILENCE = 0.4
"""A passing word, as in "given the history, I note:", must not hide the findings below."""
# It opens with one set of characters, which the engine can search for quickly.
_BOUNDARY = re.compile(
    rf"""[:;。!①-⑳?.{GAP_MARK}](?:
        (?<![.?])
      | (?<=[\w)%]\?)\?* | (?<=\?)(?!\w)\?*  # But "?pneumonia" is a hedge.
      | (?<=\.)(?:(?!\d)|(?<![\d ]\.))(?<!\bvs\.)(?<!\b[ei]\.[ge]\.)(?<!\b[ei]\.)(?<!approx\.)
    )""",
    re.VERBOSE,
)
_BULLET = re.compile(r" *(?:[-+•·>]|\(?\d{1,2}[.)、](?!\d)|[①-⑳])")
_REPLY = re.compile(rf"\W*(?:(?:a|answer|答):)?([a-z {HAN}]{{1,16}})(?:[,.;。!\n]|$)")
_PICTOGRAM = re.compile(f"[{PICTOGRAMS}]")
_FULL_STOP = re.compile(rf"[.。:{STOP_MARK}]")
_LETTER = re.compile(rf"[a-z{HAN}]")
_RANK = (
    Section.NEGATIVES,
    Section.DIFFERENTIAL,
    Section.CONCLUSION,
    Section.ADVICE,
    Section.FINDINGS,
    Section.PREAMBLE,
)
"""Where a heading has words of two sections, the earlier one wins."""
_LASTING = (Section.FINDINGS, Section.CONCLUSION)
_PREAMBLE = Section.PREAMBLE
_SILENT = (Section.PREAMBLE, Section.ADVICE)


class Sentence(Struct, gc=False):
    start: int
    end: int
    section: Section
    is_label: bool = False
    """A heading such as "Right lung:", which the lines below it complete."""
    under_label: bool = False


class Layout:
    """The sentences that can hold findings. History and advice are left out."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.sentences: list[Sentence] = []
        self._text = text
        self._lexicon = lexicon
        self._block = self._lasting = Section.FINDINGS
        self._level = _LOWEST_LEVEL
        self._labelled = self._filled = self._paused = self._headed = False
        start = 0
        for line in text.split("\n"):
            if not _LETTER.search(line):
                self._paused = self._filled
            elif len(line) > _MAX_LABEL or not self._heading(line, start):
                self._end_list(line)
                self._line(start, start + len(line))
            start += len(line) + 1

    @property
    def has_conclusion(self) -> bool:
        return Section.CONCLUSION in map(_SECTION, self.sentences)

    def _heading(self, line: str, start: int) -> bool:
        label = line.strip(" #:")
        level = min(line.count("#", 0, _LOWEST_LEVEL), _LOWEST_LEVEL - 1) or _LOWEST_LEVEL
        marked = level < _LOWEST_LEVEL or line.rstrip().endswith(":")
        if ":" in label or STOP_MARK in label or "。" in label or label.endswith("."):
            return False
        share = 0.0 if marked else _SHARE_TO_SILENCE if _PICTOGRAM.match(label) else 0.6
        section = self._section(label.partition(" (")[0], share)
        if section is None and not marked:
            return False
        if section is not None:
            self._enter(section, level)
        elif level <= self._level and self._block not in _LASTING:
            self._enter(Section.FINDINGS, level)
        self._filled = self._paused = False
        self._labelled = section is None and self._block not in _SILENT
        if self._labelled:
            self.sentences.append(Sentence(start, start + len(line), self._block, is_label=True))
        return True

    def _enter(self, section: Section, level: int) -> None:
        self._block, self._level = section, level
        if section in _LASTING:
            self._lasting, self._headed = section, True

    def _end_list(self, line: str) -> None:
        """A blank line ends what a label or a lesser heading began, unless the list goes on."""
        if self._paused and not _BULLET.match(line):
            self._labelled = False
            if self._block is not Section.ADVICE:
                self._block = self._lasting
        self._filled, self._paused = True, False

    def _line(self, start: int, end: int) -> None:
        text, section = self._text, self._block
        for match in _BOUNDARY.finditer(text, start, end):
            stop, after = match.span()
            mark = text[stop]
            if mark == ":" or mark == GAP_MARK:
                start, section = self._inline_heading(start, stop, section, mark)
                continue
            if mark == "?":
                answer = self._answer(after)
                if answer == DENY and after < end:
                    continue
                asks = answer == DENY or self._lexicon.questions.find(text[start:stop])
                stop = stop if answer == VERB else start if asks else after
            self._add(start, stop, section)
            start = after
            if section is _PREAMBLE and mark != ";" and self._runs_on(start, end):
                section = self._lasting
        if start < end:
            self._add(start, end, section)

    def _answer(self, start: int) -> int | None:
        """DENY or VERB, if a plain no or yes follows a question, on its line or the next."""
        reply = _REPLY.match(self._text, start, start + _MAX_LABEL)
        roles = [term.role for term, _, _ in self._lexicon.terms.find(reply[1] if reply else "")]
        return roles[0] if roles in ([DENY], [DENY, VERB], [VERB]) else None

    def _runs_on(self, start: int, end: int) -> bool:
        """Whether the report itself follows a history on its line, with no heading of its own."""
        rest = self._text[start : start + 400]
        return end >= len(self._text) - 1 and ":" not in rest

    def _inline_heading(self, start: int, end: int, now: Section, mark: str) -> tuple[int, Section]:
        """Where the sentence starts and which section it is in, given a label that ends here."""
        label = self._text[max(start, end - _MAX_LABEL) : end]
        label = label.rpartition(",")[2].rpartition(STOP_MARK)[2]
        section = self._section(label, share=0.4 if mark == ":" else 0.99)
        if section is None:
            if mark == ":" and self._block is Section.PREAMBLE and now is Section.PREAMBLE:
                self._block = now = self._lasting
            return start, now
        if section is now and end - len(label) > start:
            return start, now
        if end - len(label) > start:
            self._add(start, end - len(label), now)
        if section is Section.FINDINGS:
            self._drop_header(end - len(label))
        if section in _LASTING:
            self._enter(section, _LOWEST_LEVEL)
            self._labelled = self._labelled and section is now
        # "Right lung findings:" heads a section, and names a side too.
        return (
            end - len(label) if section is Section.FINDINGS and self._placed(label) else end + 1
        ), section

    def _drop_header(self, end: int) -> None:
        """Short lines above the findings are the request, unless they say what the film shows."""
        if not self.sentences or end > _MAX_HEADER or self._lasting is not Section.FINDINGS:
            return
        header = self._text[:end]
        if header.rstrip(" ").endswith("\n") and not self._headed:
            roles = {term.role for term, _, _ in self._lexicon.terms.find(header)}
            if (
                not (_FULL_STOP.search(header) or len(header) > _MAX_LABEL)
                or not roles & _REPORTING
            ):
                self.sentences.clear()

    def _placed(self, label: str) -> bool:
        return " " in label.strip() and any(
            t.role == SIDE for t, _, _ in self._lexicon.terms.find(label)
        )

    def _section(self, label: str, share: float) -> Section | None:
        """The section that a label names, if such words make up over `share` of it."""
        if section := self._lexicon.headings.meanings.get(label.strip().replace("-", " ")):
            return section
        # One character, such as 注, is part of too many other words.
        words = [word for word in self._lexicon.headings.find(label) if word[2] - word[1] > 1]
        if not words:
            return None
        section = min((word[0] for word in words), key=_RANK.index)
        if section is Section.ADVICE and words[0][0] is Section.FINDINGS:
            section = Section.FINDINGS  # Findings that need follow-up
        closes = words[-1][2] == len(label.rstrip())
        opens = not _LETTER.search(label, 0, words[0][1])
        if section in _LASTING and closes and share < 0.5:
            share = 0.0
        elif section in _SILENT and not (opens or (closes and section is Section.ADVICE)):
            share = max(share, _SHARE_TO_SILENCE)
        if sum(end - start for _, start, end in words) <= share * len(_LETTER.findall(label)):
            return None
        # "What is pneumonia" is a heading, and "no pneumothorax seen" is not.
        explains = section is Section.ADVICE and opens
        explains = explains or (section is Section.DIFFERENTIAL and share == 0)
        if not explains and any(t.role == FINDING for t, _, _ in self._lexicon.terms.find(label)):
            return None
        return section

    def _add(self, start: int, end: int, section: Section) -> None:
        if section in _SILENT or (end - start < 5 and not _LETTER.search(self._text, start, end)):
            return
        if bullet := _BULLET.match(self._text, start, end):
            start = bullet.end()
        if end > start:
            self.sentences.append(Sentence(start, end, section, False, self._labelled))
