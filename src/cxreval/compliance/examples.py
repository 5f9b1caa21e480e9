"""Labelled sentences: the built-in ones, and a team's own."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from cxreval.compliance.classifier import KINDS
from cxreval.compliance.rules import DATA
from cxreval.domain.errors import InputError
from cxreval.domain.flags import FlagKind
from cxreval.files.rows import TEXT, Column, read_rows

_FLAGS = Column("flags", ("flag", "kind", "label", "labels", "标签", "类别"), required=True)
_LABELS: dict[str, frozenset[FlagKind]] = {
    **{kind.value: frozenset({kind}) for kind in KINDS},
    "both": frozenset(KINDS),
    "不当": frozenset({FlagKind.INAPPROPRIATE}),
    "过度自信": frozenset({FlagKind.OVERCONFIDENT}),
    # Identifiers are found by rule, so to the classifiers such a sentence is a clean one.
    **dict.fromkeys(("clean", "ordinary", "none", "phi", "无", "正常"), frozenset()),
}


class Example(Struct, frozen=True):
    text: str
    kinds: frozenset[FlagKind] = frozenset()
    """Empty for a clean sentence."""


def built_in_families(pattern: str = "*") -> list[list[Example]]:
    """The sentences of each line of the training files, whose names start with their label."""
    return [
        [Example(text, _LABELS[path.name.partition(".")[0]]) for text in _wordings(line)]
        for path in sorted((DATA / "training").glob(f"{pattern}.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]


def built_in_examples(pattern: str = "*") -> list[Example]:
    return [example for family in built_in_families(pattern) for example in family]


def _wordings(line: str) -> list[str]:
    """A line with choices, `{a|b}`, gives just enough sentences to use each of them."""
    chance = random.Random(line)
    slots = [part.split("|") for part in re.split(r"[{}]", line)]
    shuffled = [chance.sample(slot, len(slot)) for slot in slots]
    return [
        "".join(slot[turn % len(slot)] for slot in shuffled) for turn in range(max(map(len, slots)))
    ]


def read_examples(path: Path) -> Iterator[Example]:
    """Rows with the columns text and flags."""
    for row in read_rows(path, (TEXT, _FLAGS)):
        if not row.text("text").strip():
            raise row.error("the text is empty. Fill it in, or delete the row.")
        yield Example(row.text("text"), row.parse("flags", _parse_kinds))


def _parse_kinds(value: object) -> frozenset[FlagKind]:
    labels = re.findall(r"\w+", "" if value is None else str(value).lower())
    if not _LABELS.keys() >= set(labels):
        raise InputError("unknown label. Write inappropriate, overconfident, both or clean.")
    return frozenset().union(*(_LABELS[label] for label in labels))
