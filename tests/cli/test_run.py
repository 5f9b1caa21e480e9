import csv

import pytest

from cxreval.files.rows import TEXT, Column, read_rows
from tests.support.model_server import Act, ModelServer
from tests.support.runs import (
    REFERENCE,
    command,
    configure,
    make_cases,
    record,
    rows,
    save_cases,
)

RUN = ("run", "--dataset", "chest")


def test_run_export_and_rescore(workspace):
    save_cases(workspace, make_cases(workspace, 3))
    answers = {"c0": REFERENCE, "c1": "=1+1 右侧气胸", "c2": ""}
    configure(workspace, record(workspace, answers), record(workspace, {"c0": REFERENCE}, "part"))
    result = command(workspace, *RUN, "--model", "m", "--model", "part", "--json")
    whole, part = rows(result)
    assert (whole["model"], whole["cases"], whole["outcomes"]) == ("m", 3, {"ok": 2, "empty": 1})
    assert (part["outcomes"], part["total"]) == ({"ok": 1, "error": 2}, pytest.approx(1 / 3))
    assert result.returncode == 1 and "incomplete" in result.stderr
    assert rows(command(workspace, "runs", "--json")) == [part, whole]

    exported = rows(command(workspace, "export", whole["run"]))
    assert {row["case"]: row["text"] for row in exported} == answers
    assert sum(row["total"] for row in exported) / 3 == pytest.approx(whole["total"])
    sheet = command(workspace, "export", "m", "--format", "csv").stdout.removeprefix("\ufeff")
    assert list(csv.DictReader(sheet.splitlines(keepends=True)))[1]["text"] == "'=1+1 右侧气胸"
    workspace.runs.export("m", workspace.root / "m.xlsx")
    row = list(read_rows(workspace.root / "m.xlsx", (TEXT, Column("total"))))[1]
    assert row.text("text") == answers["c1"]
    assert float(row.text("total")) == pytest.approx(exported[1]["total"])

    [again] = rows(command(workspace, "rescore", "m", "--rubric", "classic", "--json"))
    assert (again["rubric"], again["previous_total"]) == ("classic", whole["total"])
    assert again["total"] != whole["total"]


def test_one_dead_model_does_not_hold_up_another(workspace):
    save_cases(workspace, make_cases(workspace, 20))
    with ModelServer(answer=Act.NO_QUOTA) as dead, ModelServer() as alive:
        configure(workspace, dead.toml("dead", concurrency=1), alive.toml("alive"))
        assert command(workspace, *RUN, "--model", "alive", "--model", "typo").returncode == 2
        estimate = command(workspace, *RUN, "--model", "alive", "--dry-run").stdout
        assert "20 calls" in estimate and "cost unknown" in estimate and not alive.calls
        result = command(workspace, *RUN, "--model", "dead", "--model", "alive")
    assert (result.returncode, len(dead.calls), len(alive.calls)) == (2, 1, 20)
    assert "alive" in result.stdout and "error: dead" in result.stderr


def test_published_models_miss_the_abnormal_though_their_means_look_fair(workspace, shared_data):
    folder = shared_data / "outputs"
    models = ("cvt2distilgpt2", "moerad", "aamn")
    workspace.datasets.import_(folder / "cases.jsonl", "chest")
    tables = (f"[models.{m}]\nprovider = 'recorded'\npath = '{folder / m}.jsonl'" for m in models)
    configure(workspace, *tables)
    result = command(workspace, *RUN, *(word for m in models for word in ("--model", m)))
    assert result.returncode == 0
    for model in models:
        summary = workspace.analysis.summary(model)
        total, found = summary.metrics["total"].value, summary.metrics["sensitivity"].value
        assert summary.cases == 285 and total > 0.6 and found < 0.1
        assert f"{model} misses" in result.stdout
