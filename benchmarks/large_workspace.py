"""A workspace of generated cases and three simulated models.

python -m benchmarks.large_workspace FOLDER [--cases 100000] [--distinct 2000]

The distinct cases go through the real pipeline. Their rows are then copied, as other cases of other
patients, until the tables have their full size. A folder that is already built is left as it is.
"""

import argparse
import json
import random
from pathlib import Path

import sqlalchemy as sa

from cxreval.store import digests
from cxreval.store.tables.datasets import case_contents, dataset_cases, dataset_tags, datasets
from cxreval.store.tables.runs import attempts, items, replies
from cxreval.store.tables.scores import flags, score_details, scores, scorings, verdicts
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
DISTINCT = 2_000
COPIED = (case_contents, dataset_cases, dataset_tags, replies, items, attempts)
COPIED += (scores, score_details, verdicts, flags)
IDS = {"case_id", "case_hash", "hash", "patient", "key", "reply_key", "question"}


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


def copied(column, copy, distinct):
    prefix = sa.cast(copy, sa.Text) + "-"
    if column.name == "position":
        return column + copy * distinct
    if column.name == "content":
        return sa.func.replace(column, '"case-', '"' + prefix + "case-")
    return prefix + column if column.name in IDS else column


def multiply(workspace, distinct, times):
    copies = sa.select(sa.literal(1).label("number")).cte(recursive=True, nesting=True)
    copies = copies.union_all(sa.select(copies.c.number + 1).where(copies.c.number < times - 1))
    with workspace.home.database.write() as connection:
        for table in COPIED:
            rows = sa.select(*(copied(column, copies.c.number, distinct) for column in table.c))
            rows = rows.select_from(copies.join(table, sa.true()))
            connection.execute(sa.insert(table).from_select(table.c.keys(), rows))
        connection.execute(sa.update(datasets).values(size=distinct * times))


def build(folder, cases=100_000, distinct=DISTINCT):
    """Gives the names of the three runs, each scored and prepared as after `cxreval run`."""
    folder, times = Path(folder), -(-cases // distinct)
    folder.mkdir(parents=True, exist_ok=True)
    built = folder / f"built-{cases}"
    with Workspace(folder) as workspace:
        if not built.exists():
            write_inputs(folder, cases // times)
            workspace.datasets.import_(folder / "cases.jsonl", DATASET)
            runs = [workspace.runs.run(DATASET, model).run for model in MODELS]
            if times > 1:
                multiply(workspace, cases // times, times)
            for run in runs:
                add_latency_and_cost(workspace, run)
            with workspace.home.database.write() as connection:
                digests.clear(connection)
            for run in runs:
                workspace.analysis.prepare(run.name)
            built.touch()
        return [workspace.runs.get(model).name for model in MODELS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--distinct", type=int, default=DISTINCT)
    arguments = parser.parse_args()
    print(*build(arguments.folder, arguments.cases, arguments.distinct), sep="\n")
