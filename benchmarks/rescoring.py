"""`cxreval rescore` at two sizes: the cores that it uses, its memory, and how its time grows."""

import argparse
import json
import os
import random
import tempfile
from pathlib import Path

from benchmarks.workload import HEADING, RUN, build, configure, cxreval, measure, report, show


def rescore(count):
    """Gives the trial of `rescore`, having shown those of the commands around it too."""
    rng = random.Random(2)
    with tempfile.TemporaryDirectory() as folder:
        build(folder, count, picture_bytes=0)
        with Path(folder, "answers.jsonl").open("w", encoding="utf-8") as file:
            for number in range(count):
                print(json.dumps({"id": f"c{number}", "text": report(rng)}), file=file)
        configure(folder, provider="recorded", path="answers.jsonl")
        show("`cxreval run`, recorded answers", count, [measure(RUN, folder)])
        trial = measure(cxreval("rescore", "m", "--rubric", "classic", "--json"), folder)
        row = json.loads(trial.output)
        assert (row["scored"], row["rubric"]) == (count, "classic"), row
        show("`cxreval rescore`", count, [trial])
        return trial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs=2, default=[10_000, 100_000])
    few, many = parser.parse_args().pairs
    print(HEADING)
    small, large = rescore(few), rescore(many)
    print(
        f"\n{many / few:g}× the pairs took {large.seconds / small.seconds:.1f}× the time, "
        f"and kept {large.cpu_seconds / large.seconds:.1f} of {os.process_cpu_count()} cores busy."
    )


if __name__ == "__main__":
    main()
