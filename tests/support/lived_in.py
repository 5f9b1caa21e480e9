"""A workspace in which every feature that stores anything about a patient has been used."""

import json

import numpy as np
from PIL import Image

from cxreval.domain.reviews import Cause
from cxreval.improve.rulings import Correction, Decision
from cxreval.improve.variants import Variant
from tests.support.model_server import ModelServer
from tests.support.runs import configure
from tests.support.sources import write_lines

PATIENT = "MRN5520981"
CASES = ("zebra-one", "zebra-two")
PHRASE, TAG, NOTE = "serpiginous lucency", "ward-quokka", "beyond all quibbling"
ANSWER = "Right pneumothorax. Patient name: Marisol Quillfeather."

_OTHERS = ("Small left pleural effusion.", "The lungs are clear.", "Cardiomegaly.")


def import_cases(workspace, folder, name="chest", with_patient=True, others=_OTHERS):
    theirs = [
        {"id": case, "patient": PATIENT, "reference": f"Left pneumothorax, {case} {PHRASE}."}
        for case in (CASES if with_patient else ())
    ]
    rest = [
        {"id": f"c{n}", "patient": f"other{n}", "reference": text} for n, text in enumerate(others)
    ]
    for row in (*theirs, *rest):
        noise = np.random.default_rng(list(row["id"].encode())).integers(0, 256, (128, 128))
        Image.fromarray(noise.astype(np.uint8)).save(folder / f"{row['id']}.png")
        row |= {"images": [f"{row['id']}.png"], "tags": {"ward": TAG if row in theirs else "A"}}
    cases = write_lines(folder / "cases.jsonl", [*rest[:1], *theirs, *rest[1:]])
    return workspace.datasets.import_(cases, name, masking=False).version


def live_in(workspace, folder):
    import_cases(workspace, folder)
    import_cases(workspace, folder, "second")
    reading, opinion = json.dumps({"facts": []}), json.dumps({"flags": []})
    with ModelServer(ANSWER) as model, ModelServer(reading) as read, ModelServer(opinion) as judge:
        models = (model.toml("m"), read.toml("reader"), judge.toml("judge"))
        configure(workspace, *models, "[scoring]\nreader = 'reader'\n[compliance]\njudge = 'judge'")
        workspace.runs.run("second", "m", fresh=True, repeats=2)
        configure(workspace, *models)
        run = workspace.runs.run("chest", "m").run.name
        corrected = Correction(f"Large left pneumothorax, {PHRASE}.")
        workspace.review.decide(run, CASES[0], Decision(note=NOTE), corrected)
        workspace.review.decide(run, "c0", Decision(cause=Cause.MODEL))
        workspace.runs.rescore(run)
        workspace.regression.promote(run, reviewed=True)
        workspace.probes.variants(run, [Variant.BLUR])
        workspace.probes.controls(run)
    workspace.analysis.summary(run)
    for case in (CASES[0], "c0"):
        workspace.home.audit("image.view", dataset="chest@1", case=case)
    return run
