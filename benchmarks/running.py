"""A whole `cxreval run`, on distinct 400 KB pictures, against peers that call the same server."""

import argparse
import json
import sys
import tempfile
from importlib.util import find_spec

from benchmarks import calling_peers
from benchmarks.quick_server import QuickServer
from benchmarks.workload import HEADING, RUN, build, configure, measure, show


def whole_run(folder, count):
    trial = measure(RUN, folder)
    row = json.loads(trial.output)
    assert row["outcomes"]["ok"] == row["calls"] == row["scored"] == count, row
    return trial


def compare(folder, url, options):
    def peer(python, name):
        # Isolated, so that no module beside the script stands in for a library's.
        return measure([python, "-P", calling_peers.__file__, name, url], folder)

    count = options.cases
    rounds = [
        (whole_run(folder, count), peer(sys.executable, "sdk")) for _ in range(options.rounds)
    ]
    ours, theirs = zip(*rounds, strict=True)
    speed = show("`cxreval run`, whole command", count, ours)
    peers = {
        "OpenAI SDK on 128 threads, whole script": theirs,
        "OpenAI SDK, its loop alone": [t._replace(seconds=float(t.output)) for t in theirs],
    }
    if options.inspect_python:
        peers["Inspect AI, whole script"] = [peer(options.inspect_python, "inspect")]
    return {name: speed / show(name, count, trials) for name, trials in peers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--large", type=int, default=10_000, help="cases, for cxreval alone")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--latency", type=float, default=0.05, help="the server's, in seconds")
    parser.add_argument(
        "--inspect-python",
        default=find_spec("inspect_ai") and sys.executable,
        help="a Python that has inspect-ai and openai; by default this one, if it does",
    )
    options = parser.parse_args()
    print(HEADING)
    with QuickServer(options.latency) as server:
        model = {"provider": "openai", "model": "mock", "base_url": server.url}

        def workspace(count):
            folder = tempfile.TemporaryDirectory()
            build(folder.name, count)
            configure(folder.name, **model, concurrency=calling_peers.CONCURRENCY)
            return folder

        with workspace(options.cases) as folder:
            ratios = compare(folder, server.url, options)
        if options.large:
            with workspace(options.large) as folder:
                trial = whole_run(folder, options.large)
            show("`cxreval run`, whole command", options.large, [trial])
    print()
    for name, ratio in ratios.items():
        print(f"{ratio:.1f}× {name}")


if __name__ == "__main__":
    main()
