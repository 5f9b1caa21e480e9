"""The time that checking a report takes, beside scoring it and beside two identifier detectors.

python -m benchmarks.compliance [--reports FOLDER]
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import scrubadub
import spacy
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine

import cxreval
from cxreval.compliance import OwnIdentifiers, Scrubber, default_checker, identifier_hashes
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.keys import WorkspaceKey

REPORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "reports"
KEY = WorkspaceKey(bytes(32))
PATIENT = [
    Identifier(IdentifierKind.NAME, "MENG^FANXING=孟^繁星"),
    Identifier(IdentifierKind.NUMBER, "ZY20417733"),
    Identifier(IdentifierKind.NUMBER, "DX2301150042"),
    Identifier(IdentifierKind.DATE, "19650312"),
]
WARM_UP = 20


def read(path, language):
    rows = map(json.loads, path.read_bytes().splitlines())
    texts = (row["text"] for row in rows if row["lang"] == language)
    # As a reference, a report in JSON would be taken for gold.
    return list(dict.fromkeys(text for text in texts if not text.startswith(("{", "`"))))


def own_jobs():
    checker, hashes = default_checker(), identifier_hashes(KEY, PATIENT)
    return {
        "cxreval.check": cxreval.check,
        "check, with the patient's hashes": lambda text: checker.check(
            text, OwnIdentifiers.from_hashes(KEY, hashes)
        ),
        "scrub identifiers": Scrubber().scrub,
        "scrub, knowing the patient's identifiers": Scrubber(PATIENT).scrub,
        "cxreval.score, the report against itself": lambda text: cxreval.score(text, text),
    }


def peer_jobs():
    # With a blank pipeline Presidio finds no names, and runs as fast as it can.
    engine = SpacyNlpEngine()
    engine.nlp = {"en": spacy.blank("en")}
    analyzer = AnalyzerEngine(nlp_engine=engine)
    return {
        "Presidio, patterns only": lambda text: analyzer.analyze(text, "en"),
        "scrubadub": scrubadub.Scrubber().clean,
    }


def microseconds(jobs, texts):
    """Each job meets each text once. They take turns, so that a change in load meets them all."""
    spent = dict.fromkeys(jobs, 0.0)
    for job, text in itertools.product(jobs.values(), texts[:WARM_UP]):
        job(text)
    for chunk in itertools.batched(texts[WARM_UP:], 20, strict=False):
        for name, job in jobs.items():
            start = time.process_time()
            for text in chunk:
                job(text)
            spent[name] += time.process_time() - start
    return {name: total / len(texts[WARM_UP:]) * 1e6 for name, total in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=Path, default=REPORTS)
    folder = parser.parse_args().reports
    english, chinese = read(folder / "openi.jsonl", "en"), read(folder / "written.jsonl", "zh")
    in_english = microseconds(own_jobs() | peer_jobs(), english)
    in_chinese = microseconds(own_jobs(), chinese)
    print("| CPU µs a report | English | Chinese |\n|---|--:|--:|")
    for name, value in in_english.items():
        other = f"{in_chinese[name]:,.0f}" if name in in_chinese else ""
        print(f"| {name} | {value:,.0f} | {other} |")

    print("\n| characters checked | CPU µs for 1,000 characters |\n|--:|--:|")
    mixed = "\n".join(text for pair in zip(english, chinese, strict=False) for text in pair)[
        :10_000
    ]
    for copies in (1, 10, 100):
        text = mixed * copies
        start = time.process_time()
        cxreval.check(text)
        print(f"| {len(text):,} | {(time.process_time() - start) / len(text) * 1e9:,.0f} |")


if __name__ == "__main__":
    main()
