"""Names that nothing announces: under an unknown header, in a path, or on another study's row."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cxreval.compliance.vocabulary import vocabulary
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.lexicon.folding import fold

_LONGEST = 60
_CHINESE = re.compile(r"[\u3400-\u9fff]{2,4}")
_TRANSLITERATED = re.compile(r"[\u3400-\u9fff]+(?:[·•.][\u3400-\u9fff]+)+")
_LATIN = re.compile(r"[a-zß-ɏ][a-zß-ɏ'’ ,.^_-]+")
_WORD = re.compile(r"[a-zß-ɏ]{2,}")
_RUN = re.compile(r"[\u3400-\u9fff·]+|[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ' ,^_-]+")
_PAIR = re.compile(r"(?<![A-Za-z])(?=([A-Za-z]+[ ,^_-]+[A-Za-z]+))")
_CHINESE_WINDOW = re.compile(r"(?=([\u3400-\u9fff]{3,4}))")


def looks_like_name(value: str) -> bool:
    """Whether a whole value is made as a person's name is, and is no ordinary phrase."""
    if len(value) > _LONGEST:
        return False
    folded = fold(value).strip()
    if _LATIN.fullmatch(folded):
        return _is_latin_name(folded)
    compact = "".join(folded.split())
    if _CHINESE.fullmatch(compact):
        return _is_chinese_name(compact)
    return _TRANSLITERATED.fullmatch(compact) is not None


def _is_chinese_name(name: str) -> bool:
    known = vocabulary()
    family = 2 if name[:2] in known.double_surnames else int(name[0] in known.surnames)
    given = set(name[family:])
    if not family or not 0 < len(name) - family <= 2 or name in known.ordinary_zh:
        return False
    if given & known.never_given - known.given_characters:
        return False
    # Many a rare family name starts a word, such as 房颤.
    return len(name) > 2 or name[0] in known.common_surnames or given <= known.given_characters


def _is_latin_name(name: str) -> bool:
    known, words = vocabulary(), _WORD.findall(name)
    if not 2 <= len(words) <= 4:
        return False
    if known.is_romanised_name(words[0], "".join(words[1:])):
        return True
    if any(known.is_ordinary(word) and word not in known.word_names for word in words):
        return False
    return "," in name or "^" in name or not known.given_names.isdisjoint(words)


def names_in_path(path: str) -> Iterator[Identifier]:
    """Exports call their folders and files 张三_20240311 or DOE^JANE."""
    for run in (run.strip(" ,^_-") for run in _RUN.findall(path)):
        for part in dict.fromkeys((run, *run.split("_"), *_PAIR.findall(run))):
            if looks_like_name(part) or _is_run_together(part.lower()):
                yield Identifier(IdentifierKind.NAME, part)


def _is_run_together(word: str) -> bool:
    """A name in pinyin, such as zhangwei."""
    known = vocabulary()
    if not word.isalpha() or not 6 <= len(word) <= 18 or known.is_ordinary(word):
        return False
    return any(known.is_romanised_name(word[:cut], word[cut:]) for cut in range(2, len(word) - 1))


class Roster:
    """Everyone whom a source names. A report can mention a colleague, or the previous patient."""

    def __init__(self, identifiers: Iterable[Identifier]) -> None:
        self._names: dict[str, set[Identifier]] = {}
        for one in identifiers:
            if one.kind is IdentifierKind.NAME and looks_like_name(one.value):
                folded = fold(one.value)
                # Among thousands of names, one of two characters would match words by chance.
                for key in _pairs(folded) if _WORD.search(folded) else ["".join(folded.split())]:
                    self._names.setdefault(key, set()).add(one)

    def mentioned_in(self, text: str) -> list[Identifier]:
        if not self._names:
            return []
        folded = fold(text)
        windows = _CHINESE_WINDOW.findall(folded)
        keys = {*windows, *(window[:3] for window in windows), *_pairs(folded)}
        found = {one for key in keys & self._names.keys() for one in self._names[key]}
        return sorted(found, key=lambda one: one.value)


def _pairs(folded: str) -> list[str]:
    """Neighbouring Latin words, whichever comes first."""
    return [" ".join(sorted(pair)) for pair in pairwise(_WORD.findall(folded))]
