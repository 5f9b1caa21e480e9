"""Intervals and tests. The patient is the unit of chance: films of one chest are not independent.

Every figure is a ratio of two sums, so each function takes a numerator and a denominator for each
patient. A mean is the ratio of summed scores to counted cases.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # It loads `special` on first use, so reading stored figures does not pay for it.
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bounds = tuple[float, float]

CONFIDENCE = 0.95
RESAMPLES = 2_000
SEED = 1895
SCORES = (0.0, 1.0)
CHANGES = (-1.0, 1.0)
"""The extremes of a score, and of a difference between two."""

# Beyond this many patients, random groups of them are resampled. The groups are as independent as
# the patients, so the interval stays valid, and its cost stops growing.
_MOST_GROUPS = 1_000
_ALL_FLIPS_UP_TO = 13
_RANDOM_FLIPS_UP_TO = 200
_RANDOM_FLIPS = 10_000
_PRIOR_PATIENTS = 2
_ENOUGH_VARYING = 6
"""The fewest patients on whom two runs can differ with p below 0.05."""
_NOISE = 1e-12


class Sums(NamedTuple):
    """A ratio's two parts, an entry a patient."""

    top: Floats
    bottom: Floats

    @property
    def ratio(self) -> float:
        return float(self.top.sum() / self.bottom.sum())

    @property
    def each(self) -> Floats:
        return self.top / np.maximum(self.bottom, _NOISE)

    @property
    def influence(self) -> Floats:
        """How far each patient pulls the ratio."""
        return (self.top - self.ratio * self.bottom) / float(self.bottom.sum())

    def only(self, keep: NDArray[np.bool_]) -> Sums:
        return self if keep.all() else Sums(self.top[keep], self.bottom[keep])


