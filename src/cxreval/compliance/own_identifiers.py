"""Recognising one patient's own name and numbers, from keyed hashes alone.

A text is read as atoms (a Latin word, a digit, a Chinese character), so spaces and punctuation do
not matter. Each way of writing an identifier is kept as the hash of its atoms run together, with a
hint, unreadable without the key, of its length and first atom. A report therefore costs one cached
hash an atom, and a full hash only where an identifier could start.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import permutations
from typing import Self

from cxreval.compliance.rules import Hit, Rule, Text
from cxreval.compliance.vocabulary import vocabulary
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.keys import WorkspaceKey

_LETTER = "[a-zß-öø-ɏͰ-ӿ]"
_ATOM = re.compile(rf"{_LETTER}+|[^\W_]")
_UNBROKEN = re.compile(rf"\d\d|{_LETTER}{{2}}")
_HAN = re.compile(r"[\u3400-\u9fff]")
_SEPARATORS = re.compile(r"[\s^_.,/:()·•'#年月-]{0,3}")
_MEASURED = re.compile(r"\.\d|\s?(?:[cm]m|ml|kvp?|mas?|px)(?![a-z])|\s?%|\s?x\s?\d|毫|厘")
_NEXT_WORD = re.compile(r"[ -]([a-z]+)")
_DOT = re.compile(r"[·•・.]")
_NEWBORN = re.compile(r"(?<=..)(?:之[大小长次]?[子女婴]|的?(?:毛毛|宝宝|婴儿|新生儿))[a-z\d]?\s*\Z")
_NOT_NAMES = frozenset({"mr", "mrs", "ms", "dr", "md", "jr", "sr", "prof", "de", "van", "von"})
_ROLES = ("患者", "病人", "患儿", "姓名")
_TITLES = ("先生", "女士", "男", "女", "您")
_PREFIXED = re.compile(r"(?<![a-z])([a-z])'([a-z]+)")
_KINDS = tuple(IdentifierKind)
_RULES = {
    kind: Rule(f"own_{kind}", f"{what} from this study's own records.", "", stand_in=stand_in)
    for kind, what, stand_in in (
        (IdentifierKind.NAME, "A name", "[NAME]"),
        (IdentifierKind.NUMBER, "A number", "[ID]"),
        (IdentifierKind.DATE, "A date", "[DATE]"),
        (IdentifierKind.PLACE, "A place", "[PLACE]"),
    )
}
_SHORTEST_NUMBER = 4
"""Shorter ones cannot be told from measurements and rib numbers."""
_MOST_NAME_PARTS = 4
_LONGEST_FORM = 255

_Form = tuple[str, ...]


@lru_cache(maxsize=4)
def _hasher(key: WorkspaceKey) -> Callable[[str], int]:
    @lru_cache(maxsize=1 << 16)
    def hashed(value: str) -> int:
        return int.from_bytes(key.digest("identifier", value)[:8])

    return hashed


def identifier_hashes(key: WorkspaceKey, identifiers: Iterable[Identifier]) -> tuple[str, ...]:
    """What a case keeps of its patient's identifiers."""
    hashed = _hasher(key)
    entries = set()
    for identifier in identifiers:
        for form in _forms(identifier):
            joined = "".join(form)
            if len(joined) <= _LONGEST_FORM:
                whole = f"{hashed(joined):016x}"
                hint = bytes([_KINDS.index(identifier.kind), len(joined), *_head(hashed(form[0]))])
                entries.add(f"{whole}{int.from_bytes(hint) ^ _pad(hashed, whole):010x}")
    return tuple(sorted(entries))


def _head(atom_hash: int) -> bytes:
    return (atom_hash >> 40).to_bytes(3)


def _pad(hashed: Callable[[str], int], whole: str) -> int:
    """Hides the hint: a bare hash of 王 would be given away by how often it occurs."""
    return hashed(f"\0{whole}") >> 24


class OwnIdentifiers:
    def __init__(self, hashed: Callable[[str], int], entries: Iterable[str]) -> None:
        self._hashed = hashed
        self._kinds: dict[int, IdentifierKind] = {}
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for entry in entries:
            whole = entry[:16]
            hint = (int(entry[16:], 16) ^ _pad(hashed, whole)).to_bytes(5)
            self._kinds[int(whole, 16)] = _KINDS[hint[0] % len(_KINDS)]
            self._lengths[int.from_bytes(hint[2:])].add(hint[1])

    @classmethod
    def from_hashes(cls, key: WorkspaceKey, hashes: Iterable[str]) -> Self:
        return cls(_hasher(key), hashes)

    def find(self, text: Text) -> list[Hit]:
        return [hit for hit in self.occurrences(text) if not is_clinical(text.folded, hit)]

    def occurrences(self, text: Text) -> Iterator[Hit]:
        """Every occurrence, even as a part of an ordinary word or a measurement."""
        if not self._lengths:
            return
        folded, hashed = text.folded, self._hashed
        for atom in sorted(
            a for a in set(_ATOM.findall(folded)) if hashed(a) >> 40 in self._lengths
        ):
            start = folded.find(atom)
            while start >= 0:
                if not _is_inside(folded, start) and (first := _ATOM.match(folded, start)):
                    yield from self._starting_at(folded, first, self._lengths[hashed(atom) >> 40])
                start = folded.find(atom, start + len(atom))

    def _starting_at(self, folded: str, first: re.Match[str], lengths: set[int]) -> Iterator[Hit]:
        joined, end, longest = first[0], first.end(), max(lengths)
        while len(joined) <= longest:
            kind = self._kinds.get(self._hashed(joined)) if len(joined) in lengths else None
            if kind and not _is_inside(folded, end):
                yield Hit((first.start(), end), _RULES[kind])
            gap = _SEPARATORS.match(folded, end)
            atom = _ATOM.match(folded, end) or (gap and _ATOM.match(folded, gap.end()))
            if not atom:
                return
            joined, end = joined + atom[0], atom.end()


