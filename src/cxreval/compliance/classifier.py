"""Two logistic regressions over a sentence's words, word pairs and word classes."""

import re
from functools import cache
from itertools import combinations, repeat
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
_TOKEN = re.compile(r"([a-z]{1,6}|[^\s\d*#_.。'\"()])(?:(?<=[a-z])[a-z]*)?")
_MOST_CLASSES = 12


def features(sentence: Sentence) -> set[str]:
    tokens = _TOKEN.findall(sentence.folded)
    found = {*tokens, *map(add, tokens, tokens[1:])}
    if sentence.marks:
        names = {f"<{'not ' * mark.negated}{mark.name}>" for mark in sentence.marks}
        found.update(names, map("".join, combinations(sorted(names)[:_MOST_CLASSES], 2)))
    return found


def damping(count: int) -> float:
    """Keeps the many faint words of a long sentence from adding up to a flag."""
    return 1 / sqrt(count / 20 + 0.2)


class Classifier(Struct, frozen=True, forbid_unknown_fields=True):
    bias: float
    """The decision threshold is folded into it: a sentence is flagged above zero."""
    weights: dict[str, float]

    def margin(self, found: set[str]) -> float:
        return self.bias + damping(len(found)) * sum(map(self.weights.get, found, repeat(0.0)))


Classifiers = dict[FlagKind, Classifier]


@cache
def built_in_classifiers() -> Classifiers:
    return msgspec.json.decode(BUILT_IN.read_bytes(), type=Classifiers)
