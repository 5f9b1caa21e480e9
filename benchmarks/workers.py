"""Queued runs: four workers against one, a shared rate limit, recovery, and the cost of a case."""

import argparse
import json
import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cluster import Cluster, enter_hub, wait_until
from benchmarks.workload import RUN, build, configure, measure

CONCURRENCY = 8


def queued_run(cluster, cases, *, workers, latency, concurrency=CONCURRENCY, **settings):
    """The seconds of the whole command, once every case has one reply and one score."""
    server = cluster.server
    model = {"provider": "openai", "model": "mock", "base_url": server.url}
    configure(cluster.folder, **model, concurrency=concurrency, **settings)
    cluster.scale(workers)
    server.latency, server.arrivals = latency, []
    trial = measure([*RUN, "--queue", "--limit", str(cases)], cluster.folder)
    row = json.loads(trial.output)
    assert (row["outcomes"], row["scored"]) == ({"ok": cases}, cases), row
    return trial.seconds


def speed_up(cluster, options):
    """One worker and four, each with the same share of cases, and a model that takes a second."""
    rates = []
    print("| workers | cases | whole command, s | cases/s |\n|--:|--:|--:|--:|")
    for workers in (1, 4):
        cases = workers * options.share
        seconds = queued_run(cluster, cases, workers=workers, latency=1)
        assert len(cluster.server.arrivals) == cases
        rates.append(cases / seconds)
        print(f"| {workers} | {cases:,} | {seconds:.1f} | {rates[-1]:.1f} |", flush=True)
    print(f"\nFour workers give {rates[1] / rates[0]:.2f}× the throughput of one.")


def rate_limit(cluster, options):
    """Four workers that could make 32 calls a second, held to 10. Counted at the server."""
    cases = 10 * options.limit_seconds
    queued_run(cluster, cases, workers=4, latency=1, requests_per_minute=600)
    arrivals = cluster.server.arrivals
    print("| window, s | calls allowed | most seen |\n|--:|--:|--:|")
    for window in (1, 10, 60):
        if window < options.limit_seconds:
            most = max(bisect_left(arrivals, at + window) - n for n, at in enumerate(arrivals))
            print(f"| {window} | {10 * window} | {most} |")


def recovery(cluster, options):
    """One of four workers is killed at a quarter of the cases, and PostgreSQL crashes at half."""
    cases, server = options.recovery_cases, cluster.server
    orphans = (
        "SELECT count(*) FROM procrastinate_jobs j JOIN procrastinate_workers w ON w.id = worker_id"
        " WHERE status = 'doing' AND last_heartbeat <= '{}'"
    )
    server.arrivals = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(queued_run, cluster, cases, workers=4, latency=0.25)
        wait_until(lambda: len(server.arrivals) > cases / 4)
        cluster.workers.pop().kill()
        killed, orphans = time.monotonic(), orphans.format(cluster.query("SELECT now()"))
        wait_until(lambda: len(server.arrivals) > cases / 2)
        cluster.postgres.stop("immediate")
        time.sleep(2)
        cluster.postgres.start()
        wait_until(lambda: not cluster.query(orphans))
        reclaimed = time.monotonic() - killed
        running.result()
    print(
        f"{cases:,} cases have one result each. {len(server.arrivals) - cases} calls were repaid, "
        f"of at most {CONCURRENCY} in flight. The jobs were reclaimed {reclaimed:.0f} s after the "
        "kill."
    )


def cost(cluster, options):
    """A model that answers at once, so that only the queue and the database hold the run up."""
    cases, size = options.cost_cases, "SELECT pg_database_size(current_database())"
    connections = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'cxreval'"
    print(
        "| workers | cases | cases/s | workers' CPU, ms a case | PostgreSQL's | KB a case "
        "| connections | MB a worker |\n|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    for workers in options.cost_workers:
        cluster.scale(workers)
        before = (*cluster.cpu_seconds(), cluster.query(size))
        seconds = queued_run(cluster, cases, workers=workers, latency=0, concurrency=32)
        after = (*cluster.cpu_seconds(), cluster.query(size))
        ours, theirs, stored = ((b - a) / cases for a, b in zip(before, after, strict=True))
        memory = max(worker.memory_info().rss for worker in cluster.workers)
        print(
            f"| {workers} | {cases:,} | {cases / seconds:.0f} | {ours * 1e3:.1f} "
            f"| {theirs * 1e3:.1f} | {stored / 1e3:.1f} | {cluster.query(connections)} "
            f"| {memory / 1e6:.0f} |",
            flush=True,
        )


PARTS = {"speed-up": speed_up, "rate-limit": rate_limit, "cost": cost, "recovery": recovery}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS)[:3])
    parser.add_argument(
        "--isolated", action="store_true", help="a network namespace a worker, and pictures on S3"
    )
    parser.add_argument("--share", type=int, default=240, help="cases a worker, in the speed-up")
    parser.add_argument("--limit-seconds", type=int, default=15)
    parser.add_argument("--recovery-cases", type=int, default=2000)
    parser.add_argument("--cost-cases", type=int, default=2000)
    parser.add_argument("--cost-workers", type=int, nargs="+", default=[4, 1])
    parser.add_argument("--picture-bytes", type=int, default=400_000)
    options = parser.parse_args()
    if options.isolated:
        enter_hub(__spec__.name)
    needed = {
        "speed-up": 4 * options.share,
        "rate-limit": 10 * options.limit_seconds,
        "cost": options.cost_cases,
        "recovery": options.recovery_cases,
    }
    with Cluster() as cluster:
        cluster.start(isolated=options.isolated)
        build(cluster.folder, max(map(needed.get, options.only)), options.picture_bytes)
        for name, part in PARTS.items():
            if name in options.only:
                print(f"\n{part.__doc__}\n", flush=True)
                part(cluster, options)


if __name__ == "__main__":
    main()
