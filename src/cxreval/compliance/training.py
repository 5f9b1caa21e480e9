"""Fitting the classifiers. The same sentences always give the same weights."""

import random
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from cxreval.compliance.checker import Checker
from cxreval.compliance.classifier import KINDS, Classifiers, damping, features
from cxreval.compliance.classifier import built_in_classifiers as built_in
from cxreval.compliance.examples import Example, built_in_examples
from cxreval.compliance.phi import Scrubber
from cxreval.compliance.rules import Text
from cxreval.compliance.sentences import sentences
from cxreval.domain.errors import InputError
from cxreval.domain.flags import FlagKind

# Chosen by cross-validation (scripts/train_compliance.py) and by false alarms on whole answers.
_PENALTY = 0.3
_RARE = 5.0
"""A word in more than one sentence in e**5 is held back more than the rest."""
_CLASS_SCALE = 2.0
"""Word classes carry over to unseen words, so their weights are held back less."""
_THRESHOLDS = {FlagKind.INAPPROPRIATE: 0.6, FlagKind.OVERCONFIDENT: -0.7}
_SMALLEST_WEIGHT = 0.04
_TEAM_WEIGHT = 5.0
"""A team's sentence must be able to outvote the built-in ones that resemble it."""


class Refit(Struct, frozen=True):
    classifiers: Classifiers
    examples: int
    right_before: int
    """How many of the team's examples the built-in checker labels as the team does."""
    right_after: int


def refit(examples: Iterable[Example]) -> Refit:
    """Fit on the built-in sentences and a team's own."""
    # The weights are keyed by words, so identifiers must not reach them.
    scrubber = Scrubber()
    own = [Example(scrubber.scrub(example.text), example.kinds) for example in examples]
    if not own:
        raise InputError(
            "There are no labelled sentences to train on. "
            "Give a file of them, or review some flags."
        )
    classifiers = fit(built_in_examples(), own)
    return Refit(classifiers, len(own), _right(built_in(), own), _right(classifiers, own))


def fit(examples: Sequence[Example], own: Sequence[Example] = ()) -> Classifiers:
    rows = [(example, 1.0) for example in _in_context(examples)]
    rows += [(example, _TEAM_WEIGHT) for example in own]
    found = [_features(example.text) for example, _ in rows]
    names = sorted(set().union(*found))
    matrix = _matrix(found, names)
    # Words such as "this" and "a" are in every kind of sentence, and must not add up to a flag.
    rarity = np.minimum(1, np.log(len(rows) / matrix.count_nonzero(axis=0)) / _RARE)
    scale = np.where([name.startswith("<") for name in names], _CLASS_SCALE, rarity)
    matrix = (matrix @ sparse.diags_array(scale)).tocsr()
    importance = np.array([weight for _, weight in rows])
    biases, columns = [], []
    for kind in KINDS:
        labels = np.array([kind in example.kinds for example, _ in rows], dtype=float)
        coefficients = _regress(matrix, labels, importance)
        biases.append(round(float(coefficients[-1]) - _THRESHOLDS[kind], 2))
        columns.append((coefficients[:-1] * scale).round(2).tolist())
    weights = {
        name: (first, second)
        for name, first, second in zip(names, *columns, strict=True)
        if max(abs(first), abs(second)) >= _SMALLEST_WEIGHT
    }
    return Classifiers((biases[0], biases[1]), weights)


def _in_context(examples: Sequence[Example]) -> list[Example]:
    """Each sentence alone, and run on from ordinary findings, which must not dilute it."""
    chance = random.Random(0)
    ordinary = {
        True: [example.text.rstrip(".") + ", " for example in built_in_examples("ordinary.en")],
        False: [example.text.rstrip("。") + "，" for example in built_in_examples("ordinary.zh")],
    }
    extended = list(examples)
    for example in examples:
        findings = chance.sample(ordinary[example.text[0].isascii()], chance.randint(1, 2))
        extended.append(Example("".join(findings) + example.text, example.kinds))
    return extended


def _features(text: str) -> set[str]:
    return set().union(*map(features, sentences(Text(text))))


def _matrix(found: list[set[str]], names: list[str]) -> sparse.csr_array:
    column = {name: index for index, name in enumerate(names)}
    columns = [index for row in found for index in sorted(map(column.__getitem__, row))]
    starts = np.cumsum([0, *map(len, found)])
    values = np.repeat([damping(len(row)) for row in found], np.diff(starts))
    return sparse.csr_array((values, columns, starts), (len(found), len(names)))


def _regress(
    matrix: sparse.csr_array, labels: NDArray[np.float64], importance: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Ridge logistic regression. The last coefficient is the bias."""

    def loss(coefficients: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = coefficients[:-1]
        margins = matrix @ weights + coefficients[-1]
        errors = importance * (special.expit(margins) - labels)
        value = (importance * (np.logaddexp(0, margins) - labels * margins)).sum()
        gradient = np.append(matrix.T @ errors + _PENALTY * weights, errors.sum())
        return float(value + _PENALTY * (weights * weights).sum() / 2), gradient

    return optimize.minimize(loss, np.zeros(matrix.shape[1] + 1), jac=True, method="L-BFGS-B").x


def _right(classifiers: Classifiers, examples: list[Example]) -> int:
    checker = Checker(classifiers)
    return sum(
        {flag.kind for flag in checker.check(example.text)}.intersection(KINDS) == example.kinds
        for example in examples
    )
