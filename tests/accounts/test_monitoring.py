import re
from pathlib import Path

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from cxreval.domain.accounts import Role
from cxreval.domain.errors import DatabaseError
from cxreval.store.views import VIEWS
from tests.support.accounts import cheap_hashes, sign_in, visitor  # noqa: F401
from tests.support.lived_in import ANSWER, NOTE, PATIENT, PHRASE, live_in
from tests.support.model_server import ModelServer
from tests.support.runs import configure, make_cases, save_cases

MANUAL = Path(__file__).parents[2] / "docs/safekeeping.md"


def documented():
    """The names in backticks on each row of the manual's tables, by the row's first."""
    rows = re.findall(r"^\| `.*", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    return {names[0]: names[1:] for names in (re.findall(r"`(\w+)`", row) for row in rows) if names}


def test_prometheus_reads_what_has_happened(each_database, workspace, tokens, server):
    save_cases(workspace, make_cases(workspace, 3))
    with ModelServer() as model:
        configure(workspace, model.toml("m", price={"call": 0.25, "currency": "USD"}))
        workspace.runs.run("chest", "m")
    with visitor(server, token=tokens[Role.VIEWER]) as prometheus:
        sign_in(prometheus, "admin", "wrong")
        text = prometheus.get("/metrics").text
    families = list(text_string_to_metric_families(text))
    found = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert found["cxreval_runs", "complete"] == 1
    assert found["cxreval_runs", "asking"] == 0
    assert found["cxreval_model_calls_total", "m", "ok"] == 3
    assert found["cxreval_model_cost_total", "USD", "m"] == 0.75
    assert found["cxreval_failed_sign_ins",] == 1
    assert found["cxreval_request_duration_seconds_count", "401"] >= 1
    typed = set(re.findall(r"# TYPE (\w+)(?<!_created) ", text))
    assert typed == {name for name in documented() if name.startswith("cxreval_")}


@pytest.mark.parametrize("each_database", ["postgresql"], indirect=True)
def test_a_server_says_when_its_database_is_away_and_recovers(
    each_database, tokens, server, postgres
):
    with visitor(server) as nobody, visitor(server, "viewer") as person:
        assert nobody.get("/health").json() == {"status": "ok"}
        postgres.stop("immediate")
        try:
            answers = [
                nobody.get("/health"),
                sign_in(nobody, "viewer"),
                person.get("/api/runs"),
                person.get("/runs", headers={"Accept": "text/html"}),
            ]
        finally:
            postgres.start()
        assert [answer.status_code for answer in answers] == [503] * 4
        assert not any(str(postgres.port) in answer.text for answer in answers)
        assert nobody.get("/health").is_success and person.get("/api/runs").is_success


def test_the_views_agree_with_the_manual_and_the_results_and_only_read(
    each_database, workspace, tmp_path
):
    run, database = live_in(workspace, tmp_path), workspace.home.database
    with database.read() as connection:
        views = {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in VIEWS}
    for name, rows in views.items():
        assert list(rows[0]._fields) == documented()[name]
        assert not any(text in str(rows) for text in (PATIENT, PHRASE, NOTE, ANSWER[-13:-1]))
        with pytest.raises((DatabaseError, sa.exc.DBAPIError), match="view"), database.write() as c:
            c.exec_driver_sql(f"DELETE FROM {name}")
    totals = {answer.case: answer.score.total for answer in workspace.runs.answers(run)}
    assert {row.case_id: row.total for row in views["bi_scores"] if row.run == run} == totals
    [row] = (row for row in views["bi_runs"] if row.run == run)
    assert (row.scored, row.total) == (5, pytest.approx(sum(totals.values()) / 5))
