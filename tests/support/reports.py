"""Reports to test properties on: the evaluation sets, and seeded mixtures of the lexicon."""

import json
import random
from functools import cache
from pathlib import Path

from cxreval.lexicon import load_lexicon

FOLDER = Path(__file__).resolve().parents[2] / "evaluation" / "reports"
NOISE = [
    *"，。；：、,.;:?!()[]{}|\"'*#<>/\\-~%\n\r\t\0 ",
    *("\ud83d", "İ", "ß", "Ａ", "²", "😀", "<think>", "</think>", '":', "**", "\n## "),
    *("3", "0.55", "4-8", "2x3", "T4", "[0.1,0.2,0.3,0.4]", "9" * 30),
]


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


@cache
def written(kind="reports"):
    return [row for path in sorted(FOLDER.glob(f"{kind}-*.jsonl")) for row in rows(path)]


@cache
def _terms_by_role():
    roles = {}
    for form, term in load_lexicon().terms.meanings.items():
        roles.setdefault(term.role, []).append(form)
    return [*roles.values(), *[NOISE] * 8]


def word_salads(seed, count):
    """Every role of word beside every other, among marks and numbers."""
    chance = random.Random(seed)
    for _ in range(count):
        kinds = chance.choices(_terms_by_role(), k=chance.randint(0, 40))
        yield chance.choice(("", " ")).join(map(chance.choice, kinds))
