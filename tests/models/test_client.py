import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web

from cxreval.domain.replies import Outcome
from cxreval.models.client import MAX_BACKOFF_S, MAX_RETRY_AFTER_S, retry_wait
from cxreval.models.failures import ModelUnusableError, TransientError
from cxreval.models.question import Question
from cxreval.models.rejections import Rejection
from tests.support.model_server import Act


def questions(count):
    return [Question(f"case {number}") for number in range(count)]


class Log:
    def __init__(self, server):
        self.server, self.events = server, []

    async def started(self):
        self.events.append(len(self.server.calls))

    def finished(self, result, detail):
        self.events.append(result)


def test_each_attempt_is_logged_before_it_is_sent(server, model, ask):
    server.script(Act.THROTTLE, Act.FAIL, Act.RESET)
    log = Log(server)
    ask(model(), log=log)
    assert log.events == [0, "throttled", 1, "failed", 2, "failed", 3, "ok"]


def test_nothing_is_sent_if_the_log_objects(server, model, ask):
    class Spent(Log):
        async def started(self):
            raise LookupError

    with pytest.raises(LookupError):
        ask(model(), log=Spent(server))
    assert not server.calls


def test_a_hung_call_times_out(server, model, ask):
    server.answer = Act.HANG
    log = Log(server)
    assert "`timeout`" in ask(model(timeout=0.05, max_retries=1), log=log).detail
    assert log.events[1::2] == ["timeout", "timeout"]


def test_one_bad_case_uses_up_its_retries_and_the_others_finish(server, model):
    server.answer = lambda call: Act.FAIL if call.text == "case 2" else call.text
    replies = model(max_retries=3).ask_all(questions(5))
    assert [reply.text for reply in replies] == ["case 0", "case 1", "", "case 3", "case 4"]
    assert (replies[2].outcome, len(server.calls)) == (Outcome.ERROR, 8)


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "rest"])
def test_every_case_is_paid_once_through_a_storm_of_faults(provider, server, model):
    server.faults = {Act.THROTTLE: 0.15, Act.FAIL: 0.15, Act.RESET: 0.05}
    replies = model(provider, concurrency=16, max_retries=30).ask_all(questions(100))
    assert {reply.outcome for reply in replies} == {Outcome.OK}
    assert list(server.paid.values()) == [1] * 100
    assert len(server.calls) > 120


def test_an_outage_is_waited_out(server, model, ask):
    waiting = model(backoff=0.05, max_retries=20)
    server.outage(0.3)
    assert ask(waiting).outcome is Outcome.OK


def test_a_server_that_stays_away_stops_the_run(server, model, caplog):
    server.outage(3600)
    with pytest.raises(ModelUnusableError, match="server is running"):
        model(max_retries=2).ask_all(questions(50))
    assert caplog.text.count("cannot reach") == 1


def test_a_throttle_that_never_lifts_stops_the_run(server, model):
    server.answer = Act.THROTTLE
    with pytest.raises(ModelUnusableError, match="requests_per_minute"):
        model(max_retries=1, concurrency=1).ask_all(questions(50))
    assert len(server.calls) == 6


def test_a_fatal_error_wakes_calls_that_wait_to_retry(server, model):
    server.script(web.Response(status=503, headers={"Retry-After": "100"}), Act.WRONG_KEY)

    async def both():
        async with model().connect() as client:
            calls = asyncio.gather(*map(client.ask, questions(2)), return_exceptions=True)
            return await asyncio.wait_for(calls, 50)

    assert [type(result) for result in asyncio.run(both())] == [ModelUnusableError] * 2
    assert len(server.calls) == 2


def test_calls_can_be_made_from_inside_a_running_loop(server, model):
    async def notebook():
        return model().ask_all(questions(1))

    assert asyncio.run(notebook())[0].outcome is Outcome.OK


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "1", "retry-after-ms": "250"}, "", 0.25),
        ({}, '{"error": {"details": [{"retryDelay": "12.5s"}]}}', 12.5),
        ({"retry-after": "soon"}, "", None),
        ({"retry-after": "nan"}, "", None),
    ],
)
def test_retry_hints(headers, body, seconds):
    with pytest.raises(TransientError) as raised:
        Rejection("", 429, headers, body).as_reply(None, None)
    assert raised.value.retry_after == seconds


def test_a_retry_hint_may_be_a_date():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    with pytest.raises(TransientError) as raised:
        Rejection("", 503, {"retry-after": tomorrow}, "").as_reply(None, None)
    assert round(raised.value.retry_after / 3600) == 24


def test_waits_double_up_to_a_cap_and_heed_the_server():
    for retries in range(100):
        full = min(0.5 * 2**retries, MAX_BACKOFF_S)
        assert full / 2 <= retry_wait(0.5, retries, None) <= full
    assert retry_wait(0.5, 0, 9) == 9
    assert retry_wait(0.5, 0, 86_400) == MAX_RETRY_AFTER_S
