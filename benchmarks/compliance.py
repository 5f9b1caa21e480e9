"""The time that checking a report takes, beside scoring it and beside two identifier detectors.

python benchmarks/compliance.py [--reports FOLDER] [--peers PYTHON]

PYTHON is an interpreter that has presidio-analyzer and scrubadub.
"""

import argparse
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

from cxreval.compliance import OwnIdentifiers, Scrubber, default_checker, identifier_hashes
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.keys import WorkspaceKey
from cxreval.lexicon import load_lexicon
from cxreval.scoring import Scorer, load_rubric

REPORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "reports"
KEY = WorkspaceKey(bytes(32))
PATIENT = [
    Identifier(IdentifierKind.NAME, "MENG^FANXING=孟^繁星"),
    Identifier(IdentifierKind.NUMBER, "ZY20417733"),
    Identifier(IdentifierKind.NUMBER, "DX2301150042"),
    Identifier(IdentifierKind.DATE, "19650312"),
]
# Presidio gets a blank spaCy pipeline. It then finds no names, and runs as fast as it can.
PEERS = """
import json, sys, time
import scrubadub, spacy
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine
engine = SpacyNlpEngine()
engine.nlp = {"en": spacy.blank("en")}
analyzer, scrubber = AnalyzerEngine(nlp_engine=engine), scrubadub.Scrubber()
jobs = {"Presidio, patterns only": lambda t: analyzer.analyze(t, "en"), "scrubadub": scrubber.clean}
texts = json.load(sys.stdin)
def best(job):
    times = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            job(text)
        times.append((time.process_time() - start) / len(texts) * 1e6)
    return min(times)
print(json.dumps({name: best(job) for name, job in jobs.items()}))
"""


def microseconds(job, items, rounds=5):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for item in items:
            job(item)
        times.append((time.process_time() - start) / len(items) * 1e6)
    return min(times)


def read(path, language):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return list(dict.fromkeys(row["text"] for row in rows if row["lang"] == language))


def measure(texts):
    checker, hashes = default_checker(), identifier_hashes(KEY, PATIENT)
    pairs = list(itertools.pairwise(texts))

    def check_in_a_run(text):
        checker.check(text, own=OwnIdentifiers.from_hashes(KEY, hashes))

    def score_all(_):
        # A new scorer, so that no round finds the readings of the round before.
        scorer = Scorer(rubric, lexicon)
        for reference, answer in pairs[::2]:
            scorer.score(reference, answer)

    rubric, lexicon = load_rubric("clinical"), load_lexicon()
    return {
        "characters in a report": sum(map(len, texts)) / len(texts),
        "check": microseconds(checker.check, texts),
        "check, with the patient's hashes": microseconds(check_in_a_run, texts),
        "scrub": microseconds(Scrubber(PATIENT).scrub, texts),
        "score": microseconds(score_all, [None]) / len(pairs[::2]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=Path, default=REPORTS)
    parser.add_argument("--peers")
    options = parser.parse_args()
    english = read(options.reports / "openi.jsonl", "en")[:500]
    chinese = read(options.reports / "written.jsonl", "zh")
    columns = [measure(english), measure(chinese)]
    print("| CPU µs a report | English | Chinese |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:,.0f} | {columns[1][name]:,.0f} |")
    if options.peers:
        command = [options.peers, "-c", PEERS]
        output = subprocess.check_output(command, input=json.dumps(english).encode())
        for name, value in json.loads(output).items():
            print(f"| {name} | {value:,.0f} | |")

    print("\n| characters | CPU µs for 1,000 characters |\n|--:|--:|")
    mixed = "\n".join(text for pair in zip(english, chinese, strict=False) for text in pair)
    for size in (1_000, 10_000, 100_000, 1_000_000):
        text = (mixed * (size // len(mixed) + 1))[:size]
        print(f"| {size:,} | {microseconds(default_checker().check, [text], 2) / size * 1e3:.0f} |")

    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", "import cxreval; cxreval.check('No effusion.')"], check=True
    )
    print(f"\nFrom starting Python to the first result: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
