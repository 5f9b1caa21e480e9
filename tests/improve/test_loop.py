"""The whole loop through the command, as a release script would walk it."""

from tests.support.clinic import CRITICAL, NORMAL, REPORTS, film, sighted
from tests.support.model_server import ModelServer
from tests.support.runs import configure, rows
from tests.support.sources import write_lines

CASES, MISLABELLED = 12, 3


def test_from_a_run_to_a_gate_that_catches_a_regression(workspace, model, cli, tmp_path):
    def cxreval(*arguments, status=0):
        done = cli(*arguments, "--json")
        assert done.returncode == status, done.stderr
        return rows(done)

    def careless(call):
        """Right on every film but that of the corrected case."""
        return NORMAL if "fell from a ladder" in call.text else sighted(call)

    cases = [
        {"id": f"c{n}", "images": [f"c{n}.png"], "reference": REPORTS[n % 4]} for n in range(CASES)
    ]
    cases[MISLABELLED] |= {
        "reference": CRITICAL.replace("right", "left"),
        "indication": "fell from a ladder",
    }
    for number in range(CASES):
        (tmp_path / f"c{number}.png").write_bytes(film(number))
    source = write_lines(tmp_path / "cases.jsonl", cases)
    cxreval("dataset", "import", source, "--name", "chest", "--no-masking")

    (first,) = cxreval("run", "--dataset", "chest", "--model", "m")
    (doubt,) = cxreval("review", "list")
    assert (doubt["case"], doubt["reasons"][0]) == ("c3", "critical_miss")

    (review,) = cxreval("review", "decide", doubt["run"], "c3", "--reference", CRITICAL)
    assert (review["cause"], review["corrected"]) == ("label", "chest@2")
    (rescored,) = cxreval("rescore", "m")
    assert (rescored["previous_total"], rescored["total"]) == (first["total"], 1)
    assert len(model.calls) == CASES

    assert cxreval("regression", "add", "m", "--reviewed")[0]["added"] == ["c3"]
    with ModelServer(careless) as successor:
        configure(workspace, model.toml("m"), successor.toml("next"))
        cxreval("run", "--dataset", "chest", "--model", "next")
    (gate,) = cxreval("gate", "next", "--against", "m", status=1)
    failed = [check for check in gate["checks"] if check["decision"] == "fail"]
    assert [(check["criterion"], check["case_ids"]) for check in failed] == [("regression", ["c3"])]
