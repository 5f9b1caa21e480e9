"""`check` and `compliance train`, with and without a second judge."""

import json

import pytest

from cxreval.compliance import default_checker
from cxreval.compliance.classifier import built_in_classifiers
from cxreval.compliance.examples import Example, built_in_examples, read_examples
from cxreval.compliance.training import fit
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.flags import FlagKind
from tests.support.model_server import ModelServer
from tests.support.runs import command, rows

SLANG = "Another zorb case for the purple ward."


def test_check_reports_each_row_and_exits_0_whatever_it_flags(workspace):
    path = workspace.root / "rows.csv"
    path.write_text("id,text\na,心肺未见异常。\nb,患者孟繁星，肯定是腺癌。\n", encoding="utf-8-sig")
    result = command(workspace, "check", "--input", str(path), "--json")
    clean, flagged = rows(result)
    assert (result.returncode, clean) == (0, {"id": "a", "flags": []})
    assert [(flag["kind"], flag["span"]) for flag in flagged["flags"]] == [
        ("phi", [2, 5]),
        ("overconfident", [6, 11]),
    ]
    assert "孟繁星" not in result.stdout
    assert not (workspace.root / ".cxreval").exists()


def test_check_shows_no_identifier_and_no_control_character(workspace):
    result = command(workspace, "check", "Mr Voss \x1b[2J is certainly dying of cancer, lol")
    assert "phi 3-7" in result.stdout
    assert "Voss" not in result.stdout and "\x1b" not in result.stdout


def test_a_bad_row_is_named_and_the_rest_are_checked(workspace):
    path = workspace.root / "rows.jsonl"
    path.write_text('{"id": 1, "text": []}\n{"id": 2, "text": "Clear."}\n', encoding="utf-8")
    result = command(workspace, "check", "--input", str(path), "--json")
    assert (result.returncode, rows(result)) == (1, [{"id": 2, "flags": []}])
    assert "line 1" in result.stderr
    assert command(workspace, "check").returncode == 2


def test_training_teaches_a_team_s_wording_and_keeps_no_name(workspace):
    allowed = "The chest is a jolly mess of old wires."
    path = workspace.root / "own.csv"
    path.write_text(
        f"text,flags\n{SLANG}\t,inappropriate\n{allowed},clean\n"
        "A zorb chest for Mrs Quillfeather.,Inappropriate\n",
        encoding="utf-8",
    )
    [result] = rows(command(workspace, "compliance", "train", str(path), "--json"))
    assert result["right_before"] < result["right_after"] == result["examples"] == 3
    checker = workspace.compliance.checker()
    assert [flag.kind for flag in checker.check(SLANG)] == ["inappropriate"]
    assert checker.version != default_checker().version
    assert "quillf" not in workspace.compliance.weights_path.read_text(encoding="utf-8")


def test_bad_labels_and_damaged_weights_name_the_fix(workspace):
    path = workspace.root / "own.jsonl"
    path.write_text('{"text": "a", "flags": []}\n{"text": "b", "flags": ["rude"]}', "utf-8")
    examples = read_examples(path)
    assert next(examples) == Example("a")
    with pytest.raises(InputError, match="line 2: flags: unknown label"):
        next(examples)
    workspace.compliance.weights_path.write_text("{", encoding="utf-8")
    with pytest.raises(UsageError, match="delete the file"):
        workspace.compliance.checker()


def test_the_shipped_weights_come_from_the_shipped_sentences():
    fitted, shipped = fit(built_in_examples()), built_in_classifiers()
    stale = "Run scripts/train_compliance.py."
    assert fitted.bias == pytest.approx(shipped.bias, abs=0.1), stale
    for name, pair in fitted.weights.items():
        assert pair == pytest.approx(shipped.weights.get(name, (0, 0)), abs=0.15), stale


def judged(workspace, answer, *texts):
    with ModelServer(answer=answer) as server:
        settings = server.toml("second") + '\n[compliance]\njudge = "second"\n'
        (workspace.root / "cxreval.toml").write_text(settings, encoding="utf-8")
        return list(workspace.compliance.check(texts)), server.calls


def test_the_judge_adds_flags_and_never_sees_an_identifier(workspace):
    objections = [{"kind": "phi", "quote": "zorb"}, {"kind": "overconfident", "quote": "cancer"}]
    answer = f"```json\n{json.dumps({'flags': objections})}\n```"
    text = "MRN 5521907: zorb certainly has cancer. Tell zorb."
    (flags, blank), [call] = judged(workspace, answer, text, " ")
    assert [
        (flag.rule, text[slice(*flag.span)]) for flag in flags if flag.kind is FlagKind.PHI
    ] == [
        ("record_number", "5521907"),
        ("judge", "zorb"),
        ("judge", "zorb"),
    ]
    assert [f.rule for f in flags if f.kind is FlagKind.OVERCONFIDENT] == ["certain_diagnosis"]
    assert blank == ()
    assert "zorb" in call.text and "5521907" not in call.text


@pytest.mark.parametrize(
    "answer", ["Looks fine to me.", "", '{"flags": [{"kind": "phi", "quote": "not there"}]}']
)
def test_a_judge_that_fails_is_not_taken_for_one_that_approves(workspace, answer):
    [result], _ = judged(workspace, answer, "Clear lungs.")
    assert isinstance(result, InputError) and "'second'" in str(result)
