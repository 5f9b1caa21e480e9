"""Scoring from Python, the command line and REST, beside ROUGE-L and medspaCy.

python -m benchmarks.scoring [--pairs 100000]
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cxreval
from benchmarks.pages import fresh_server
from benchmarks.workload import HEADING, measure, show
from benchmarks.workload import cxreval as command
from cxreval.lexicon import load_lexicon

ROOT = Path(__file__).resolve().parents[1]
OPEN_I = ROOT.parent / "shared" / "data" / "reports" / "openi.jsonl"
COMMAND = str(Path(sys.executable).with_name("cxreval"))
CHUNK = 50


def reports(paths, language):
    rows = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    texts = (row["text"] for row in rows if row["lang"] == language)
    return list(dict.fromkeys(text for text in texts if not text.startswith(("{", "`"))))


def peers():
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule
    from rouge_score.rouge_scorer import RougeScorer

    logger.remove()  # Its sentence splitter would log every token.
    pipeline = medspacy.load()
    names = (concept.name for concept in load_lexicon().concepts.values())
    pipeline.get_pipe("medspacy_target_matcher").add([TargetRule(n, "FINDING") for n in names])
    return RougeScorer(["rougeL"], use_stemmer=True).score, lambda a, b: (pipeline(a), pipeline(b))


def pairs_a_second(jobs):
    """The jobs take turns, a few pairs at a time, so that a change in load meets them all."""
    spent, done = dict.fromkeys(jobs, 0.0), dict.fromkeys(jobs, 0)
    chunks = {
        name: itertools.batched(pairs, CHUNK, strict=False) for name, (_, pairs) in jobs.items()
    }
    for turn in itertools.zip_longest(*chunks.values(), fillvalue=()):
        for (name, (job, _)), pairs in zip(jobs.items(), turn, strict=True):
            start = time.process_time()
            for pair in pairs:
                job(*pair)
            spent[name] += time.process_time() - start
            done[name] += len(pairs)
    return {name: done[name] / spent[name] for name in jobs}


def one_core(english, chinese):
    rouge, medspacy = peers()
    english_pairs, chinese_pairs = (list(itertools.pairwise(t)) for t in (english, chinese))
    grouped = [(english[n // 8 * 8], english[n - 9]) for n in range(len(english))]
    jobs = {
        "cxreval.score, Open-i": (cxreval.score, english_pairs),
        "cxreval.score, Chinese": (cxreval.score, chinese_pairs),
        "cxreval.score, eight answers a reference": (cxreval.score, grouped),
        "rouge-score, ROUGE-L with stemming": (rouge, english_pairs),
        "medspaCy, reading both reports": (medspacy, english_pairs[:200]),
    }
    rounds = [pairs_a_second(jobs) for _ in range(5)]
    for name in jobs:
        print(f"{name:40}{statistics.median(rates[name] for rates in rounds):8,.0f} pairs/s")


def stream(texts, count, folder):
    """Each pair is distinct."""
    source = folder / "pairs.jsonl"
    with source.open("w", encoding="utf-8") as file:
        for number in range(count):
            turn, at = divmod(number, len(texts))
            row = {"id": number, "reference": texts[at], "candidate": texts[at - turn - 1]}
            print(json.dumps(row), file=file)
    trial = measure(command("score", "--input", source, "--json"), folder)
    assert trial.output.count(b"\n") == count
    show("`cxreval score --input`", count, [trial])


def start_up(arguments, folder):
    times = []
    for _ in range(11):
        start = time.perf_counter()
        subprocess.run([COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL, cwd=folder)
        times.append(time.perf_counter() - start)
    print(f"{'cxreval ' + arguments[0]:40}{statistics.median(times):8.2f} s")


def over_rest(texts, folder):
    pairs = [{"reference": a, "candidate": b} for a, b in itertools.pairwise(texts[:1001])]
    requests = {
        "REST, a pair a request": [("/api/score", pair) for pair in pairs],
        "REST, 500 pairs a request": [
            ("/api/score/batch", {"rows": rows})
            for rows in itertools.batched(pairs, 500, strict=True)
        ],
    }
    with fresh_server(os.environ | {"CXREVAL_WORKSPACE": folder}) as client:
        client.post("/api/score", json=pairs[0])
        for name, posts in requests.items():
            start = time.perf_counter()
            for address, body in posts:
                client.post(address, json=body).raise_for_status()
            print(f"{name:40}{len(pairs) / (time.perf_counter() - start):8,.0f} pairs/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100_000)
    count = parser.parse_args().pairs
    english = reports([OPEN_I], "en")
    chinese = reports(sorted((ROOT / "evaluation" / "reports").glob("reports-*.jsonl")), "zh")
    one_core(english, chinese)
    with tempfile.TemporaryDirectory() as folder:
        over_rest(english, folder)
        start_up(["--help"], folder)
        start_up(["score", english[0], english[1]], folder)
        print(HEADING)
        for size in (count // 10, count):
            stream(english, size, Path(folder))


if __name__ == "__main__":
    main()
