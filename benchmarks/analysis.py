"""A bootstrap interval beside SciPy's; or with --coverage, how often intervals and tests are right.

python -m benchmarks.analysis [--coverage]
"""

import argparse
import timeit

import numpy as np
from scipy import stats

from cxreval.analysis.statistics import RESAMPLES, Sums, mean_interval
from tests.support.simulation import simulate


def time_peer(patients=100_000):
    scores = np.random.default_rng(0).beta(4, 1, patients)
    timed = {
        "cxreval": lambda: mean_interval(Sums(scores, np.ones(patients))),
        "scipy.stats.bootstrap, percentile": lambda: (
            stats.bootstrap(
                (scores,), np.mean, n_resamples=RESAMPLES, batch=50, method="percentile"
            ).confidence_interval
        ),
    }
    print(f"\n| one interval, {patients:,} patients | ms | interval |\n|---|---:|---|")
    for name, job in timed.items():
        low, high = job()
        print(f"| {name} | {1000 * timeit.timeit(job, number=1):,.0f} | {low:.4f} to {high:.4f} |")


def coverage(trials=4_000):
    results = {patients: simulate(patients, trials) for patients in (10, 30, 100, 500, 5_000)}
    columns = list(results[10])
    print(f"| patients | {' | '.join(columns)} |\n|{'---:|' * (len(columns) + 1)}")
    for patients, shares in results.items():
        print(f"| {patients:,} | {' | '.join(f'{share:.1%}' for share in shares.values())} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coverage", action="store_true")
    (coverage if parser.parse_args().coverage else time_peer)()