def exact_bounds(share: ArrayLike, n: ArrayLike, confidence: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson bounds, for a size that need not be a whole number."""
    hits = np.clip(share, 0.0, 1.0) * np.asarray(n, dtype=np.float64)
    misses = n - hits
    tail = (1 - confidence) / 2
    low = np.where(hits > _NOISE, scipy.special.betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(misses > _NOISE, scipy.special.betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return low, high


def effective_sizes(sums: Sums, group: NDArray[np.intp], groups: int) -> Floats:
    """How many independent observations each group's clustered ones are worth.

    This is Korn and Graubard's design effect, drawn towards the worst case by two imagined
    patients whose findings all fall together. A handful of errors says little about how errors
    cluster, and without that pull a model's first miss could improve its bound.
    """

    def total(values: Floats) -> Floats:
        return np.bincount(group, values, groups).astype(np.float64)

    n = np.maximum(total(sums.bottom), _NOISE)
    share = total(sums.top) / n
    worst = np.maximum(total(sums.bottom**2) / n, 1.0)
    observed = total((sums.top - share[group] * sums.bottom) ** 2)
    prior = _PRIOR_PATIENTS * worst
    effect = (observed + prior * worst) / (n * share * (1 - share) + prior)
    sizes: Floats = n / np.clip(effect, 1.0, worst)
    return sizes


def effective_size(sums: Sums) -> float:
    return float(effective_sizes(sums, np.zeros(len(sums.top), np.intp), 1)[0])


def rate_interval(sums: Sums, confidence: float = CONFIDENCE) -> Bounds:
    low, high = exact_bounds(sums.ratio, effective_size(sums), confidence)
    return float(low), float(high)


def mean_interval(sums: Sums, confidence: float = CONFIDENCE) -> Bounds:
    """For a mean of scores in 0..1."""
    return _bootstrap(sums, None, confidence) or unseen_bounds(
        sums.ratio, len(sums.top), SCORES, confidence
    )


def difference_interval(ours: Sums, theirs: Sums, confidence: float = CONFIDENCE) -> Bounds:
    """For `ours.ratio - theirs.ratio`, with the same patients drawn on both sides."""
    return _bootstrap(ours, theirs, confidence) or unseen_bounds(
        ours.ratio - theirs.ratio, len(ours.top), CHANGES, confidence
    )


def unseen_bounds(value: float, patients: int, extremes: Bounds, confidence: float) -> Bounds:
    """How far a kind of patient that the sample happens to lack could move a figure.

    Resampling knows only the patients that it has: ten perfect scores would give 1 to 1.
    """
    unseen = 1 - ((1 - confidence) / 2) ** (1 / patients)
    return value + unseen * (extremes[0] - value), value + unseen * (extremes[1] - value)


def _bootstrap(ours: Sums, theirs: Sums | None, confidence: float) -> Bounds | None:
    """The BCa interval, or None where the patients do not vary."""
    value = ours.ratio - (theirs.ratio if theirs else 0.0)
    influence = ours.influence - (theirs.influence if theirs else 0.0)
    patients = len(influence)
    if np.abs(influence).max() * patients < 1e-9:
        return None
    draws = _resampled(ours) - (_resampled(theirs) if theirs else 0.0)
    draws = draws[np.isfinite(draws)]
    below = np.mean(draws < value - _NOISE) + np.mean(draws <= value + _NOISE)
    bias = scipy.special.ndtri(np.clip(below / 2, 0.01, 0.99))
    squares = influence * influence
    acceleration = np.sum(squares * influence) / (6 * squares.sum() ** 1.5)
    # Hesterberg's expansion: a bootstrap is too narrow in the way that z is narrower than t.
    reach = scipy.special.stdtrit(patients - 1, (1 + confidence) / 2) * np.sqrt(
        patients / (patients - 1)
    )
    z = bias + np.array([-reach, reach])
    levels = scipy.special.ndtr(bias + z / np.maximum(1 - acceleration * z, _NOISE))
    low, high = np.quantile(draws, levels)
    if levels[0] * RESAMPLES < 1 or (1 - levels[1]) * RESAMPLES < 1 or _few_vary(ours, theirs):
        # Too few patients, or too few who vary, for their resamples to reach the bounds.
        floor, ceiling = unseen_bounds(value, patients, CHANGES if theirs else SCORES, confidence)
        low, high = min(low, floor), max(high, ceiling)
    return min(float(low), value), max(float(high), value)


def _few_vary(ours: Sums, theirs: Sums | None) -> bool:
    """One blemish among perfect scores must not give a tighter interval than none."""
    usual = theirs.each if theirs else np.median(ours.each)
    return bool(np.count_nonzero(np.abs(ours.each - usual) > 1e-9) < _ENOUGH_VARYING)


def _resampled(sums: Sums) -> Floats:
    patients = len(sums.top)
    if patients > _MOST_GROUPS:
        group = _random_groups(patients)
        parts = np.array([np.bincount(group, part) for part in sums])
    else:
        parts = np.array(sums)
    # Not `@`: on a busy machine, waking the BLAS threads takes far longer than this product.
    top, bottom = np.einsum("pu,ru->pr", parts, _draw_counts(parts.shape[1]))
    with np.errstate(invalid="ignore"):
        ratios: Floats = top / bottom
    return ratios


@lru_cache(maxsize=16)
def _random_groups(patients: int) -> NDArray[np.intp]:
    return np.random.default_rng(SEED).permutation(patients) % _MOST_GROUPS


@lru_cache(maxsize=4)
def _draw_counts(units: int) -> Floats:
    """How often each unit (a column) comes up in each resample (a row)."""
    picks = np.random.default_rng(SEED).integers(units, size=(RESAMPLES, units), dtype=np.uint16)
    return np.array([np.bincount(row, minlength=units) for row in picks], np.float64)


def paired_p(ours: Sums, theirs: Sums) -> float:
    """A two-sided permutation test that swaps the two runs within each patient.

    With one yes-or-no observation a patient, it is McNemar's exact test.
    """
    our_n, their_n = float(ours.bottom.sum()), float(theirs.bottom.sum())
    pooled = (ours.top.sum() + theirs.top.sum()) / (our_n + their_n)
    gaps = (ours.top - pooled * ours.bottom) - (theirs.top - pooled * theirs.bottom) * (
        our_n / their_n
    )
    gaps = gaps[np.abs(gaps) > 1e-9]
    if not len(gaps):
        return 1.0
    if np.ptp(np.abs(gaps)) < 1e-9:
        fewer = int(min((gaps > 0).sum(), (gaps < 0).sum()))
        return min(1.0, 2 * float(scipy.special.bdtr(fewer, len(gaps), 0.5)))
    observed = abs(gaps.sum())
    if len(gaps) > _RANDOM_FLIPS_UP_TO:
        return 2 * float(scipy.special.ndtr(-observed / np.sqrt(np.sum(gaps * gaps))))
    as_far = np.abs(np.einsum("rp,p->r", _flips(len(gaps)), gaps)) >= observed - 1e-9
    return float(as_far.mean())


def _flips(patients: int) -> Floats:
    """Every way to swap the runs, or a random choice of the ways."""
    if patients > _ALL_FLIPS_UP_TO:
        return _random_flips()[:, :patients]
    flips: Floats = ((np.arange(2**patients)[:, None] >> np.arange(patients)) & 1) * 2.0 - 1.0
    return flips


@cache
def _random_flips() -> Floats:
    bits = np.random.default_rng(SEED).integers(
        2, size=(_RANDOM_FLIPS, _RANDOM_FLIPS_UP_TO), dtype=bool
    )
    # The arrangement that was observed is one of them, which keeps the test valid.
    bits[0] = True
    flips: Floats = np.where(bits, 1.0, -1.0)
    return flips


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them stays at the nominal level."""
    order = np.argsort(p_values)
    steps = np.asarray(p_values)[order] * np.arange(len(p_values), 0, -1)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1.0)
    return [float(p) for p in adjusted]
