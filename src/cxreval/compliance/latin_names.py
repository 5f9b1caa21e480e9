"""Is this run of capitalised words a name, and which of its words belong to it?

Headings, eponyms and makers are capitalised too, so the less the context says, the more the words
themselves must look like a name.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from cxreval.compliance.rules import Text
from cxreval.compliance.vocabulary import vocabulary
from cxreval.domain.facts import Span

_WORD = re.compile(r"[^\W\d_]+(?:[-'][^\W\d_]{2,})*")
_NEXT_WORDS = re.compile(r"(?:'s)?[ -]([a-z]+)(?:(?<=ic|al|ar|ry|us)[ ]([a-z]+))?")
"""The second is taken only after an adjective: Lambert Eaton myasthenic syndrome."""
_NEXT_LABEL = re.compile(r"[ *]{0,3}:")
_TITLE = re.compile(r"(?<![A-Za-z])(?:M[rsx]|Mrs|Dr|Prof|Miss|Doctor|Professor)\.? ?\Z")
_ABBREVIATION = re.compile(r"(?<![A-Za-z])(?:M[RS]|DR|ms)\. ?\Z")
_ABOUT_A_PERSON = re.compile(
    r"[,( ]{1,3}(?:an? |aged? )?(?:\d{1,3}(?:[ -]?y|[,)]| ?/?[mf]\b)|(?:fe)?male|[mf][,/ ]"
    r"|dob|mrn|born|m\.?d\b|rn\b|your?\b|who\b)"
    r"|'s (?:chest|x-ray|film|radiograph|lung|heart|result|report|stud)"
    r"| (?:presents|presented|is an? \d|was admitted|was seen|reports|denies|complains|underwent"
    r"|returns|was (?:informed|told)|ha[sd] (?!been))"
)
_PROSE = re.compile(r",? [a-z\d]|\.")
_SPOKEN_OF = re.compile(r"'s |, (?:your?|\d\d)\b| (?:has|had|is an?|presents|reports)\b")


class _Word(NamedTuple):
    text: str
    start: int
    end: int


def labelled(text: Text, start: int, end: int) -> Span | None:
    """After "Name:", even Long and White are names."""
    known = vocabulary()
    words = _leading(text, start, end, trusted=True)
    if all(word.text in known.word_names for word in words) and len(words) < 2:
        return None
    return _span(words)


def titled(text: Text, start: int, end: int) -> Span | None:
    """After Mr or Dr. "Mild MR. Lungs are clear" and "Known MS. Heart…" hold no title."""
    before = (text.written, max(0, start - 12), start)
    if _TITLE.search(*before):
        known = vocabulary()
        first = _words(text, start, end)[0]
        if _TITLE.search(text.written, *before[1:]) and not known.is_listed(first.text):
            return first.start, max([first.end] + [w.end for w in _leading(text, start, end, True)])
        return _span(_leading(text, start, end, trusted=True))
    return bare(text, start, end) if _ABBREVIATION.search(*before) else introduced(text, start, end)


def introduced(text: Text, start: int, end: int) -> Span | None:
    """After "patient", "her son", "Dear" and the like."""
    words = _leading(text, start, end, trusted=False)
    if not words or _names_a_thing(text, words):
        return bare(text, start, end)
    known = vocabulary()
    if len(words) == 1 and not known.is_name(words[0].text):
        written = text.written[words[0].start : words[0].end]
        if written.isupper() or words[0].text in known.eponyms or len(written) < 3:
            return bare(text, start, end)
    return _span(words)


def unknown(text: Text, start: int, end: int) -> Span | None:
    """Two words or more that mean nothing, where text on the image is being quoted."""
    words = _leading(text, start, end, trusted=False)
    known = vocabulary()
    strange = [word for word in words if word.text not in known.eponyms]
    if len(strange) > 1 and max(len(word.text) for word in strange) > 4:
        return None if _names_a_thing(text, words) else _span(words)
    return None


def lower_case(text: Text, start: int, end: int) -> Span | None:
    """Without capitals, only a known name or pinyin shows a name."""
    first, second = _words(text, start, end)
    known = vocabulary()
    if known.is_ordinary(first.text):
        return None
    if known.is_name(first.text) and known.is_ordinary(second.text):
        return first.start, first.end
    named = known.is_name(first.text) or known.is_romanised_name(first.text, second.text)
    return (start, end) if named else None


def bare(text: Text, start: int, end: int) -> Span | None:
    """Capitalised words with nothing before them to announce a name."""
    words = _words(text, start, end)
    for index in range(len(words) - 1):
        first, second = words[index : index + 2]
        if _starts_a_name(text, first, second, words[index + 2 :]):
            name = [first, second, *_leading(text, second.end, end, trusted=False)]
            if "," in text.folded[second.end : name[-1].start]:
                name = name[:2]
            if not _names_a_thing(text, name):
                return _span(name)
    return None


def given(text: Text, start: int, end: int) -> Span | None:
    """A well-known name on its own. Frank and Grace must be spoken of, or to, as people are."""
    known, word = vocabulary(), _Word(text.folded[start:end], start, end)
    if not known.is_name(word.text) or word.text in known.eponyms or _names_a_thing(text, [word]):
        return None
    doubtful = word.text in known.ambiguous_names or text.folded.endswith(
        (" of ", "san "), 0, start
    )
    return None if doubtful and not _SPOKEN_OF.match(text.folded, end) else (start, end)


def subject(text: Text, start: int, end: int) -> Span | None:
    """An unknown word that does what only a person does."""
    word = text.folded[start:end]
    return None if vocabulary().is_ordinary(word) or _is_eponym(word) else (start, end)


def joined(text: Text, start: int, end: int) -> Span | None:
    """Two names run together, as in a file name."""
    known = vocabulary()
    return (start, end) if all(known.is_name(w.text) for w in _words(text, start, end)) else None


def town(text: Text, start: int, end: int) -> Span | None:
    """Before a state. "Travel, Arizona" and a list of states name no town."""
    words = _words(text, start, end)
    return None if all(vocabulary().is_listed(w.text) for w in words) else place(text, start, end)


def place(text: Text, start: int, end: int) -> Span | None:
    """From the first word that is not ordinary: "Outside Hospital" names no place."""
    known = vocabulary()
    named = [word for word in _words(text, start, end) if not known.is_ordinary(word.text)]
    if not named or named[0].text in known.eponyms or named[0].text in ("infirmary", "hospice"):
        return None
    return named[0].start, end


def _starts_a_name(text: Text, first: _Word, second: _Word, rest: list[_Word]) -> bool:
    known = vocabulary()
    listed = "," in text.folded[first.end : second.start]
    if known.is_romanised_name(first.text, second.text):
        return not listed or len(first.text) + len(second.text) > 5
    if first.text in known.romanised_surnames and len(first.text) > 3 and rest and not listed:
        return not known.is_ordinary(first.text) and not known.is_ordinary(second.text)
    if not listed and _is_set_off(text, first, second):
        return True
    if first.text in known.given_names and not listed:
        if len(second.text) == 1:
            return text.folded[second.end : second.end + 1] == "." or bool(rest)
        both_eponyms = known.eponyms.issuperset((first.text, second.text))
        return not both_eponyms and (
            second.text in known.word_names or not known.is_listed(second.text)
        )
    if (known.is_ordinary(first.text) and len(first.text) > 1) or known.is_ordinary(second.text):
        return False
    if _is_eponym(first.text) or _is_eponym(second.text):
        return False
    named = known.is_name(first.text) or known.is_name(second.text)
    named |= second.text in known.romanised_surnames and text.written[second.end - 1].islower()
    if named or _ABOUT_A_PERSON.match(text.folded, second.end):
        return len(second.text) > 2
    # Short words and capitals are mostly abbreviations, and a comma makes a list of them.
    written = (text.written[word.start : word.end] for word in (first, second))
    if listed:
        return _heads_its_line(text, first, second) and all(len(word) > 4 for word in written)
    return all(len(word) > 3 and not word.isupper() for word in written)


def _heads_its_line(text: Text, first: _Word, second: _Word) -> bool:
    """As a worklist prints a name: "FAMILY, GIVEN - chest"."""
    opens = not first.start or text.folded[first.start - 1] == "\n"
    return opens and text.folded.startswith((" -", "\n"), second.end)


def _is_set_off(text: Text, first: _Word, second: _Word) -> bool:
    """A family name may be any word (Walker, Pickering), if the sentence treats it as a name."""
    known = vocabulary()
    if len(first.text) < 3 or known.is_ordinary(first.text) or _is_eponym(first.text):
        return False
    if not all(text.written[word.start : word.end].istitle() for word in (first, second)):
        return False
    if second.text in known.word_names or text.folded.startswith("'s ", second.end):
        return True
    if first.text in known.given_names and first.text not in known.ambiguous_names:
        return _PROSE.match(text.written, second.end) is not None
    return not known.is_listed(second.text) and bool(_ABOUT_A_PERSON.match(text.folded, second.end))


def _is_eponym(word: str) -> bool:
    return vocabulary().eponyms.issuperset(word.split("-"))


def _names_a_thing(text: Text, words: list[_Word]) -> bool:
    following = _NEXT_WORDS.match(text.folded, words[-1].end)
    heads = vocabulary().eponym_heads
    return following is not None and not heads.isdisjoint(following.groups())


def _words(text: Text, start: int, end: int) -> list[_Word]:
    return [_Word(word[0], *word.span()) for word in _WORD.finditer(text.folded, start, end)]


def _leading(text: Text, start: int, end: int, trusted: bool) -> list[_Word]:
    """The words up to the first ordinary one, or to the next field's label."""
    known = vocabulary()

    def belongs(word: _Word) -> bool:
        if (
            word.start > start
            and _NEXT_LABEL.match(text.folded, word.end)
            and known.is_ordinary(word.text)
        ):
            return False
        if len(word.text) == 1:
            return word.text != "x"
        if word.text in known.word_names and (trusted or word.start > start):
            return True
        return not (
            known.is_listed(word.text)
            if trusted and word.start > start
            else known.is_ordinary(word.text)
        )

    words = list(takewhile(belongs, _words(text, start, end)))
    while (
        words and len(words[-1].text) == 1 and text.folded[words[-1].end : words[-1].end + 1] != "."
    ):
        words.pop()
    return words if any(len(word.text) > 1 for word in words) else []


def _span(words: list[_Word]) -> Span | None:
    return (words[0].start, words[-1].end) if words else None
