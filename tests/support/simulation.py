"""Test sets with a known truth, for counting how often intervals and tests are right."""

import numpy as np

from cxreval.analysis.statistics import (
    Sums,
    difference_interval,
    mean_interval,
    paired_p,
    rate_interval,
)

_EASE = (4.0, 1.0)
TRUTH = _EASE[0] / sum(_EASE)


def _patients(rng, count):
    """One to four observations each, which share the patient's own difficulty."""
    return rng.integers(1, 5, count), rng.beta(*_EASE, count)


def _scores(rng, sizes, ease):
    owner = np.repeat(np.arange(len(sizes)), sizes)
    totals = rng.binomial(4, ease[owner]) / 4
    return Sums(np.bincount(owner, totals), sizes.astype(float))


def _hits(rng, sizes, ease):
    return Sums(rng.binomial(sizes, ease).astype(float), sizes.astype(float))


def trial(rng, patients):
    """Whether each interval covered the truth, and whether each test raised a false alarm."""
    sizes, ease = _patients(rng, patients)
    scores, twin_scores = _scores(rng, sizes, ease), _scores(rng, sizes, ease)
    hits, twin_hits = _hits(rng, sizes, ease), _hits(rng, sizes, ease)
    worse = _scores(rng, sizes, 0.9 * ease)

    def covers(bounds, truth):
        return bounds[0] <= truth <= bounds[1]

    return {
        "mean covered": covers(mean_interval(scores), TRUTH),
        "rate covered": covers(rate_interval(hits), TRUTH),
        "difference covered": covers(difference_interval(scores, worse), 0.1 * TRUTH),
        "false alarm, means": paired_p(scores, twin_scores) < 0.05,
        "false alarm, rates": paired_p(hits, twin_hits) < 0.05,
    }


def simulate(patients, trials, seed=0):
    rng = np.random.default_rng(seed)
    results = [trial(rng, patients) for _ in range(trials)]
    return {name: float(np.mean([result[name] for result in results])) for name in results[0]}
