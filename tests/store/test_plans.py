"""PostgreSQL's work grows with the run, also when its statistics were taken before the run."""

import time

import sqlalchemy as sa

from cxreval import Workspace
from cxreval.domain.cases import Case
from tests.support.runs import configure, record, save_cases, wait_until

CASES = 1000
ROWS_READ = """
    SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
"""
OTHER_SESSIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


def rows_read(database):
    """A session hands in its counts when it ends."""
    database.close()

    def ask(query):
        with database.read() as connection:
            return connection.scalar(sa.text(query))

    wait_until(lambda: not ask(OTHER_SESSIONS) or time.sleep(0.05))
    return ask(ROWS_READ)


def test_a_second_test_set_is_not_joined_in_quadratic_time(postgres, monkeypatch, tmp_path):
    monkeypatch.setenv("CXREVAL_DATABASE_URL", postgres.new_database())
    with Workspace(tmp_path) as workspace:
        database = workspace.home.database
        for name in ("first", "second"):
            with database.write() as connection:
                connection.exec_driver_sql("ANALYZE")
            before = rows_read(database)
            answers = {f"{name}{number}": "" for number in range(CASES)}
            save_cases(workspace, [Case(id=i, patient=i, report="Normal.") for i in answers], name)
            configure(workspace, record(workspace, answers))
            assert workspace.runs.run(name, "m").scored == CASES
        assert CASES < rows_read(database) - before < 300 * CASES
