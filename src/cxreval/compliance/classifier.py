"""Two logistic regressions over a sentence's words, word pairs and word classes."""

import re
from functools import cache, cached_property
from itertools import combinations
from math import sqrt
from operator import add

import msgspec
from msgspec import Struct

from cxreval.compliance.rules import DATA
from cxreval.compliance.sentences import Sentence
from cxreval.domain.flags import FlagKind

KINDS = (FlagKind.INAPPROPRIATE, FlagKind.OVERCONFIDENT)
BUILT_IN = DATA / "weights.json"

# A Latin word's first six letters stand for all of its forms. Each Chinese character is a word.
_TOKEN = re.compile(r"([a-z]{1,6}|[^\s\d*#_~.。'\"()])(?:(?<=[a-z])[a-z]*)?")
_MOST_CLASSES = 12


def features(sentence: Sentence) -> set[str]:
    tokens = _TOKEN.findall(sentence.folded)
    found = {*tokens, *map(add, tokens, tokens[1:], strict=False)}
    if sentence.marks:
        names = {f"<{'not ' * mark.negated}{mark.name}>" for mark in sentence.marks}
        found.update(names, map("".join, combinations(sorted(names)[:_MOST_CLASSES], 2)))
    return found


def damping(count: int) -> float:
    """Keeps the many faint words of a long sentence from adding up to a flag."""
    return 1 / sqrt(count / 20 + 0.2)


class Classifiers(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Each pair of numbers is in the order of `KINDS`."""

    bias: tuple[float, float]
    """The thresholds are folded into it: a sentence is flagged above zero."""
    weights: dict[str, tuple[float, float]]

    @cached_property
    def _packed(self) -> dict[str, complex]:
        """As complex numbers, both weights are looked up and added in one pass."""
        return {name: complex(*pair) for name, pair in self.weights.items()}

    def margins(self, sentence: Sentence) -> tuple[float, float]:
        found = features(sentence)
        total = sum(filter(None, map(self._packed.get, found))) * damping(len(found))
        return self.bias[0] + total.real, self.bias[1] + total.imag


@cache
def built_in_classifiers() -> Classifiers:
    return msgspec.json.decode(BUILT_IN.read_bytes(), type=Classifiers)
