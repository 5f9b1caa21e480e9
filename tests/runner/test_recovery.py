"""No answer is lost, and none is paid for twice, whatever happens to the server or to us."""

import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cxreval.domain.errors import UsageError
from cxreval.domain.runs import RunState
from tests.support.model_server import Act
from tests.support.runs import (
    REFERENCE,
    command,
    configure,
    finish,
    number_of,
    rows,
    start_command,
    wait_until,
)

RUN = ("run", "--dataset", "chest", "--model", "m", "--json")


def hold(server):
    """Keep the server from answering until the returned event is set."""
    gate = threading.Event()
    server.answer = lambda call: gate.wait(120) and REFERENCE
    return gate


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "rest"])
def test_failing_and_reset_calls_are_retried_and_paid_once(workspace, server, set_up, provider):
    server.faults = {Act.THROTTLE: 0.15, Act.FAIL: 0.15, Act.RESET: 0.05}
    set_up(60, provider=provider, concurrency=16, max_retries=30)
    status = workspace.runs.run("chest", "m")
    assert status.outcomes == {"ok": 60}
    assert server.paid.total() == len(server.paid) == 60
    assert status.calls == len(server.calls) > 60


def test_a_hung_call_is_given_up_and_sent_again(workspace, server, set_up):
    server.script(Act.HANG)
    set_up(1, timeout=1)
    assert workspace.runs.run("chest", "m").outcomes == {"ok": 1}


def test_the_default_retries_outlast_a_ten_second_outage(workspace, server, set_up):
    server.latency = 0.05
    set_up(60)
    configure(workspace, server.toml("m"))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(workspace.runs.run, "chest", "m")
        wait_until(lambda: len(server.calls) >= 10)
        server.outage(10)
        status = running.result()
    assert status.outcomes == {"ok": 60} and status.calls > 60
    assert set(server.paid.values()) == {1}


def test_a_killed_command_repays_only_the_calls_in_flight(each_database, workspace, server, set_up):
    server.latency = 0.1
    set_up(120, concurrency=8)
    moments = sorted(random.Random(each_database).sample(range(1, 60), 2))
    for moment in moments:
        process = start_command(workspace, *RUN)
        before = len(server.calls)
        wait_until(lambda: len(server.calls) > max(moment, before))  # noqa: B023
        process.kill()
        process.communicate()
        wait_until(lambda: workspace.runs.get("m").state is RunState.STOPPED)
    server.latency = 0
    [row] = rows(command(workspace, *RUN))
    assert (row["outcomes"], row["total"], row["state"]) == ({"ok": 120}, 1, "complete")
    assert len(server.calls) <= 120 + 8 * len(moments)
    assert len(workspace.runs.list()) == 1


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one process on Windows")
def test_ctrl_c_stores_the_calls_in_flight(workspace, server, set_up):
    server.latency = 0.2
    set_up(400, concurrency=8)
    process = start_command(workspace, *RUN)
    wait_until(lambda: len(server.calls) >= 12)
    process.send_signal(signal.SIGINT)
    result = finish(process)
    assert result.returncode == 130 and "same command resumes" in result.stderr
    assert workspace.runs.status("m").outcomes == {"ok": len(server.calls)}
    server.latency = 0
    assert workspace.runs.run("chest", "m").outcomes == {"ok": 400}
    assert len(server.calls) == 400


def test_two_commands_at_once_do_not_double_the_calls(workspace, server, set_up):
    server.latency = 0.05
    set_up(100, concurrency=8)
    processes = [start_command(workspace, *RUN) for _ in range(2)]
    first, second = (rows(finish(process)) for process in processes)
    assert first == second and first[0]["outcomes"] == {"ok": 100}
    assert len(server.calls) == 100


def test_a_run_waits_for_another_that_asks_its_questions(each_database, workspace, server, set_up):
    gate = hold(server)
    set_up(20, concurrency=4)
    [few], [everything] = (workspace.runs.prepare("chest", ["m"], limit=n) for n in (10, None))
    workspace.runs.start(few.name)
    wait_until(lambda: server.calls)

    def progress(stage, done, total):
        if f"waiting for run {few.name}" in stage:
            gate.set()

    status = workspace.runs.resume(everything.name, progress=progress)
    assert (status.outcomes, status.calls) == ({"ok": 20}, 10)
    assert sorted(map(number_of, server.calls)) == list(range(20))
    wait_until(lambda: workspace.runs.get(few.name).state is RunState.COMPLETE)


def test_a_started_run_can_be_followed_stopped_and_resumed(
    each_database, workspace, server, set_up
):
    server.latency = 0.1
    set_up(300, concurrency=4)
    [run] = workspace.runs.prepare("chest", ["m"])
    assert workspace.runs.start(run.name).run.state.live
    assert workspace.runs.start(run.name).run.state.live
    wait_until(lambda: workspace.runs.status(run.name).outcomes)
    workspace.runs.stop(run.name)
    wait_until(lambda: not workspace.runs.get(run.name).state.live)
    status = workspace.runs.status(run.name)
    assert status.run.state is RunState.STOPPED and status.pending
    assert status.scored == len(server.calls) == 300 - status.pending

    server.latency = 0
    configure(workspace, server.toml("m", temperature=1))
    with pytest.raises(UsageError, match="have changed"):
        workspace.runs.resume(run.name)
    configure(workspace, server.toml("m", concurrency=32))
    assert workspace.runs.resume(run.name).outcomes == {"ok": 300}
    assert len(server.calls) == 300
