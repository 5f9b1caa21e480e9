import time

import pytest

from cxreval.store import queue
from tests.runner.conftest import server, set_up  # noqa: F401
from tests.support.runs import wait_until
from tests.support.workers import Workers


@pytest.fixture
def each_database(postgres, monkeypatch, _no_real_workspace):
    """Here there is only one."""
    monkeypatch.setenv("CXREVAL_DATABASE_URL", postgres.new_database())


@pytest.fixture
def workers(each_database, workspace, server):  # noqa: F811
    with Workers(workspace) as started:
        yield started


@pytest.fixture
def present(workspace):
    """Wait until this many workers are ready."""

    def count():
        with workspace.home.database.read() as connection:
            return queue.load(connection).workers

    return lambda wanted: wait_until(lambda: count() == wanted or time.sleep(0.05))


@pytest.fixture
def enqueue(workspace):
    def start(model="m", budget=None, **options):
        [run] = workspace.runs.prepare("chest", [model], queue=True, **options)
        return workspace.runs.enqueue(run.name, budget=budget).run.name

    return start
