"""Refit the built-in compliance classifiers, and print their cross-validated accuracy.

Run it after any change to the training sentences, the word classes or the features:

    python scripts/train_compliance.py
"""

import random

import msgspec

from cxreval.compliance import Checker
from cxreval.compliance.classifier import BUILT_IN, KINDS
from cxreval.compliance.examples import Example, built_in_examples, built_in_families
from cxreval.compliance.training import fit
from cxreval.domain.flags import FlagKind

FOLDS = 5

Outcomes = list[tuple[Example, set[FlagKind]]]


def outcomes(checker: Checker, examples: list[Example]) -> Outcomes:
    return [(e, {flag.kind for flag in checker.check(e.text)} & set(KINDS)) for e in examples]


def cross_validate(families: list[list[Example]]) -> Outcomes:
    """The wordings of one line stay in one fold, as they would give each other away."""
    shuffled = random.Random(0).sample(families, len(families))
    results: Outcomes = []
    for fold in range(FOLDS):
        rest = [e for index, family in enumerate(shuffled) if index % FOLDS != fold for e in family]
        results += outcomes(Checker(fit(rest)), [e for f in shuffled[fold::FOLDS] for e in f])
    return results


def show(name: str, results: Outcomes) -> None:
    shares = {
        f"{kind} recall": [kind in raised for example, raised in results if kind in example.kinds]
        for kind in KINDS
    }
    shares["clean flagged"] = [bool(raised) for example, raised in results if not example.kinds]
    print(f"{name:18}", *(f"{what} {sum(s) / len(s):.3f} " for what, s in shares.items()))


def main() -> None:
    examples = built_in_examples()
    BUILT_IN.write_bytes(msgspec.json.format(msgspec.json.encode(fit(examples)), indent=0) + b"\n")
    print(f"Wrote {BUILT_IN.name} from {len(examples)} sentences.")
    show("rules alone", outcomes(Checker(None), examples))
    show("with classifiers", cross_validate(built_in_families()))


if __name__ == "__main__":
    main()
