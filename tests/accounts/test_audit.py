import csv
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cxreval import Workspace
from cxreval.domain.audit import AuditFilter
from cxreval.domain.errors import CxrevalError, UsageError
from tests.support.model_server import ModelServer
from tests.support.runs import configure
from tests.support.sources import write_lines

HEAD = "name = 'audit_head'"


@pytest.fixture
def trail(each_database, workspace):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: workspace.home.audit("run.export", run=f"胸片{n}"), range(8)))
    return workspace.audit


def sql(workspace, *statements):
    with workspace.home.database.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def tamper(workspace, *statements):
    """As the database's owner can, who has no key."""
    if workspace.home.database.is_postgres:
        sql(workspace, "ALTER TABLE audit_events DISABLE TRIGGER USER", *statements)
    else:
        drops = (f"DROP TRIGGER IF EXISTS audit_events_no_{c}" for c in ("update", "delete"))
        sql(workspace, *drops, *statements)


def test_the_database_refuses_to_change_an_event(trail, workspace):
    for statement in ("UPDATE audit_events SET actor = 'x'", "DELETE FROM audit_events"):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"):
            sql(workspace, statement)
    result = trail.verify()
    assert (result.intact, result.events) == (True, 8)


@pytest.mark.parametrize(
    ("statements", "told"),
    [
        (["UPDATE audit_events SET actor = 'x' WHERE number = 5"], "Event 5 was edited"),
        (["UPDATE audit_events SET action = 'x' WHERE number = 1"], "Event 1 was edited"),
        (["UPDATE audit_events SET detail = '{}' WHERE number = 8"], "Event 8 was edited"),
        (["UPDATE audit_events SET at = '2020-01-01 00:00:00' WHERE number = 2"], "Event 2 was"),
        (["DELETE FROM audit_events WHERE number = 5"], "Event 5 was removed"),
        (["DELETE FROM audit_events WHERE number < 4"], "Events 1 to 3 were removed"),
        (["DELETE FROM audit_events WHERE number > 6"], "had reached event 8"),
        (["DELETE FROM audit_events"], "had reached event 8"),
        (["DELETE FROM audit_events", f"DELETE FROM properties WHERE {HEAD}"], "newest event"),
        (["DELETE FROM audit_events WHERE number = 8", "DELETE FROM properties"], "newest event"),
        (
            [
                "DELETE FROM audit_events WHERE number = 8",
                "UPDATE properties SET value = (SELECT '7:' || seal || ' ' || seal "
                f"FROM audit_events WHERE number = 7) WHERE {HEAD}",
            ],
            "newest event",
        ),
        (
            [
                "INSERT INTO audit_events SELECT 9, at, 'x', action, detail, seal FROM audit_events"
                " WHERE number = 8"
            ],
            "Event 9 was edited",
        ),
    ],
)
def test_tampering_shows_and_later_events_never_hide_it(trail, workspace, statements, told):
    tamper(workspace, *statements)
    with Workspace(workspace.root) as reopened:
        [problem] = reopened.audit.verify().problems
        assert told in problem
        reopened.home.audit("run.export")
        assert not reopened.audit.verify().intact


def test_an_old_break_does_not_hide_a_new_one(trail, workspace):
    tamper(workspace, "UPDATE audit_events SET actor = 'x' WHERE number IN (2, 7)")
    assert [problem.split()[1] for problem in trail.verify().problems] == ["2", "7"]


@pytest.mark.parametrize("change", ["at = 'never'", "at = 7", "detail = x'ff'"])
def test_nonsense_in_a_column_is_reported(workspace, change):
    workspace.home.audit("run.export")
    tamper(workspace, f"UPDATE audit_events SET {change}")
    assert "edited" in workspace.audit.verify().problems[0]
    with pytest.raises(CxrevalError, match="audit verify"):
        workspace.audit.page()


def test_a_checkpoint_shows_a_rollback_that_nothing_else_can(trail, workspace):
    early = trail.verify().checkpoint
    with workspace.home.database.read() as connection:
        head = connection.exec_driver_sql(f"SELECT value FROM properties WHERE {HEAD}").scalar()
    workspace.home.audit("dataset.export")
    late = trail.verify([early]).checkpoint
    assert trail.verify([early, f" {late.upper()}\n"]).intact
    tamper(
        workspace,
        "DELETE FROM audit_events WHERE number = 9",
        f"UPDATE properties SET value = '{head}' WHERE {HEAD}",
    )
    workspace.home.audit("run.export")
    assert trail.verify([early]).intact
    assert "cut or replaced" in trail.verify([late]).problems[0]
    with pytest.raises(UsageError, match="no checkpoint"):
        trail.verify([late[:20]])


def test_an_empty_folder_does_not_pass(workspace):
    with pytest.raises(UsageError, match="holds no data"):
        workspace.audit.verify()


def test_events_are_found_by_actor_action_case_and_time(trail, workspace):
    workspace.home.acting_as("qa").audit("image.view", dataset="chest@1", case="case-77")
    workspace.home.audit("runner.other")
    [view] = trail.page(AuditFilter(case="case-77"))
    assert (view.actor, view.summary) == ("qa", "case: case-77, dataset: chest@1")
    assert trail.page(AuditFilter(actor="qa")) == trail.page(AuditFilter(action="image")) == [view]
    assert [e.number for e in trail.page(AuditFilter(action="run"), before=3)] == [2, 1]
    assert len(trail.page(AuditFilter(since=view.at))) == 2
    assert not trail.page(AuditFilter(since=view.at + timedelta(hours=1)))
    assert not trail.page(AuditFilter(action="%"))


def test_an_event_cannot_be_made_to_name_another_case(workspace):
    workspace.home.audit("image.view", case="case-77")
    sql(workspace, "UPDATE audit_subjects SET value = 'case-78'")
    assert workspace.audit.page()[0].detail["case"] == "[erased]"


def test_an_export_holds_every_event_as_text(workspace, tmp_path):
    with workspace.home.database.write():
        for _ in range(1001):
            workspace.home.acting_as("=1+1").audit("run.export")
    assert workspace.audit.export(tmp_path / "trail.csv") == 1002
    with (tmp_path / "trail.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["number"]) for row in rows] == list(range(1002, 0, -1))
    assert (rows[0]["action"], rows[1]["actor"]) == ("audit.export", "'=1+1")


def test_imports_calls_and_exports_are_recorded(workspace, tmp_path):
    from cxreval.imaging.phantom import draw_chest

    (tmp_path / "a.png").write_bytes(draw_chest().png())
    case = {"id": "a", "images": ["a.png"], "reference": "Small left pleural effusion."}
    workspace.datasets.import_(write_lines(tmp_path / "c.jsonl", [case]), "chest", masking=False)
    with ModelServer() as server:
        configure(workspace, server.toml("m", external=True), server.toml("local"))
        workspace.runs.run("chest", "m")
        workspace.models.test("m")
        workspace.models.ask("m", ["one", "two"])
        workspace.models.ask("local", ["three"])
    workspace.runs.export("m", tmp_path / "run.csv")
    workspace.datasets.export("chest")
    workspace.analysis.report(["m"])
    events = list(workspace.audit.events())[::-1]
    assert [event.action for event in events] == [
        *("dataset.import", "run.ask", "run.score", "model.ask", "model.ask"),
        *("run.export", "dataset.export", "analysis.report"),
    ]
    assert [event.detail["items"] for event in events if event.detail.get("external")] == [1, 1, 2]
