"""`cxreval compare` and the calls behind the pages on a large workspace; the intervals' coverage.

python -m benchmarks.analysis [--cases 100000] [--workspace FOLDER]
python -m benchmarks.analysis --coverage
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
from scipy import stats

from benchmarks.large_workspace import build
from cxreval.analysis.records import CaseFilter, Facet, Metric, Shift
from cxreval.analysis.statistics import RESAMPLES, Sums, mean_interval
from cxreval.domain.scores import VerdictKind
from cxreval.store import digests
from cxreval.workspace import Workspace
from tests.support.simulation import simulate


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def time_calls(folder, runs):
    a, b, _ = runs
    with Workspace(folder) as workspace:
        case = workspace.analysis.cases(b, offset=500, limit=1).rows[0].case
    missed = CaseFilter(facet=Facet.CATEGORY, value="effusion", verdict=VerdictKind.MISSED)
    calls = {
        "run summaries": lambda analysis: analysis.summaries(),
        "comparison": lambda analysis: analysis.compare(runs),
        "trends": lambda analysis: analysis.trends(),
        "weaknesses": lambda analysis: analysis.weaknesses(b),
        "heat map": lambda analysis: analysis.heat_map(runs, Facet.CATEGORY),
        "gate against a run": lambda analysis: analysis.gate(b, a),
        "cases of a slice": lambda analysis: analysis.cases(b, missed, beside=runs),
        "broken cases": lambda analysis: analysis.cases(
            b, CaseFilter(against=a, shift=Shift.BROKEN)
        ),
        "cases of a figure": lambda analysis: analysis.cases(
            b, CaseFilter(metric=Metric.SENSITIVITY, faults=True), offset=5_000
        ),
        "next and previous": lambda analysis: analysis.neighbours(b, case),
        "one case": lambda analysis: analysis.case(case, runs),
    }
    print("| call behind a page (target: 300 ms) | first, ms | again, ms |\n|---|---:|---:|")
    for name, call in calls.items():
        with Workspace(folder) as workspace:
            workspace.runs.list()
            times = [seconds(lambda: call(workspace.analysis)) for _ in range(4)]  # noqa: B023
        print(f"| {name} | {1000 * times[0]:.0f} | {1000 * statistics.median(times[1:]):.0f} |")


def time_command(folder, runs):
    def compare():
        subprocess.run(
            [sys.executable, "-m", "cxreval", "compare", *runs],
            env=os.environ | {"CXREVAL_WORKSPACE": str(folder)},
            capture_output=True,
            check=True,
        )

    print("\n| `cxreval compare`, three runs, start-up included (target: 3 s) | s |\n|---|---:|")
    print(f"| after the runs | {statistics.median(seconds(compare) for _ in range(3)):.2f} |")
    with Workspace(folder) as workspace:
        with workspace.home.database.write() as connection:
            digests.clear(connection)
        print(f"| with every digest deleted | {seconds(compare):.2f} |")
        for run in runs:
            workspace.analysis.prepare(run)


def time_peer(patients):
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
        print(f"| {name} | {1000 * seconds(job):,.0f} | {low:.4f} to {high:.4f} |")


def coverage(trials=4_000):
    results = {patients: simulate(patients, trials) for patients in (10, 30, 100, 500, 5_000)}
    columns = list(results[10])
    print(f"| patients | {' | '.join(columns)} |\n|{'---:|' * (len(columns) + 1)}")
    for patients, shares in results.items():
        print(f"| {patients:,} | {' | '.join(f'{share:.1%}' for share in shares.values())} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--workspace", help="Keep the built workspace here, or reuse it.")
    parser.add_argument("--coverage", action="store_true")
    arguments = parser.parse_args()
    if arguments.coverage:
        coverage()
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.workspace or scratch
        runs = build(folder, arguments.cases)
        time_calls(folder, runs)
        time_command(folder, runs)
    time_peer(arguments.cases)


if __name__ == "__main__":
    main()
