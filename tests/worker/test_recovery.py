"""Workers die, leave and lose their database, and every case still gets one result."""

import os
import signal
import time

import pytest
import sqlalchemy as sa

from cxreval.domain.runs import RunState
from cxreval.runner import queueing
from cxreval.store.tables.scores import scores
from tests.support.runs import command, finish, rows, start_command, wait_until

RUN = ("run", "--dataset", "chest", "--model", "m", "--queue", "--json")

posix = pytest.mark.skipif(os.name == "nt", reason="Windows cannot signal one process")


def test_2000_cases_outlive_a_killed_worker_and_a_restart(
    workers, workspace, server, set_up, postgres, present
):
    server.latency = 0.2
    set_up(2000, concurrency=16)
    victim, *others = (workers.process() for _ in range(3))
    present(3)
    follower = workers.enter_context(start_command(workspace, *RUN))
    workers.callback(follower.kill)
    wait_until(lambda: len(server.calls) > 500 or follower.poll() is not None)
    assert follower.poll() is None, follower.stderr.read()
    assert any("asking m" in line for line in victim.stderr)
    victim.kill()
    wait_until(lambda: len(server.calls) > 1000)
    postgres.stop("immediate")
    time.sleep(2)
    postgres.start()

    [row] = rows(finish(follower))
    assert (row["state"], row["outcomes"], row["total"]) == ("complete", {"ok": 2000}, 1)
    with workspace.home.database.read() as connection:
        cases = connection.scalars(sa.select(scores.c.case_id)).all()
    assert len(cases) == len(set(cases)) == len(server.paid) == 2000
    # The living kept their replies through the outage, so only the victim's were lost.
    assert server.paid.total() <= 2000 + 16
    assert all(worker.poll() is None for worker in others)


@posix
def test_leaving_stops_nothing_and_sigterm_drains(workers, workspace, server, set_up):
    server.latency = 0.5
    set_up(100, concurrency=4)
    worker, follower = workers.process(), start_command(workspace, *RUN)
    wait_until(lambda: len(server.calls) > 4)
    follower.send_signal(signal.SIGINT)
    left = finish(follower)
    assert left.returncode == 130 and "workers go on" in left.stderr
    calls = len(server.calls)
    wait_until(lambda: len(server.calls) > calls + 4)

    worker.terminate()
    assert finish(worker).returncode == 0
    status = workspace.runs.status("m")
    assert (status.run.state, status.outcomes) == (RunState.QUEUED, {"ok": len(server.calls)})
    server.latency = 0
    workers.thread()
    assert workspace.runs.follow("m").scored == len(server.calls) == 100


def test_an_idle_worker_can_leave_while_the_database_is_down(workers, postgres, present):
    stop = workers.thread()
    present(1)
    postgres.stop()
    try:
        stop()
    finally:
        postgres.start()


def test_a_case_that_kills_its_workers_is_given_up(workers, workspace, server, set_up, enqueue):
    set_up(3)
    name, home = enqueue(), workspace.home
    take = "UPDATE procrastinate_jobs SET status = 'doing' WHERE args ->> 'position' = '1'"
    reclaimed = []
    for _ in range(queueing.MAX_DEATHS + 1):
        with home.database.write() as connection:
            connection.exec_driver_sql(take)
            reclaimed.append(queueing.reclaim(connection, home))
    assert reclaimed == [1] * queueing.MAX_DEATHS + [0]
    workers.thread()
    assert workspace.runs.follow(name).outcomes == {"ok": 2, "error": 1}
    assert "workers died" in next(workspace.runs.answers(name, "c1")).detail


def test_a_worker_with_the_wrong_key_refuses_to_start(each_database, workspace, monkeypatch):
    workspace.home.audit("start")
    monkeypatch.setenv("CXREVAL_KEY", "ab" * 32)
    result = command(workspace, "worker")
    assert result.returncode == 2 and "another key" in result.stderr
