import pytest
from aiohttp import web

from cxreval.domain.errors import UsageError
from cxreval.domain.runs import RunState
from tests.support.model_server import Act
from tests.support.runs import configure


def test_a_reply_keeps_the_price_that_it_was_bought_at(workspace, server, set_up):
    set_up(4, price={"input": 2, "output": 10, "currency": "CNY"})
    workspace.runs.run("chest", "m", limit=2)
    configure(workspace, server.toml("m", price={"input": 4, "output": 20, "currency": "CNY"}))
    status = workspace.runs.run("chest", "m")
    answers = list(workspace.runs.answers("m"))
    usage = answers[0].usage
    cheap = (2 * usage.input_tokens + 10 * usage.output_tokens) / 1e6
    assert [answer.cost for answer in answers] == pytest.approx([cheap] * 2 + [2 * cheap] * 2)
    assert (status.spent, status.currency) == (pytest.approx(4 * cheap), "CNY")
    assert all(answer.served_model and answer.latency_s for answer in answers)


def test_an_unknown_price_is_not_zero(workspace, server, set_up):
    set_up(1)
    with pytest.raises(UsageError, match="price of m is unknown"):
        workspace.runs.run("chest", "m", budget=5)
    assert workspace.runs.estimate("chest", ["m"])[0].cost is None
    assert not server.calls
    assert workspace.runs.run("chest", "m").spent is None
    assert next(workspace.runs.answers("m")).cost is None


def test_a_budget_holds_at_any_concurrency(each_database, workspace, server, set_up):
    server.latency = 0.01
    server.faults = {Act.FAIL: 0.2}
    set_up(40, concurrency=32, price={"call": 0.1})
    for budget, paid in [(1.0, 10), (1.0, 10), (2.55, 25)]:
        status = workspace.runs.run("chest", "m", budget=budget)
        assert server.paid.total() == status.scored == paid
        assert status.run.state is RunState.STOPPED and "--budget" in status.run.message
    status = workspace.runs.run("chest", "m", budget=4)
    assert (status.run.state, status.spent) == (RunState.COMPLETE, pytest.approx(4))
    assert server.peak > 1


@pytest.mark.parametrize("budget", [0, -1, float("nan"), float("inf")])
def test_a_budget_must_be_an_amount(workspace, set_up, budget):
    set_up(1, price={"call": 1})
    with pytest.raises(UsageError, match="above 0"):
        workspace.runs.run("chest", "m", budget=budget)


def test_a_budget_stops_a_model_that_hides_its_tokens(workspace, server, set_up):
    server.answer = lambda call: web.json_response({"report": "No effusion."})
    set_up(5, provider="rest", price={"input": 1, "output": 1})
    status = workspace.runs.run("chest", "m", budget=100)
    assert (len(server.calls), status.spent) == (1, None)
    assert "no token counts" in status.run.message


def test_an_estimate_sends_nothing_and_learns_from_a_trial(workspace, server, set_up):
    set_up(10, price={"input": 2, "output": 10})
    [rough] = workspace.runs.estimate("chest", ["m"], repeats=2)
    assert (rough.calls, rough.measured_on) == (20, 0) and rough.cost > 0
    assert not server.calls and not workspace.runs.list()
    workspace.runs.run("chest", "m", limit=3)
    [measured] = workspace.runs.estimate("chest", ["m"])
    assert (measured.calls, measured.measured_on) == (7, 3)
    assert measured.cost == pytest.approx(workspace.runs.run("chest", "m").spent)
    assert workspace.runs.estimate("chest", ["m"])[0].calls == 0
    assert workspace.runs.estimate("chest", ["m"], fresh=True)[0].calls == 10
