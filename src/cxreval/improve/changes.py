"""How far scores moved between two conditions, tested with the patient as the unit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cxreval.analysis.records import Difference, Direction, Estimate
from cxreval.analysis.statistics import CONFIDENCE, Sums, difference_interval, holm, paired_p


class Paired(NamedTuple):
    """One observation in 0..1 under both conditions, where higher is better."""

    patient: str
    before: float
    after: float


class Change(Difference, frozen=True):
    """Its estimate is `after - before`."""

    before: float
    after: float


def change(pairs: Iterable[Paired]) -> Change | None:
    return changes([list(pairs)])[0]


def changes(groups: Sequence[Sequence[Paired]]) -> list[Change | None]:
    """Adjusted by Holm's method for being tested together. An empty group gives None."""
    sums = [_sums(group) for group in groups if group]
    plain = [paired_p(after, before) for before, after in sums]
    tested = iter(zip(sums, plain, holm(plain), strict=True))
    return [_change(*next(tested)) if group else None for group in groups]


def _sums(pairs: Sequence[Paired]) -> tuple[Sums, Sums]:
    # Numbered by first appearance, so that the seeded resamples do not depend on the pseudonyms.
    numbers: dict[str, int] = {}
    patient = [numbers.setdefault(pair.patient, len(numbers)) for pair in pairs]
    _, before, after = zip(*pairs, strict=True)
    counts, first, second = (
        np.bincount(patient, values).astype(np.float64) for values in (None, before, after)
    )
    return Sums(first, counts), Sums(second, counts)


def _change(sums: tuple[Sums, Sums], p: float, adjusted: float) -> Change:
    before, after = sums
    value = after.ratio - before.ratio
    low, high = difference_interval(after, before)
    direction = Direction.UNCLEAR
    if adjusted < 1 - CONFIDENCE:
        direction = Direction.BETTER if value > 0 else Direction.WORSE
    estimate = Estimate(value, low, high, int(before.bottom.sum()), len(before.top))
    return Change(estimate, p, adjusted, direction, before.ratio, after.ratio)
