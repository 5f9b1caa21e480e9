import asyncio

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from cxreval.domain.errors import UsageError
from cxreval.domain.runs import RunState
from cxreval.models.prompts import parse_prompt
from cxreval.runner.asking import Asker
from cxreval.runner.journal import Journal
from cxreval.store import items
from cxreval.store.sealing import Sealer
from cxreval.store.tables.runs import attempts
from tests.support.model_server import Act
from tests.support.runs import REFERENCE, configure, make_cases, number_of, record, save_cases


def attempt_results(workspace):
    with workspace.home.database.read() as connection:
        return list(connection.scalars(sa.select(attempts.c.result).order_by("started_at")))


def test_every_outcome_stays_in_the_denominator(each_database, workspace, server, set_up):
    acts = [REFERENCE, Act.TRUNCATE, Act.EMPTY, Act.REFUSE, Act.BLOCK, Act.BAD_REQUEST]
    server.answer = lambda call: acts[number_of(call)]
    set_up(6)
    status = workspace.runs.run("chest", "m")
    answers = list(workspace.runs.answers("m"))
    outcomes = ["ok", "truncated", "empty", "refused", "blocked", "error"]
    assert [answer.outcome for answer in answers] == outcomes
    assert status.outcomes == dict.fromkeys(outcomes, 1)
    assert status.run.state is RunState.INCOMPLETE
    assert answers[0].score.total == 1
    assert all(answer.score.total == 0 and answer.score.verdicts for answer in answers[2:])
    assert status.total == pytest.approx(sum(answer.score.total for answer in answers) / 6)
    assert "400" in answers[5].detail

    server.answer = REFERENCE
    again = workspace.runs.run("chest", "m")
    assert [number_of(call) for call in server.calls[6:]] == [5]
    assert (again.run.name, again.run.state) == (status.run.name, RunState.COMPLETE)
    assert again.total == pytest.approx(status.total + 1 / 6)


def test_an_attempt_is_on_record_before_it_is_sent(workspace, server, set_up):
    seen = []

    def answer(call):
        seen.append(attempt_results(workspace))
        return Act.FAIL if len(seen) == 1 else REFERENCE

    server.answer = answer
    set_up(1)
    workspace.runs.run("chest", "m")
    assert seen == [[None], ["failed", None]]
    assert attempt_results(workspace) == ["failed", "ok"]


def test_only_what_the_model_sees_is_worth_a_new_call(workspace, server, set_up):
    first, second = set_up(2)

    def calls(**options):
        before = len(server.calls)
        assert workspace.runs.run("chest", "m", **options).run.state is RunState.COMPLETE
        return len(server.calls) - before

    assert calls(limit=1) == 1
    assert calls() == 1
    assert calls() == calls(rubric="classic") == 0
    save_cases(workspace, [replace(first, report="Pneumothorax.", tags={"site": "A"}), second])
    assert calls() == 0
    configure(workspace, server.toml("m", concurrency=3, price={"call": 1}))
    assert calls() == 0
    save_cases(workspace, [replace(first, age=61), second])
    assert calls() == 1
    save_cases(workspace, [replace(first, pictures=second.pictures), second])
    assert calls() == 1
    assert calls(prompt=parse_prompt("short", "Report on this film.")) == 2
    configure(workspace, server.toml("m", temperature=0.5))
    assert calls() == 2
    assert not any("effusion." in call.text for call in server.calls)


def test_fresh_replies_are_the_ones_that_later_runs_reuse(each_database, workspace, server, set_up):
    [case] = set_up(1)
    old = workspace.runs.run("chest", "m")
    server.answer = "Large right pneumothorax."
    new = workspace.runs.run("chest", "m", fresh=True)
    assert workspace.runs.run("chest", "m").run.name == new.run.name != old.run.name
    save_cases(workspace, [replace(case, report="Normal chest.")])
    later = workspace.runs.run("chest", "m")
    texts = [next(workspace.runs.answers(each.run.name)).text for each in (old, new, later)]
    assert texts == [REFERENCE, server.answer, server.answer]
    assert len(server.calls) == 2
    assert workspace.runs.run("chest", "m", fresh=True).calls == 1


