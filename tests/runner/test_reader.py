import json

import pytest

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.facts import Assertion, Category, Side
from cxreval.lexicon import load_lexicon
from cxreval.runner.reader_form import UnusableFormError, parse_form
from cxreval.scoring import Scorer, load_rubric
from tests.support.model_server import Act, ModelServer

TEXT = "所见：左侧气胸。结论：左侧气胸。"


def form(*facts, **rest):
    usual = {"quote": "左侧气胸", "concept": "pneumothorax", "assertion": "present", "side": "left"}
    return json.dumps({"facts": [usual | fact for fact in facts], **rest})


@pytest.fixture(scope="module")
def lexicon():
    return load_lexicon()


@pytest.fixture
def server():
    with ModelServer(form({})) as running:
        yield running


@pytest.fixture
def read(workspace, server, lexicon):
    def through_the_model(*texts, **settings):
        config = server.toml("m", **{"max_retries": 0} | settings)
        (workspace.root / "cxreval.toml").write_text(config, encoding="utf-8")
        return workspace.readers.read("m", texts, lexicon)

    return through_the_model


def test_quotes_become_spans_in_the_reports_order(lexicon):
    answer = f"<think>{{}}</think>```json\n{form({}, {'in_conclusion': True, 'explains': 0})}\n```"
    reading = parse_form(answer, TEXT, lexicon)
    first, second = reading.facts
    assert (first.span, second.span) == ((3, 7), (11, 15))
    assert (first.category, first.assertion) == (Category.PNEUMOTHORAX, Assertion.PRESENT)
    assert (first.side, first.sentence, second.sentence, second.explains) == (Side.LEFT, 0, 1, 0)
    assert reading.has_conclusion


def test_a_finding_without_a_concept_is_never_taken_as_normal(lexicon):
    reading = parse_form(form(unlisted=["odd  Shape"]), "An odd\nshape.", lexicon)
    assert reading.suspect == reading.unread == ((3, 12),)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (form({}, {"quote": "张三气胸"}), r"facts\[1\].quote is not in the report"),
        (form({"quote": " "}), "quote"),
        (form({"concept": "张三"}), "concept"),
        (form({"regions": ["张三"]}), "regions"),
        (form({"assertion": "张三"}), "assertion"),
        (form({"explains": 0}), "explains"),
        (form({"bbox": [10, 10, 90, 90]}), "bbox"),
        (form(all_clear="张三正常"), "all_clear"),
        ("{}", "facts"),
        ("张三有气胸", "JSON"),
    ],
)
def test_a_bad_form_is_refused_whole_and_not_repeated(answer, fault, lexicon):
    with pytest.raises(UnusableFormError, match=fault) as raised:
        parse_form(answer, TEXT, lexicon)
    assert "张三" not in str(raised.value)


def test_a_text_is_paid_for_once_by_each_reader(each_database, read, server):
    first = read(TEXT, TEXT, " ").readings
    assert read(TEXT).readings.read(TEXT) == first.read(TEXT)
    assert first.read(" ").facts == ()
    assert [(call.text, call.images) for call in server.calls] == [(TEXT, [])]
    assert read(TEXT, model="other").readings.name != first.name
    assert len(server.calls) == 2


def test_a_bad_form_gets_one_more_try_with_its_fault(read, server):
    server.script(form({"quote": "右侧气胸"}))
    assert not read(TEXT).failures
    assert "facts[0].quote is not in the report" in server.calls[1].body["messages"][0]["content"]


@pytest.mark.parametrize("answer", ["No idea.", Act.TRUNCATE, Act.REFUSE, Act.FAIL])
def test_a_failed_read_is_reported_and_not_cached(answer, read, server):
    server.answer = answer
    result = read(TEXT)
    with pytest.raises(InputError, match="The reader m@"):
        result.require([TEXT])
    server.answer = form({})
    assert not read(TEXT).failures


def test_the_score_follows_the_reader_and_names_it(read, server, lexicon):
    other = "That side has air where it should have none."
    server.answer = lambda call: form({"quote": call.text[:7]})
    readings = read(TEXT, other).readings
    score = Scorer(load_rubric("clinical"), lexicon).score(TEXT, other, reader=readings)
    assert score.total > 0.9
    assert score.reader == readings.name


def test_an_external_reader_is_sent_no_identifier(read, server):
    text = "联系电话：13812345678。左侧气胸。"
    (fact,) = read(text, external=True).readings.read(text).facts
    assert "13812345678" not in server.calls[0].text
    assert text[slice(*fact.span)] == "左侧气胸"


def test_recorded_answers_cannot_read(workspace, lexicon):
    config = '[models.m]\nprovider = "recorded"\npath = "a.csv"'
    (workspace.root / "cxreval.toml").write_text(config, encoding="utf-8")
    with pytest.raises(UsageError, match="only replays"):
        workspace.readers.read("m", [TEXT], lexicon)
