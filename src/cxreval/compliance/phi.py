"""The one detector of identifiers, which serves both checking and the import's scrubbing."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Self

from msgspec.structs import replace

from cxreval.compliance import chinese_names, latin_names
from cxreval.compliance.own_identifiers import OwnIdentifiers, identifier_hashes
from cxreval.compliance.repeats import repeated_names
from cxreval.compliance.rules import Hit, RuleFile, RuleSet, Test, Text, load_data
from cxreval.compliance.vocabulary import vocabulary
from cxreval.domain.facts import Span
from cxreval.domain.flags import Flag, FlagKind, masked
from cxreval.domain.identifiers import Identifier
from cxreval.domain.keys import WorkspaceKey

_NOT_A_CODE = re.compile(
    r"(?:19|20)\d\d|\d+x\d+|covid-?19|(?:rid|pmc|nct|icd|cpt|gbz?|iso)[\d./-]+|[ctl]\d\d?[-/].*"
    r"|\d+(?:\.\d+)?(?:mm|cm|ml|kvp?|mas?)|\d{1,3}\.\d+|[a-z]\d\d\.\d+|[0x-]+"
)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def _code(text: Text, start: int, end: int) -> Span | None:
    code = text.folded[start:end]
    digits = sum(map(str.isdigit, code))
    labelled_year = len(code) == 4 and re.search(
        r"[:#号]\s?\Z", text.folded[max(0, start - 2) : start]
    )
    enough = digits >= 4 or (digits >= 2 and len(code) >= 6 and not re.search(r"[a-z]{4}", code))
    return (start, end) if enough and (labelled_year or not _NOT_A_CODE.fullmatch(code)) else None


def _date(text: Text, start: int, end: int) -> Span | None:
    """Ribs 9/10/11 are not a date."""
    first, *rest = map(int, re.findall(r"\d+", text.folded[start:end]))
    around = text.folded[max(0, start - 12) : end + 12]
    ribs = first < rest[0] < rest[-1] <= 12 and re.search(r"rib|vertebra|level|[肋椎第]", around)
    return None if ribs else (start, end)


_TESTS: dict[str, Test] = {
    "code": _code,
    "date": _date,
    "labelled_zh": chinese_names.labelled,
    "introduced_zh": chinese_names.introduced,
    "followed_zh": chinese_names.followed,
    "bare_zh": chinese_names.bare,
    "transliterated_zh": chinese_names.transliterated,
    "enclosed_zh": chinese_names.enclosed,
    "familiar_zh": chinese_names.familiar,
    "place_zh": chinese_names.place,
    "labelled": latin_names.labelled,
    "titled": latin_names.titled,
    "introduced": latin_names.introduced,
    "unknown": latin_names.unknown,
    "lower_case": latin_names.lower_case,
    "bare": latin_names.bare,
    "given": latin_names.given,
    "subject": latin_names.subject,
    "joined": latin_names.joined,
    "town": latin_names.town,
    "place": latin_names.place,
}


@cache
def _rules() -> RuleSet:
    file = load_data("phi.toml", RuleFile)
    known = vocabulary()
    whole = replace(file, words=file.words | known.cues, patterns=file.patterns | known.patterns)
    return RuleSet(whole, _TESTS)


def _find(text: Text, own: OwnIdentifiers | None) -> list[Hit]:
    """In order, with overlapping hits joined so that no part of an identifier is left over."""
    hits = (own.find(text) if own else []) + _rules().find(text)
    hits += repeated_names(text, hits)
    joined: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.span[0], -hit.span[1])):
        if joined and hit.span[0] < joined[-1].span[1]:
            start, end = joined[-1].span
            joined[-1] = Hit((start, max(end, hit.span[1])), joined[-1].rule)
        else:
            joined.append(hit)
    return joined


def identifier_flags(text: Text, own: OwnIdentifiers | None = None) -> list[Flag]:
    return [
        Flag(FlagKind.PHI, hit.span, hit.rule.name, hit.rule.reason) for hit in _find(text, own)
    ]


def mask(text: str, flags: Iterable[Flag]) -> str:
    """The text with its flagged identifiers blacked out. Its length is kept, so spans still fit."""
    return masked(text, (flag.span for flag in flags if flag.kind is FlagKind.PHI))


def redact(text: str) -> str:
    """The text with whatever looks like an identifier blacked out, for logs and messages."""
    return mask(text, identifier_flags(Text(text)))


class Scrubber:
    """Takes identifiers out of one study's texts: the known ones, and any that a rule finds."""

    _KEY = WorkspaceKey(b"")
    """These hashes never leave the object, so they need no secret."""

    def __init__(self, identifiers: Iterable[Identifier] = ()) -> None:
        known = tuple(identifiers)
        self._own = OwnIdentifiers.from_hashes(self._KEY, identifier_hashes(self._KEY, known))
        self._values = {_compact(identifier.value) for identifier in known} - {""}
        # A value of this length does not turn up inside another by chance.
        self._long_lengths = {len(value) for value in self._values if len(value) > 5}

    @classmethod
    def from_hashes(cls, key: WorkspaceKey, hashes: Iterable[str]) -> Self:
        """For text typed in after the import, when only the case's hashes are left."""
        scrubber = cls()
        scrubber._own = OwnIdentifiers.from_hashes(key, hashes)
        return scrubber

    def scrub(self, text: str) -> str:
        pieces, position = [], 0
        for hit in _find(Text(text), self._own):
            pieces += [text[position : hit.span[0]], hit.rule.stand_in]
            position = hit.span[1]
        return "".join([*pieces, text[position:]])

    def holds(self, value: str) -> bool:
        """Whether an id or a file name is, or contains, one of the known identifiers."""
        compact = _compact(value)
        return (
            compact in self._values
            or any(
                compact[start : start + length] in self._values
                for length in self._long_lengths
                for start in range(len(compact) - length + 1)
            )
            or any(self._own.occurrences(Text(value)))
        )


def _compact(value: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", Text(value).folded)
