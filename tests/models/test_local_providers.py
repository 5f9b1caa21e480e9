"""The providers that need no server, and plug-ins."""

import io

import pytest
from PIL import Image

from cxreval.domain.cases import replacement_id
from cxreval.domain.errors import UsageError
from cxreval.domain.replies import Outcome
from cxreval.models.question import Question


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def recorded(workspace, configure):
    def load(text, name="answers.csv", encoding="utf-8", settings=""):
        (workspace.root / name).write_text(text, encoding=encoding)
        return configure(f'[models.m]\nprovider = "recorded"\npath = "{name}"\n{settings}')

    return load


@pytest.fixture
def function(workspace, configure):
    def load(source, settings=""):
        (workspace.root / "ours.py").write_text(source, encoding="utf-8")
        return configure(f'[models.m]\nprovider = "python"\nfunction = "ours.py:f"\n{settings}')

    return load


def outcomes(model, *names):
    return [r.outcome for r in model.ask_all([Question(name, case_id=name) for name in names])]


def test_recorded_answers_have_every_outcome(recorded):
    model = recorded(
        "id,text,outcome\na,Clear lungs.,\nb,Clear,length\nc,,\nd,I cannot help with that.,\n"
        "e,,blocked\n"
    )
    assert outcomes(model, *"abcdef") == list(Outcome)


def test_ids_as_spreadsheets_leave_them_join_or_say_why_not(recorded):
    model = recorded("id,text\n12.0,Clear lungs.\n7,Effusion.\nv1.0,Nodule.\n")
    found, dropped, other = model.ask_all([Question("", case_id=i) for i in ("12", "007", "v1")])
    assert found.text == "Clear lungs."
    assert (dropped.outcome, other.outcome) == (Outcome.ERROR, Outcome.ERROR)
    assert "leading zeros" in dropped.detail
    assert "leading zeros" not in other.detail


def test_recorded_answers_join_on_the_original_id(recorded, home):
    model = recorded("id,text\nACC123,Clear lungs.\n")
    assert outcomes(model, replacement_id(home.key, "ACC123")) == [Outcome.OK]


def test_the_answers_are_the_version_however_they_were_saved(recorded):
    version = recorded('{"id": 7, "text": "双肺纹理清晰，未见异常。"}\n', "a.jsonl").version
    assert (
        recorded("ID;Report\n 7 ;双肺纹理清晰，未见异常。\n", encoding="utf-16").version == version
    )
    assert recorded("id,text\n7,气胸\n").version != version


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("检查号,报告内容,AI报告", ""),
        ("Accession,report,prediction", ""),
        ("id,answer,text", ""),
        ("片号,text,v2", "id_column = '片号'\ntext_column = 'V2'"),
    ],
)
def test_the_models_column_is_taken_and_not_the_radiologists(recorded, header, settings):
    model = recorded(f"{header}\nA1,The radiologist's.,The model's.\n", settings=settings)
    assert model.ask_all([Question("", case_id="A1")])[0].text == "The model's."


def test_unknown_headers_are_met_with_the_settings_that_name_them(recorded):
    with pytest.raises(UsageError, match=r"'id' and 'text'.*text_column"):
        recorded("片号,v2\nA1,Clear.\n").check()


def test_two_answers_for_one_case_are_refused(recorded):
    with pytest.raises(UsageError, match=r"answers\.csv, line 3: a second"):
        recorded("id,text\na,One\na,Two\n").check()


def test_an_outcome_column_that_means_something_else_is_refused(recorded):
    with pytest.raises(UsageError, match="line 3: outcome: expected one of ok"):
        recorded("id,text,outcome\na,One,ＯＫ.\nb,Two,discharged\n").check()


def test_a_function_has_every_outcome(function):
    model = function(
        "def f(prompt):\n"
        "    return {'a': 'Clear lungs.', 'b': ('Clear', 'length'), 'c': None,\n"
        "            'd': '抱歉，我无法回答。', 'e': ('', 'blocked'), 'g': 3}[prompt]\n"
    )
    assert outcomes(model, *"abcdefg") == [*Outcome, Outcome.ERROR]


def test_a_function_gets_what_it_names_and_prints_to_standard_error(function, ask, capsys):
    film = io.BytesIO()
    Image.new("L", (3, 2)).save(film, "PNG")
    model = function(
        "print('loading')\n"
        "async def f(image, prompt, beams):\n"
        "    print('working')\n"
        "    return f'{image.mode} {image.size} {prompt} {beams}'\n",
        "options = { beams = 4 }",
    )
    reply = ask(model, Question("Report.", "Be brief.", (film.getvalue(),)))
    assert reply.text == "RGB (3, 2) Be brief.\n\nReport. 4"
    assert capsys.readouterr() == ("", "loading\nworking\n")


def test_a_function_can_ask_to_be_retried(function, ask):
    model = function(
        "from cxreval.models.failures import TransientError\n"
        "calls = []\n"
        "def f():\n"
        "    calls.append(1)\n"
        "    if len(calls) < 3:\n"
        "        raise TransientError('busy')\n"
        "    return str(len(calls))\n",
        "backoff = 0",
    )
    assert ask(model).text == "3"


def test_an_edited_function_is_a_new_version_and_is_the_one_called(function, ask):
    first = function("def f(): return 'one'")
    version, text = first.version, ask(first).text
    second = function("def f(): return 'two'")
    assert (text, ask(second).text) == ("one", "two")
    assert second.version != version


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(picture): ...", "must be among image"),
        ("import no_such_library", "no_such_library"),
        ("def g(): ...", "no attribute 'f'"),
        ("f = 3", "not a callable"),
    ],
)
def test_an_unusable_function_is_found_before_any_case(source, message, function):
    with pytest.raises(UsageError, match=message):
        function(source).check()


def test_a_provider_plugs_in_by_entry_point(tmp_path, configure, ask):
    (tmp_path / "echo_plugin.py").write_text(
        "from cxreval.domain.replies import Outcome, Reply\n"
        "from cxreval.models.provider import Provider\n"
        "class Echo(Provider):\n"
        "    async def send(self, question):\n"
        "        return Reply(Outcome.OK, question.text)\n",
        encoding="utf-8",
    )
    installed = tmp_path / "echo_plugin-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: echo-plugin\nVersion: 1\n", encoding="utf-8")
    (installed / "entry_points.txt").write_text(
        "[cxreval.providers]\necho = echo_plugin:Echo\n", encoding="utf-8"
    )
    assert ask(configure('[models.m]\nprovider = "echo"')).text == "Report."
