"""What holds for every provider that speaks HTTP."""

import json

import pytest
from aiohttp import web

from cxreval.domain.references import PatientContext, Sex
from cxreval.domain.replies import Outcome, Usage
from cxreval.models.failures import ModelUnusableError
from cxreval.models.question import Question
from tests.support.model_server import REPORT, Act

KEY = "sk-test-0123456789abcdef"
each_provider = pytest.mark.parametrize(
    "provider", ["openai", "azure", "anthropic", "gemini", "rest"]
)


@each_provider
def test_a_film_goes_out_and_a_report_comes_back(provider, server, model, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f" {KEY}\n")
    server.key = KEY
    film = bytes(range(256)) * 50
    question = Question('请写"报告"', images=(film,), case_id="accession-77")
    reply = ask(model(provider, api_key_env="TEST_KEY"), question)

    assert (reply.outcome, reply.text, reply.served_model) == (Outcome.OK, REPORT, "mock-001")
    assert reply.usage == (Usage(1000, 100) if provider == "rest" else Usage(1000, 100, 200, 30))
    assert reply.latency_s > 0
    (call,) = server.calls
    assert (call.text, call.images) == (question.text, [film])
    assert "temperature" not in str(call.body)
    assert "accession-77" not in str(call)
    assert KEY not in call.path


@each_provider
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (Act.TRUNCATE, Outcome.TRUNCATED),
        (Act.EMPTY, Outcome.EMPTY),
        (" \n", Outcome.EMPTY),
        ("<think>Left effusion?</think>\n", Outcome.EMPTY),
        (Act.REFUSE, Outcome.REFUSED),
        ("I'm sorry, but I can't interpret medical images.", Outcome.REFUSED),
        ("抱歉，我无法提供医学诊断，请咨询专业医生。", Outcome.REFUSED),
        (Act.BLOCK, Outcome.BLOCKED),
        (Act.BAD_REQUEST, Outcome.ERROR),
        (Act.UNKNOWN_FINISH, Outcome.ERROR),
    ],
)
def test_each_kind_of_reply_has_its_outcome(provider, answer, outcome, server, model, ask):
    server.answer = answer
    reply = ask(model(provider))
    assert (reply.outcome, len(server.calls)) == (outcome, 1)
    assert reply.detail
    if answer is Act.TRUNCATE:
        assert reply.text == REPORT[: len(REPORT) // 2]
    if answer is Act.BAD_REQUEST:
        assert reply.detail == "HTTP 400: The image could not be decoded"


@each_provider
@pytest.mark.parametrize(
    ("act", "fix"),
    [(Act.WRONG_KEY, "TEST_KEY"), (Act.NO_QUOTA, "quota is used up"), (Act.NOT_FOUND, "base_url")],
)
def test_a_fault_of_the_account_stops_at_once(provider, act, fix, server, model, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.answer = act
    with pytest.raises(ModelUnusableError, match=fix) as raised:
        model(provider, api_key_env="TEST_KEY", concurrency=2).ask_all([Question("a")] * 20)
    assert len(server.calls) <= 2
    assert KEY not in str(raised.value)


@each_provider
def test_passing_faults_are_retried(provider, server, model, ask):
    server.script(Act.THROTTLE, Act.FAIL, Act.RESET)
    assert ask(model(provider)).outcome is Outcome.OK
    assert len(server.calls) == 4


@each_provider
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b"[]", b"", b'{"a": "\xff"}'])
def test_a_success_in_another_format_is_an_error_and_not_repaid(provider, body, server, model, ask):
    server.script(web.Response(body=body))
    reply = ask(model(provider))
    assert (reply.outcome, len(server.calls)) == (Outcome.ERROR, 1)
    assert "base_url" in reply.detail


@each_provider
def test_a_system_prompt_is_sent(provider, server, model, ask):
    ask(model(provider), Question("Report.", "Be brief.", (b"film",)))
    assert "Be brief." in str(server.calls[0].body)


