"""Real films through a real vision model. Opt in by naming a server that speaks OpenAI's API:

CXREVAL_TEST_BASE_URL=http://127.0.0.1:8000/v1 CXREVAL_TEST_MODEL=NAME pytest THIS_FILE
"""

import os

import pytest

from tests.support.runs import command, configure, rows

BASE_URL, MODEL = (os.environ.get(f"CXREVAL_TEST_{name}") for name in ("BASE_URL", "MODEL"))


@pytest.mark.skipif(not (BASE_URL and MODEL), reason="opt-in: see this file's docstring")
def test_every_real_film_gets_an_outcome_and_a_score(workspace, shared_data):
    configure(
        workspace,
        f"[models.real]\nprovider = 'openai'\nmodel = '{MODEL}'\nbase_url = '{BASE_URL}'",
        "concurrency = 1\nmax_tokens = 32\ntimeout = 900",
    )
    workspace.datasets.import_(shared_data / "films" / "cases.jsonl", "films")
    run = workspace.runs.run("films", "real", prompt="en").run
    answers = rows(command(workspace, "export", run.name))
    assert len({answer["case"] for answer in answers}) == 16
    assert {answer["outcome"] for answer in answers} <= {"ok", "truncated", "refused", "empty"}
    assert all(0 <= answer["total"] <= 1 and answer["input_tokens"] for answer in answers)
    assert any(answer["text"].strip() for answer in answers)
    # The same command again asks nothing new.
    (again,) = rows(
        command(workspace, "run", "--dataset=films", "--model=real", "--prompt=en", "--json")
    )
    assert (again["run"], sum(again["outcomes"].values())) == (run.name, 16)
