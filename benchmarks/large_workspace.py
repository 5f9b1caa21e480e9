"""A workspace of generated cases and three simulated models, made by the real pipeline.

python -m benchmarks.large_workspace FOLDER [--cases 100000]

A folder that is already built is left as it is, so several benchmarks can share one.
"""

import argparse
import json
import random
from pathlib import Path

import sqlalchemy as sa

from cxreval.store.tables.scores import scores, scorings
from cxreval.workspace import Workspace

DATASET = "large"
# For each model: its chance to miss a finding, to swap its side, to invent one; seconds; price.
MODELS = {
    "careful": (0.05, 0.01, 0.02, 4.0, 0.012),
    "hasty": (0.25, 0.10, 0.05, 0.8, 0.001),
    "eager": (0.08, 0.03, 0.30, 2.0, 0.004),
}
FINDINGS = {
    "Small {side} pleural effusion.": 8,
    "Large {side} pneumothorax.": 3,
    "Patchy opacity in the {side} lower lobe.": 8,
    "A 9 mm nodule in the {side} upper lobe.": 4,
    "A 4 cm mass in the {side} upper lobe.": 2,
    "{side} basilar atelectasis.": 6,
    "Acute {side} rib fracture.": 2,
    "Calcified granuloma in the {side} lung.": 4,
    "Mild cardiomegaly.": 8,
    "Moderate pulmonary edema.": 3,
    "Free air under the diaphragm.": 1,
    "Emphysema.": 3,
}
NORMAL = "No acute cardiopulmonary abnormality."
OTHER_SIDE = {"left": "right", "right": "left"}


def draw(rng, count):
    sentences = dict.fromkeys(rng.choices(list(FINDINGS), list(FINDINGS.values()), k=count))
    return [(sentence, rng.choice(list(OTHER_SIDE))) for sentence in sentences]


def text(findings):
    return " ".join(line.format(side=side).capitalize() for line, side in findings) or NORMAL


def answer(rng, findings, miss, swap, invent):
    kept = [
        (sentence, OTHER_SIDE[side] if rng.random() < swap else side)
        for sentence, side in findings
        if rng.random() >= miss
    ]
    return text(kept + draw(rng, int(rng.random() < invent)))


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_inputs(folder, cases):
    rng = random.Random(7)
    truths = [draw(rng, rng.choice([0, 0, 0, 1, 2, 3, 4])) for _ in range(cases)]
    rows = (
        {
            "id": f"case-{number:06}",
            "patient": f"p{rng.randrange(2 * cases)}",
            "reference": text(truth),
            "age": rng.randint(1, 89),
            "sex": rng.choice("FM"),
            "view": rng.choice(["PA", "PA", "AP"]),
            "tags": {"site": rng.choice("ABCDE"), "scanner": f"DR-{rng.randrange(12)}"},
        }
        for number, truth in enumerate(truths)
    )
    write_lines(folder / "cases.jsonl", rows)
    for model, (miss, swap, invent, *_) in MODELS.items():
        answers = (
            {"id": f"case-{number:06}", "text": answer(rng, truth, miss, swap, invent)}
            for number, truth in enumerate(truths)
        )
        write_lines(folder / f"{model}.jsonl", answers)
    tables = (
        f'[models.{model}]\nprovider = "recorded"\npath = "{model}.jsonl"\nsimulated = true\n'
        for model in MODELS
    )
    (folder / "cxreval.toml").write_text("\n".join(tables), encoding="utf-8")


def add_latency_and_cost(workspace, run):
    """Recorded answers have neither, and the pages that show them need timing too."""
    seconds, price = MODELS[run.model][3:]
    factor = 0.5 + (scores.c.position * 7919 % 1000) / 1000.0
    values = {"latency_s": seconds * factor, "cost": price * factor, "currency": "USD"}
    with workspace.home.database.write() as connection:
        connection.execute(
            sa.update(scores).where(scores.c.scoring_id == run.scoring_id).values(values)
        )
        mine = sa.update(scorings).where(scorings.c.id == run.scoring_id)
        connection.execute(mine.values(revision=scorings.c.revision + 1))


def build(folder, cases=100_000):
    """Gives the names of the three runs, each scored and prepared as after `cxreval run`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    built = folder / f"built-{cases}"
    with Workspace(folder) as workspace:
        if not built.exists():
            write_inputs(folder, cases)
            workspace.datasets.import_(folder / "cases.jsonl", DATASET)
            for model in MODELS:
                add_latency_and_cost(workspace, workspace.runs.run(DATASET, model).run)
                workspace.analysis.prepare(model)
            built.touch()
        return [workspace.runs.get(model).name for model in MODELS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--cases", type=int, default=100_000)
    arguments = parser.parse_args()
    print(*build(arguments.folder, arguments.cases), sep="\n")