@pytest.mark.parametrize("status", [200, 400, 500])
@pytest.mark.parametrize("padding", [0, 390, 4085])
def test_an_echoed_key_is_removed(status, padding, server, model, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.script(web.Response(status=status, text=f"{' ' * padding}{KEY}\x1b[2J"))
    loaded = model(api_key_env="TEST_KEY", max_retries=0)
    detail = ask(loaded).detail
    assert KEY[:8] not in detail + str(loaded.identity)
    assert detail.isprintable()


def test_text_is_made_storable(server, model, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.answer = f"Clear\0 lungs. {KEY}"
    assert ask(model(api_key_env="TEST_KEY")).text == "Clear\ufffd lungs. [key]"


def test_a_vendors_key_goes_to_no_other_server(server, model, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(model())
    assert "authorization" not in server.calls[0].headers


def test_an_endless_response_is_cut_off(server, model, ask):
    server.script(web.Response(body=b" " * (17 << 20)))
    assert "larger than 16 MB" in ask(model()).detail


@pytest.mark.parametrize(
    ("provider", "name", "field"),
    [
        ("openai", "qwen2.5vl", "max_tokens"),
        ("openai", "gpt-5", "max_completion_tokens"),
        ("openai", "o3", "max_completion_tokens"),
        ("azure", "ours", "max_completion_tokens"),
    ],
)
def test_the_token_limit_has_the_name_that_the_model_heeds(
    provider, name, field, server, model, ask
):
    ask(model(provider, model=name, max_tokens=9, temperature=0))
    body = server.calls[0].body
    del body["messages"]
    assert body == {"model": name, field: 9, "temperature": 0, "store": False}


def test_extra_body_is_merged_at_every_depth(server, model, ask):
    extra = {"generationConfig": {"seed": 1}}
    ask(model("gemini", max_tokens=9, extra_body=extra))
    assert server.calls[0].body["generationConfig"] == {"maxOutputTokens": 9, "seed": 1}


def test_gemini_blocks_a_prompt_without_any_candidate(server, model, ask):
    server.script(web.json_response({"promptFeedback": {"blockReason": "OTHER"}}))
    assert ask(model("gemini")).outcome is Outcome.BLOCKED


def test_dashscopes_words_have_their_own_meanings(server, model, ask):
    def error(status, code, message):
        return web.json_response({"error": {"code": code, "message": message}}, status=status)

    server.script(
        error(429, "insufficient_quota", "Allocated quota exceeded, please increase your limit."),
        error(400, "data_inspection_failed", "Input data may contain inappropriate content."),
        error(
            400, "Arrearage", "Access denied, please make sure your account is in good standing."
        ),
    )
    assert ask(model()).outcome is Outcome.BLOCKED
    with pytest.raises(ModelUnusableError, match="Add credit"):
        ask(model())


def test_rest_by_default_sends_an_image_and_a_context(server, model, ask):
    server.script(web.json_response({"report": "双肺未见异常。"}))
    context = PatientContext(61, Sex.FEMALE, "气促")
    reply = ask(model("rest"), Question("Report.", images=(b"a", b"b"), context=context))
    assert (reply.outcome, reply.text, reply.usage) == (Outcome.OK, "双肺未见异常。", None)
    (call,) = server.calls
    assert call.images == [b"a"]
    sent = {"prompt": "Report.", "age": 61, "sex": "F", "indication": "气促"}
    assert json.loads(call.body["context"]) == sent


def test_rest_follows_a_described_json_format(server, model, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.script(web.json_response({"out": [{"text": "Clear lungs"}], "code": 7}))
    described = model(
        "rest",
        body="json",
        fields={"in": {"films": "{{images}}", "age": "{{age}}", "q": "Q: {{prompt}}"}, "beam": 3},
        report_path="out.0.text",
        finish_path="code",
        finish_reasons={"0": "ok", "7": "truncated"},
        auth_header="X-Token",
        api_key_env="TEST_KEY",
    )
    reply = ask(described, Question('"{{age}}', images=(b"a", b"b"), context=PatientContext(61)))
    assert (reply.outcome, reply.text) == (Outcome.TRUNCATED, "Clear lungs")
    (call,) = server.calls
    assert call.body == {
        "in": {"films": ["YQ==", "Yg=="], "age": 61, "q": 'Q: "{{age}}'},
        "beam": 3,
    }
    assert call.headers["x-token"] == KEY
