"""Taking markup out of a report, while remembering where everything stood."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from cxreval.domain.facts import Span
from cxreval.lexicon.compiled import GAP_MARK, STOP_MARK
from cxreval.lexicon.folding import fold

BOLD_LINE = "####### "
"""A line in bold is a heading of the lowest level."""

HAN = "\u4e00-\u9fff"
PICTOGRAMS = "■-◿☀-⛿\U0001f300-\U0001faff"
_MIN_WRAPPED_LINE = 40

# Reasoning that was cut off before its closing tag is reasoning all the same.
_REASONING = re.compile(
    r"<(think|thinking|reasoning|thought)>.*?(?:</\1>|\Z)|<unused94>.*?(?:<unused95>|\Z)"
    r"|\[inst\].*?(?:\[/inst\]|\Z)|◁think▷.*?(?:◁/think▷|\Z)",
    re.DOTALL,
)
_LONE_CLOSING_TAG = re.compile(r"</think>|<unused95>|\[/inst\]")
_MARKS = r'*`"【】<\\|_\t\r\v\f\u2028\u2029\u200b-\u200d\ufeff\ufe0f\x00\x1e\x1f'
_ANY_MARK = re.compile(f"[{_MARKS}]")
_ANY_WRAP = re.compile(r"\n(?:[ a-z\d]|[A-Z]{2,4}[ .,])")
_MARKUP = rf"""
    (?P<bold>^[ ]{{0,3}}(?:[{PICTOGRAMS}]\ufe0f?[ ]?)?(?:\*\*|【)
        (?=[^*【】\n]{{1,60}}(?:\*\*|】)[ :]{{0,3}}\r?$))
  | (?P<colon>】:?)
  | (?P<newline>\r\n?|<br[ ]?/?>|</(?:p|li|tr|h\d)>|\\n|[\v\f\u2028\u2029]|_x000d_)
  | (?P<gap>(?<=[{HAN}])[ \t]+(?=[{HAN}]))
  | (?P<nothing>[*`"【\u200b-\u200d\ufeff\ufe0f\x00\x1e\x1f]+|</?[a-z][a-z0-9_]{{0,20}}>)
  | (?P<cell>[ ]?\|[ ]?)
  | (?P<space>[ \t_]{{2,}}|[\t_])
"""
_JSON = r"""
    (?P<member>,\s{0,80}(?="[^"\n]{1,80}"\s?:))
  | (?P<empty>\[\s{0,80}\]|""(?=[,\s}]))
  | (?P<item>",\s{0,80}"(?![^"\n]{1,80}"\s?:))
  | (?P<opening>[{\[](?!\s?[\d.])\s{0,80})
  | (?P<closing>\s{0,80}\}|(?<!\d)\s{0,80}\])
  |
"""
_PROSE = re.compile(rf"(?=[{_MARKS}]|[ ](?![a-z])|^[^\w])(?:{_MARKUP})", re.VERBOSE | re.MULTILINE)
_STRUCTURED = re.compile(_JSON + _MARKUP, re.VERBOSE | re.MULTILINE)
_REPLACEMENTS = {
    "bold": BOLD_LINE,
    "colon": ":",
    "newline": "\n",
    "gap": GAP_MARK,
    "nothing": "",
    "cell": "|",
    "space": " ",
    "member": STOP_MARK,
    "empty": "[]",
    "item": ";",
    "opening": "",
    "closing": "\n",
}
# On the original text, whose case tells a wrapped line from a new one.
_WRAP = re.compile(
    r"(?<=[A-Za-z0-9,])[ ]?\r?\n[ ]?(?=[a-z]|\d+(?:\.\d+)? ?[cm]m|[A-Z]{2,4}[ .,])(?![\w ]{2,24}:)"
)
# Some systems start every line with one space, and wrap in the middle of a sentence.
_INDENTED_WRAP = re.compile(r"(?<=[A-Za-z0-9,])[ ]?\r?\n (?=[A-Za-z])(?![A-Z /]{3,40}:)")
_CELL = re.compile(r"^\|?([^|\n]*)\||\|", re.MULTILINE)


class Cleaned:
    """A folded text without markup. `origin` leads back to the untouched one."""

    __slots__ = ("_shifts", "_starts", "text")

    def __init__(self, original: str) -> None:
        text = fold(original)
        if _ANY_WRAP.search(original):
            text = _unwrapped(original, text)
        self.text = text = _without_reasoning(text)
        self._starts: list[int] = []
        self._shifts: list[int] = []
        if _ANY_MARK.search(text) or (" " if not text.isascii() else "  ") in text:
            self._replace(text)

    def origin(self, span: Span) -> Span:
        if not self._starts:
            return span
        starts, shifts, (start, end) = self._starts, self._shifts, span
        first = start + shifts[bisect_right(starts, start) - 1]
        return first, max(first + 1, end + shifts[bisect_right(starts, end - 1) - 1])

    def _replace(self, text: str) -> None:
        pieces: list[str] = []
        done = length = 0
        starts, shifts = [0], [0]
        for match in (_STRUCTURED if '":' in text else _PROSE).finditer(text):
            start, end = match.span()
            replacement = _REPLACEMENTS[match.lastgroup or ""]
            pieces += (text[done:start], replacement)
            length += start - done + len(replacement)
            done = end
            if len(replacement) != end - start:
                starts.append(length)
                shifts.append(end - length)
        self.text = "".join(pieces) + text[done:]
        if "|" in self.text:
            self.text = _CELL.sub(_cell_border, self.text)
        if len(starts) > 1:
            self._starts, self._shifts = starts, shifts


def _cell_border(match: re.Match[str]) -> str:
    """A row's first cell is the label of the others."""
    return STOP_MARK if match[1] is None else match[0][:-1].replace("|", " ") + ":"


def _unwrapped(original: str, folded: str) -> str:
    folded = _blanked(folded, (match.span() for match in _INDENTED_WRAP.finditer(original)))
    return _blanked(folded, _wraps(original))


def _wraps(text: str) -> Iterator[Span]:
    for match in _WRAP.finditer(text):
        start = match.start()
        if start >= _MIN_WRAPPED_LINE and "\n" not in text[start - _MIN_WRAPPED_LINE : start]:
            yield match.span()


def _without_reasoning(text: str) -> str:
    if "<" not in text and "[" not in text and "◁" not in text:
        return text
    text = _blanked(text, (match.span() for match in _REASONING.finditer(text)))
    # Some servers put the opening tag in the prompt, so that only the closing one comes back.
    closing = _LONE_CLOSING_TAG.search(text)
    return _blanked(text, iter([(0, closing.end())])) if closing else text


def _blanked(text: str, spans: Iterator[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        pieces += (text[done:start], " " * (end - start))
        done = end
    return "".join(pieces) + text[done:]
