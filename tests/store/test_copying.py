import pytest
import sqlalchemy as sa

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.runs import RunState
from cxreval.store.copying import copy_rows
from cxreval.store.database import Database
from cxreval.store.tables import load_all
from cxreval.workspace import Workspace
from tests.support.runs import REFERENCE, command, configure, make_cases, record, rows, save_cases

ANSWERS = {"c0": REFERENCE, "c1": "右侧气胸。\t电话13812345678\\N", "c2": ""}


@pytest.fixture
def used(workspace):
    save_cases(workspace, make_cases(workspace, 4, tags={"site": "东院\n\\N"}))
    configure(workspace, record(workspace, ANSWERS))
    workspace.runs.run("chest", "m")
    return workspace


@pytest.fixture
def target(used, postgres, monkeypatch):
    # The server's zone must not shift the times that SQLite keeps without one.
    monkeypatch.setenv("PGTZ", "Asia/Shanghai")
    monkeypatch.setenv("CXREVAL_DATABASE_URL", postgres.new_database())
    with Workspace(used.root) as opened:
        yield opened


def contents(database):
    with database.read() as connection:
        return {
            table.name: connection.execute(sa.select(table).order_by(*table.primary_key)).all()
            for table in load_all().sorted_tables
        }


def test_every_row_survives_the_way_there_and_back(used, target, tmp_path):
    copy_rows(used.home.database, target.home.database)
    back = Database(tmp_path)
    copy_rows(target.home.database, back)
    assert contents(back) == contents(used.home.database)
    assert len(contents(back)["scores"]) == 4


def test_the_command_moves_a_workspace_that_then_works_elsewhere(
    used, target, tmp_path, monkeypatch
):
    monkeypatch.setenv("CXREVAL_IMAGES", str(tmp_path / "shared"))
    assert rows(command(used, "database", "copy", "--json"))[0]["pictures"] == 4
    monkeypatch.setenv("CXREVAL_KEY", used.home.key.secret.hex())
    with Workspace(tmp_path / "elsewhere") as moved:
        assert list(moved.runs.answers("m")) == list(used.runs.answers("m"))
        assert set(moved.home.images.names()) == set(used.home.images.names())
        assert save_cases(moved, make_cases(moved, 5)).label == "chest@2"
        assert used.home.key.secret.hex() not in repr(contents(moved.home.database))
        with pytest.raises(UsageError, match="no SQLite database"):
            moved.storage.copy_to_postgres()
    with Workspace(used.root) as again, pytest.raises(UsageError, match="holds data already"):
        again.storage.copy_to_postgres()
    monkeypatch.delenv("CXREVAL_IMAGES")
    with Workspace(used.root) as unaware, pytest.raises(UsageError, match="Set CXREVAL_IMAGES"):
        _ = unaware.home.images


def test_a_row_that_cannot_be_copied_leaves_the_target_empty(used, target):
    save_cases(used, make_cases(used, 1, tags={"site": "a\0b"}))
    with pytest.raises(InputError, match="dataset_tags"):
        target.storage.copy_to_postgres()
    assert target.datasets.list() == []


def test_a_database_under_another_key_is_not_filled(used, target, tmp_path):
    with Workspace(tmp_path / "other") as other, pytest.raises(UsageError, match="another key"):
        copy_rows(used.home.database, other.home.database)


def test_a_queued_run_is_not_left_waiting_in_a_copy(used, target, tmp_path, monkeypatch):
    target.storage.copy_to_postgres()
    assert target.runs.enqueue("m").run.state is RunState.QUEUED
    monkeypatch.delenv("CXREVAL_DATABASE_URL")
    monkeypatch.setenv("CXREVAL_KEY", used.home.key.secret.hex())
    with Workspace(tmp_path / "copy") as copy:
        copy_rows(target.home.database, copy.home.database)
        assert copy.runs.get("m").state is RunState.STOPPED
        with pytest.raises(UsageError, match="needs PostgreSQL"):
            copy.runs.follow("m")
