"""A queued run gives what an embedded one gives, and its limits hold across workers."""

import time

import pytest
from aiohttp import web

from cxreval.domain.errors import UsageError
from cxreval.domain.runs import RunState
from cxreval.runner import queueing
from cxreval.workspace import Workspace
from tests.support.model_server import Act
from tests.support.runs import (
    REFERENCE,
    configure,
    make_cases,
    number_of,
    record,
    save_cases,
    wait_until,
)

ANSWERS = [
    REFERENCE,
    "Large right pneumothorax. Call 13812345678.",
    "左侧少量胸腔积液。心影增大。",
    "No acute findings.",
    Act.TRUNCATE,
    "I'm sorry, but I can't help with interpreting medical images.",
    "",
]


def results(workspace):
    return [(a.case, a.outcome, a.text, a.score, a.flags) for a in workspace.runs.answers("m")]


def test_embedded_and_queued_runs_give_identical_scores(
    workers, workspace, server, set_up, enqueue, monkeypatch, tmp_path
):
    monkeypatch.setattr(queueing, "_FEED", 8)
    server.answer = lambda call: ANSWERS[number_of(call) % len(ANSWERS)]
    set_up(35)
    workers.thread(), workers.thread()
    queued = workspace.runs.follow(enqueue())
    assert (queued.run.state, len(server.calls)) == (RunState.COMPLETE, 35)

    monkeypatch.delenv("CXREVAL_DATABASE_URL")
    with Workspace(tmp_path / "alone") as alone:
        save_cases(alone, make_cases(alone, 35))
        configure(alone, server.toml("m"))
        embedded = alone.runs.run("chest", "m")
        assert results(alone) == results(workspace)
    assert (embedded.total, embedded.outcomes) == (queued.total, queued.outcomes)
    assert 0 < queued.total < 1 and len(queued.outcomes) == 4


def test_queueing_again_retries_only_the_errors(workers, workspace, server, set_up, enqueue):
    server.script(Act.FAIL, Act.FAIL)
    set_up(6, max_retries=0)
    stop = workers.thread()
    status = workspace.runs.follow(enqueue())
    assert (status.run.state, status.outcomes) == (RunState.INCOMPLETE, {"ok": 4, "error": 2})
    status = workspace.runs.follow(enqueue())
    assert (status.run.state, status.total, len(server.calls)) == (RunState.COMPLETE, 1, 8)
    stop()
    assert workspace.runs.get(enqueue()).state is RunState.COMPLETE


def test_runs_that_share_questions_pay_once(workers, workspace, server, set_up, enqueue):
    set_up(20)
    few, again, everything = enqueue(limit=10), enqueue(limit=10), enqueue()
    assert few == again and workspace.runs.get(everything).state is RunState.WAITING
    assert not workspace.runs.attended(few)
    workers.thread(), workers.thread()
    assert workspace.runs.resume(few).scored == 10
    assert workspace.runs.follow(everything).scored == 20
    assert sorted(map(number_of, server.calls)) == list(range(20))


def test_each_worker_adds_its_own_concurrency(workers, workspace, server, set_up, enqueue):
    server.latency = 600
    set_up(20, concurrency=3, timeout=900)
    enqueue()
    first, second = workers.process(), workers.process()
    wait_until(lambda: server.peak >= 6)
    first.kill(), second.kill()
    assert len(server.calls) == 6


def test_a_rate_limit_holds_across_workers(workers, workspace, server, set_up, enqueue, present):
    set_up(30, concurrency=4, requests_per_minute=600)
    for _ in range(3):
        workers.thread()
    present(3)
    began = time.monotonic()
    assert workspace.runs.follow(enqueue()).outcomes == {"ok": 30}
    # A busy machine can only make a call later.
    assert all(call.at - began >= number / 10 for number, call in enumerate(server.calls))


def test_one_workers_429_pauses_another(workers, workspace, server, set_up, enqueue):
    server.script(web.Response(status=429, headers={"Retry-After": "4"}))
    set_up(3, concurrency=1)
    stop = workers.thread()
    name = enqueue()
    wait_until(lambda: server.calls)
    stop()
    workers.thread()
    assert workspace.runs.follow(name).outcomes == {"ok": 3}
    assert server.calls[1].at - server.calls[0].at >= 4


def test_a_budget_holds_across_workers(workers, workspace, server, set_up, enqueue):
    server.latency, server.faults = 0.05, {Act.FAIL: 0.2}
    set_up(40, concurrency=8, price={"call": 0.1})
    for _ in range(3):
        workers.thread()
    for budget, paid in [(1.0, 10), (2.55, 25)]:
        status = workspace.runs.follow(enqueue(budget=budget))
        assert server.paid.total() == status.scored == paid
        assert status.run.state is RunState.STOPPED and "--budget" in status.run.message
    assert workspace.runs.follow(enqueue(budget=4)).run.state is RunState.COMPLETE


def test_a_stop_reaches_every_worker(workers, workspace, server, set_up, enqueue):
    server.latency = 0.2
    set_up(400, concurrency=4)
    workers.thread(), workers.thread()
    name = enqueue()
    wait_until(lambda: len(server.calls) > 10)
    workspace.runs.stop(name)
    status = workspace.runs.follow(name)
    assert status.run.state is RunState.STOPPED and status.pending
    assert status.scored == len(server.calls) == 400 - status.pending


def test_a_run_that_no_worker_takes_can_be_taken_back(workers, workspace, server, set_up, enqueue):
    set_up(5)
    configure(workspace, server.toml("m"), record(workspace, {"c0": REFERENCE}, "other"))
    workers.thread(models=["other"])
    name = enqueue()
    assert workspace.runs.follow(enqueue("other", limit=1)).total == 1
    assert workspace.runs.get(name).state is RunState.QUEUED and not server.calls
    workspace.runs.stop(name)
    assert workspace.runs.resume(name).outcomes == {"ok": 5}


def test_a_wrong_api_key_stops_the_run(workers, workspace, server, set_up, enqueue, monkeypatch):
    server.key = "right"
    set_up(200, concurrency=2, api_key_env="MODEL_KEY")
    name = enqueue()
    monkeypatch.setenv("MODEL_KEY", "wrong")
    workers.thread()
    with pytest.raises(UsageError, match="MODEL_KEY"):
        workspace.runs.follow(name)
    assert len(server.calls) <= 2 and workspace.runs.get(name).state is RunState.STOPPED


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{model}temperature = 1", "settings of m have changed"),
        ("{model}[scoring]\nreader = 'm'", "scoring rules differ"),
        ("{model}", "CXREVAL_IMAGES"),
    ],
)
def test_a_worker_that_is_set_up_otherwise_stops_the_run_unpaid(
    workers, workspace, server, set_up, enqueue, monkeypatch, tmp_path, settings, message
):
    set_up(3)
    monkeypatch.setenv("CXREVAL_KEY", workspace.home.key.secret.hex())
    text = settings.format(model=server.toml("m"))
    (tmp_path / "cxreval.toml").write_text(text, encoding="utf-8")
    workers.thread(tmp_path)
    with pytest.raises(UsageError, match=message):
        workspace.runs.follow(enqueue())
    assert not server.calls
