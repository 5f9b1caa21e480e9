"""Every page of the dashboard over HTTP, and `cxreval compare`, on a large workspace.

python -m benchmarks.pages [--cases 100000] [--workspace FOLDER]

One server is started, and its pages are fetched in order. "First" is a page's first request, and
"again" the median of five more. The run exits 1 if a figure misses its target.
"""

import argparse
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import httpx

from benchmarks.large_workspace import build
from benchmarks.workload import cxreval
from cxreval.store import digests
from cxreval.workspace import Workspace

PAGE_TARGET_MS = 300
COMPARE_TARGET_S = 3
AGAIN = 5


def addresses(folder):
    with Workspace(folder) as workspace:
        case = workspace.analysis.cases("hasty", offset=500, limit=1).rows[0].case
    return {
        "comparison matrix": "/compare",
        "runs": "/runs",
        "a run's gate": "/run?run=hasty",
        "a run's gate, against another": "/run?run=hasty&against=careful",
        "heat map by disease": "/weaknesses",
        "heat map by tag": "/weaknesses?facet=tag",
        "trends": "/trends",
        "every case, worst first": "/cases?run=hasty",
        "cases of a slice": "/cases?run=hasty&facet=category&value=effusion&verdict=missed",
        "cases of a figure": "/cases?run=hasty&metric=sensitivity&faults=true&offset=5000",
        "broken cases": "/cases?run=hasty&against=careful&shift=broken",
        "search by id": f"/cases?run=hasty&search={case[-4:]}",
        "one case, three answers": f"/case?run=hasty&case={case}",
        "review queue": "/review",
        "review of one answer": f"/review/answer?run=hasty&case={case}",
        "draft gold": "/review/drafts",
        "rule changes": "/review/rules",
        "regression sets": "/review/tests",
        "prompt suggestions": "/review/prompts",
        "new run": "/runs/new",
        "score a report": "/score",
    }


def seconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


@contextmanager
def fresh_server(environment):
    token = secrets.token_urlsafe()
    with subprocess.Popen(
        cxreval("serve", "--port", "0"),
        env=environment | {"CXREVAL_TOKEN": token},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = server.stderr.readline().split()[-1].partition("/login")[0]
            headers = {"Authorization": f"Bearer {token}", "Accept": "text/html"}
            with httpx.Client(
                base_url=address, headers=headers, timeout=120, trust_env=False
            ) as client:
                client.get("/login").raise_for_status()
                yield client
        finally:
            server.terminate()


def time_pages(folder, environment):
    """Gives the slowest time of all."""
    print(f"| page (target: {PAGE_TARGET_MS} ms) | first, ms | again, ms |\n|---|---:|---:|")
    slowest = 0
    with fresh_server(environment) as client:

        def fetch(address):
            client.get(address).raise_for_status()

        for name, address in addresses(folder).items():
            first, *later = (1000 * seconds(fetch, address) for _ in range(1 + AGAIN))
            print(f"| {name} | {first:.0f} | {statistics.median(later):.0f} |", flush=True)
            slowest = max(slowest, first, statistics.median(later))
    return slowest


def time_compare(folder, runs, environment):
    def compare():
        subprocess.run(cxreval("compare", *runs), env=environment, capture_output=True, check=True)

    median = statistics.median(seconds(compare) for _ in range(3))
    print(f"\n| command, start-up included (target: {COMPARE_TARGET_S} s) | s |\n|---|---:|")
    print(f"| `cxreval compare`, three runs | {median:.2f} |")
    with Workspace(folder) as workspace:
        with workspace.home.database.write() as connection:
            digests.clear(connection)
        print(f"| the same, once, after an erasure (no target) | {seconds(compare):.2f} |")
        for run in runs:
            workspace.analysis.prepare(run)
    return median


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--workspace", help="Keep the built workspace here, or reuse it.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.workspace or scratch
        runs = build(folder, arguments.cases)
        environment = os.environ | {"CXREVAL_WORKSPACE": folder}
        print(f"{arguments.cases:,} cases, {len(runs)} models\n")
        page_ms = time_pages(folder, environment)
        compare_s = time_compare(folder, runs, environment)
    sys.exit(page_ms > PAGE_TARGET_MS or compare_s > COMPARE_TARGET_S)


if __name__ == "__main__":
    main()
