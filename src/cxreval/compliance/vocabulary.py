"""The word lists that tell a name from an ordinary word."""

import re
from functools import cache

from cxreval.compliance.rules import load_data

_ENDINGS = ("s", "es", "ed", "d", "ly", "y", "er", "r", "est", "al", "ic", "ar")
_PREFIXES = ("un", "non", "re", "pre", "post", "sub", "peri", "para", "hyper", "hypo", "intra")
_SYLLABLE = (
    r"(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])"
    r"(?:iang|iong|uang|ang|eng|ing|ong|iao|ian|uai|uan|ai|ei|ao|ou|an|en|in|un|ia|ie|iu|ua|uo|ui|ue"
    r"|[aeiou])"
)
_ROMANISED = re.compile(f"{_SYLLABLE}(?:-?(?:{_SYLLABLE}|an|er))?")
_LONGEST_CHINESE_WORD = 4


class Vocabulary:
    def __init__(self, lists: dict[str, str]) -> None:
        words = {name: frozenset(listing.split()) for name, listing in lists.items()}
        characters = {name: "".join(listing.split()) for name, listing in lists.items()}
        self.given_names = words["given_names"]
        self.family_names = words["family_names"]
        self.ambiguous_names = words["ambiguous_names"]
        self.word_names = words["word_names"]
        self.romanised_surnames = words["romanised_surnames"]
        self.eponyms = words["eponyms"]
        self.eponym_heads = words["eponym_heads"]
        self.double_surnames = words["double_surnames"]
        self.common_surnames = frozenset(characters["common_surnames"])
        self.surnames = self.common_surnames | frozenset(characters["other_surnames"])
        self.wordlike_surnames = frozenset(characters["wordlike_surnames"])
        self.given_characters = frozenset(characters["given_characters"])
        self.never_given = frozenset(characters["never_given"])
        self.ordinary_zh = words["ordinary_zh"]
        self.plain_surnames = characters["plain_surnames"]
        self._transliterating = characters["transliterating"]
        self._ordinary = words["ordinary"]
        self._ordinary_endings = tuple(words["ordinary_endings"])

    @property
    def cues(self) -> dict[str, str]:
        """The lists that set rules off."""
        return {"known_name": "|".join(sorted(self.given_names | self.family_names))}

    @property
    def patterns(self) -> dict[str, str]:
        """The lists that rules refer to."""
        double = "|".join(sorted(self.double_surnames))
        return {
            "double_surname": double,
            "plain_surname": f"[{self.plain_surnames}]",
            "transliterated": f"[{self._transliterating}]{{3,7}}",
            "surname": f"{double}|[{''.join(sorted(self.surnames))}]",
            "common_surname": f"[{''.join(sorted(self.common_surnames))}]",
            "given_character": f"[{''.join(sorted(self.given_characters))}]",
        }

    def is_name(self, word: str) -> bool:
        return word in self.given_names or word in self.family_names

    def is_listed(self, word: str) -> bool:
        """Whether a folded Latin word is a listed ordinary word, or a regular form of one."""
        if word in self._ordinary or not word.strip("x"):
            return True
        if "-" in word:
            return any(len(part) > 2 and self.is_listed(part) for part in word.split("-"))
        if self.is_name(word):
            return False
        return any(
            word.endswith(ending)
            and len(word) - len(ending) > 2
            and word[: -len(ending)] in self._ordinary
            for ending in _ENDINGS
        ) or any(
            word.startswith(prefix) and len(word) > 6 and word[len(prefix) :] in self._ordinary
            for prefix in _PREFIXES
        )

    def is_ordinary(self, word: str) -> bool:
        """As `is_listed`, but also true of a long word that ends as names do not."""
        return self.is_listed(word) or (
            (
                len(word) > 6
                and not self.is_name(word)
                and word.removesuffix("s").endswith(self._ordinary_endings)
            )
            or word.endswith(("osis", "itis", "ities", "ous", "ness"))
        )

    def is_romanised_name(self, first: str, second: str) -> bool:
        """A Chinese name in pinyin, in either order."""
        return any(
            family in self.romanised_surnames
            and _ROMANISED.fullmatch(given)
            and not (self.is_listed(given) and (len(given) > 3 or self.is_listed(family)))
            for family, given in ((first, second), (second, first))
        )

    def word_across(self, folded: str, cut: int) -> bool:
        """Whether an ordinary Chinese word has characters on both sides of a position."""
        return any(
            folded[start : start + length] in self.ordinary_zh
            for length in range(2, _LONGEST_CHINESE_WORD + 1)
            for start in range(max(0, cut - length + 1), min(cut, len(folded) - length + 1))
        )

    def word_at(self, folded: str, start: int) -> bool:
        """Whether an ordinary Chinese word starts at a position."""
        return any(
            folded[start : start + length] in self.ordinary_zh
            for length in range(2, _LONGEST_CHINESE_WORD + 1)
        )


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary(load_data("names.toml", dict[str, str]))