def test_a_fresh_command_that_was_cut_short_repays_no_finished_model(workspace, server, set_up):
    set_up(2)
    configure(workspace, server.toml("a"), server.toml("b", temperature=1))
    planned = workspace.runs.prepare("chest", ["a", "b"], fresh=True)
    names = [run.name for run in planned]
    workspace.runs.resume(names[0])
    assert [run.name for run in workspace.runs.prepare("chest", ["a", "b"], fresh=True)] == names
    workspace.runs.resume(names[1])
    again = workspace.runs.prepare("chest", ["a", "b"], fresh=True)
    assert not {run.name for run in again} & set(names)


def test_repeats_are_separate_calls(workspace, server, set_up):
    set_up(2)
    workspace.runs.run("chest", "m")
    status = workspace.runs.run("chest", "m", repeats=3)
    assert (status.cases, status.outcomes, status.calls) == (2, {"ok": 6}, 4)
    assert [answer.repeat for answer in workspace.runs.answers("m", "c1")] == [0, 1, 2]


def test_a_wrong_key_stops_the_run_and_keeps_what_was_paid(workspace, server, set_up):
    set_up(50, concurrency=1)
    server.script(REFERENCE, REFERENCE, Act.WRONG_KEY)
    with pytest.raises(UsageError, match="key"):
        workspace.runs.run("chest", "m")
    status = workspace.runs.status("m")
    assert (status.run.state, status.scored, status.pending) == (RunState.STOPPED, 2, 48)
    assert "key" in status.run.message and len(server.calls) == 3
    assert workspace.runs.resume("m").outcomes == {"ok": 50}
    assert set(server.paid.values()) == {1}


def test_a_case_without_its_picture_is_an_error_and_costs_nothing(workspace, server, set_up):
    good, bare, lost = set_up(3)
    save_cases(workspace, [good, replace(bare, pictures=()), lost])
    workspace.home.images.delete(lost.pictures[0].name)
    assert workspace.runs.run("chest", "m").outcomes == {"ok": 1, "error": 2}
    details = [answer.detail for answer in workspace.runs.answers("m")]
    assert "c1 has no image" in details[1] and "missing" in details[2]
    assert len(server.calls) == 1


def test_a_test_set_without_images_suits_only_recorded_answers(workspace, server):
    save_cases(workspace, make_cases(workspace, 2, pictures=()))
    configure(workspace, server.toml("live"), record(workspace, {"c0": REFERENCE}))
    with pytest.raises(UsageError, match="no images"):
        workspace.runs.run("chest", "live")
    assert workspace.runs.list() == []
    assert workspace.runs.run("chest", "m").outcomes == {"ok": 1, "error": 1}


def test_an_item_delivered_twice_is_sent_once(each_database, workspace, server, set_up):
    set_up(1)
    [run] = workspace.runs.prepare("chest", ["m"])
    home, model = workspace.home, workspace.models.load("m")
    with home.database.read() as connection:
        item = items.get(connection, run, 0)

    async def deliver():
        async with Journal(home.database, Sealer(home.key)) as journal, model.connect() as client:
            prompt = workspace.prompts.get("en")
            return await Asker(model, client, prompt, home.images, journal).ask(item)

    assert asyncio.run(deliver()).reply.text == REFERENCE
    assert asyncio.run(deliver()) is None
    assert len(server.calls) == 1 and attempt_results(workspace) == ["ok"]


def test_a_run_can_be_started_where_a_loop_is_running(workspace, set_up):
    async def notebook_cell():
        return workspace.runs.run("chest", "m")

    set_up(2)
    assert asyncio.run(notebook_cell()).outcomes == {"ok": 2}