def _is_inside(folded: str, position: int) -> bool:
    """Whether a position is in the middle of a number or of a Latin word."""
    return position > 0 and _UNBROKEN.match(folded, position - 1) is not None


def is_clinical(folded: str, hit: Hit) -> bool:
    """A patient called 张力 or Foley leaves 张力性气胸 and a Foley catheter as they are."""
    start, end = hit.span
    known, found = vocabulary(), folded[start:end]
    if _HAN.match(found):
        if len(found) > 3:
            return False
        return (
            (found in known.ordinary_zh and not _stands_apart(folded, start, end))
            or (
                known.word_across(folded, end)
                and (len(found) == 2 or known.word_across(folded, start))
            )
            or (len(found) == 2 and known.word_across(folded, start))
            or "," in found
        )
    if found[-1].isdigit():
        short = found[0].isdigit() and sum(map(str.isalnum, found)) < 7
        return short and (not found.isalnum() or _MEASURED.match(folded, end) is not None)
    following = _NEXT_WORD.match(folded, end)
    return following is not None and following[1] in known.eponym_heads and found in known.eponyms


def _stands_apart(folded: str, start: int, end: int) -> bool:
    opened = not start or not _HAN.match(folded, start - 1) or folded.endswith(_ROLES, 0, start)
    return opened and (not _HAN.match(folded, end) or folded.startswith(_TITLES, end))


def _forms(identifier: Identifier) -> set[_Form]:
    value = Text(identifier.value).folded
    if identifier.kind is IdentifierKind.NAME:
        return {form for spelling in re.split(r"[=\\;、]", value) for form in _name_forms(spelling)}
    atoms = tuple(_ATOM.findall(value))
    if identifier.kind is IdentifierKind.PLACE:
        generic = all(vocabulary().is_listed(atom) for atom in atoms) and len(atoms) < 3
        return set() if generic or len("".join(atoms)) < 3 else {atoms}
    if identifier.kind is IdentifierKind.DATE:
        digits = tuple(atom for atom in atoms if atom.isdigit())[:8]
        return {digits} if len(digits) == 8 else set()
    # Spreadsheets drop leading zeros, and people drop a prefix such as ZY.
    digits = tuple("".join(atoms).lstrip("abcdefghijklmnopqrstuvwxyz"))
    shortened = {digits, tuple("".join(digits).lstrip("0"))}
    forms = {form for form in shortened if len(form) > _SHORTEST_NUMBER and "".join(form).isdigit()}
    joined = "".join(atoms)
    return (
        forms | {atoms}
        if len(joined) >= _SHORTEST_NUMBER and not vocabulary().is_listed(joined)
        else forms
    )


def _name_forms(spelling: str) -> Iterator[_Form]:
    atoms = _ATOM.findall(spelling)
    yield from _chinese_forms(spelling)
    for prefix, rest in _PREFIXED.findall(spelling):
        yield from ((prefix, rest), (prefix + rest,))
    known = vocabulary()
    words = [atom for atom in atoms if len(atom) > 1 and atom not in _NOT_NAMES][:_MOST_NAME_PARTS]
    yield from ((word,) for word in words if len(word) > 2 and not known.is_listed(word))
    for count in range(2, len(words) + 1):
        for order in permutations(words, count):
            if count == 2 or order in _rotations(words):
                yield order
                yield ("".join(order),)
                if count > 2:
                    yield order[0], "".join(order[1:])
                    yield "".join(order[:-1]), order[-1]


def _chinese_forms(spelling: str) -> Iterator[_Form]:
    """The whole, each part of a dotted name, and the mother's name in a newborn's."""
    for name in {spelling, _NEWBORN.sub("", spelling), *_DOT.split(spelling)}:
        characters = tuple(_HAN.findall(name))
        if len(characters) > 1:
            yield characters
        if len(characters) in (3, 4) and not _NEWBORN.search(name):
            yield characters[-2:]
        if "".join(characters[:2]) in vocabulary().double_surnames:
            yield characters[:2]


def _rotations(words: list[str]) -> list[_Form]:
    """The family name first or last."""
    return [tuple(words[cut:] + words[:cut]) for cut in (0, 1, -1)]
