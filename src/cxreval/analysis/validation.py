"""How well the scorer's totals agree with radiologists."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from msgspec import Struct, structs
from scipy import stats

from cxreval.analysis.frames import Indices
from cxreval.analysis.ratings import RatedPair, Scale
from cxreval.analysis.statistics import CONFIDENCE, SEED, Floats
from cxreval.domain.progress import Progress
from cxreval.scoring import Reader, Scorer

_RESAMPLES = 1_000
_FEWEST_CLUSTERS = 10
"""Below this, a bootstrap interval would claim more than it knows."""


class Agreement(Struct, frozen=True, kw_only=True):
    scale: Scale
    rater: str | None
    """None for the mean of all the raters."""
    pairs: int
    tau: float | None
    """Kendall's tau-b, signed so that agreement is positive. None if either side never varies."""
    low: float | None
    high: float | None
    tau_with_others: float | None = None
    """This rater against the mean of the other raters: what people themselves reach."""


class Validation(Struct, frozen=True):
    rubric: str
    scorer_version: str
    agreements: tuple[Agreement, ...]


def validate(
    pairs: Sequence[RatedPair], scorer: Scorer, reader: Reader | None, progress: Progress
) -> Validation:
    totals = np.empty(len(pairs))
    for at, pair in enumerate(pairs):
        totals[at] = scorer.score(pair.reference, pair.candidate, pair.context, reader).total
        progress("scoring", at + 1, len(pairs))
    return Validation(scorer.rubric.name, scorer.version, tuple(agreements(pairs, totals)))


def agreements(pairs: Sequence[RatedPair], totals: Floats) -> Iterator[Agreement]:
    # Totals that differ only by rounding error are ties.
    totals = totals.round(9)
    numbers: dict[Hashable, int] = {}
    cluster = np.array([numbers.setdefault(pair.cluster, len(numbers)) for pair in pairs])
    for scale in Scale:
        raters = list(dict.fromkeys(r for pair in pairs for s, r in pair.marks if s is scale))
        if not raters:
            continue
        marks = np.array([[_mark(pair, scale, rater) for pair in pairs] for rater in raters])
        yield _agreement(scale, None, totals, _mean(marks), cluster)
        for at, rater in enumerate(raters if len(raters) > 1 else ()):
            others = _mean(np.delete(marks, at, axis=0))
            own = _agreement(scale, rater, totals, marks[at], cluster)
            yield structs.replace(own, tau_with_others=kendall_tau(marks[at], others))


def _mark(pair: RatedPair, scale: Scale, rater: str) -> float:
    marks = pair.marks.get((scale, rater))
    if not marks:
        return np.nan
    return (-1 if scale is Scale.ERRORS else 1) * sum(marks) / len(marks)


def _mean(marks: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(marks, axis=0) / np.sum(~np.isnan(marks), axis=0)
    return mean.round(9)


def kendall_tau(x: Floats, y: Floats) -> float | None:
    known = ~(np.isnan(x) | np.isnan(y))
    if known.sum() < 2:
        return None
    tau = float(stats.kendalltau(x[known], y[known]).statistic)
    return None if np.isnan(tau) else tau


def _agreement(
    scale: Scale, rater: str | None, totals: Floats, marks: Floats, cluster: Indices
) -> Agreement:
    rated = ~np.isnan(marks)
    totals, marks = totals[rated], marks[rated]
    tau = kendall_tau(totals, marks)
    low, high = (None, None) if tau is None else _interval(totals, marks, cluster[rated])
    return Agreement(scale=scale, rater=rater, pairs=len(marks), tau=tau, low=low, high=high)


def _interval(x: Floats, y: Floats, cluster: Indices) -> tuple[float | None, float | None]:
    """A percentile bootstrap over the clusters."""
    distinct, member = np.unique(cluster, return_inverse=True)
    if len(distinct) < _FEWEST_CLUSTERS:
        return None, None
    rng, size = np.random.default_rng(SEED), len(distinct)
    taus = []
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.integers(size, size=size), minlength=size)[member]
        if (tau := kendall_tau(x.repeat(times), y.repeat(times))) is not None:
            taus.append(tau)
    low, high = np.quantile(taus, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
