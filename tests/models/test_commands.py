import json
import re

import pytest
from typer.testing import CliRunner

from cxreval.cli import build_app
from cxreval.domain.errors import UsageError
from tests.support.model_server import REPORT, Act


@pytest.fixture
def cxreval(workspace, monkeypatch):
    monkeypatch.setenv("CXREVAL_WORKSPACE", str(workspace.root))
    return lambda *arguments: CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def test_init_writes_examples_that_are_all_valid(cxreval, workspace):
    assert cxreval("init").exit_code == 0
    path = workspace.root / "cxreval.toml"
    assert workspace.models.list() == []
    active = re.sub(r"^# (?=\[|\w+ = )", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    path.write_text(active, encoding="utf-8")
    providers = [
        workspace.models.load(n).settings.provider for n in workspace.home.config.model_names
    ]
    assert providers == ["openai", "recorded", "rest", "python", "openai"]
    assert workspace.home.config.scoring.reader == "local"
    with pytest.raises(UsageError, match="exists already"):
        cxreval("init")
    assert path.read_text(encoding="utf-8") == active


def test_model_test_sends_one_drawn_film(cxreval, server, model):
    model(price={"input": 1, "output": 10, "currency": "CNY"})
    result = cxreval("model", "test", "m", "--json")
    row = json.loads(result.stdout)
    assert (result.exit_code, row["text"], row["cost"], row["currency"]) == (
        0,
        REPORT,
        0.002,
        "CNY",
    )
    (call,) = server.calls
    assert call.images[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("act", "advice"), [(Act.TRUNCATE, "max_tokens"), (Act.FAIL, "HTTP 500"), (Act.BLOCK, "filter")]
)
def test_model_test_explains_a_failure_without_retrying(act, advice, cxreval, server, model):
    model()
    server.answer = act
    result = cxreval("model", "test", "m")
    assert (result.exit_code, len(server.calls)) == (1, 1)
    assert advice in result.stderr
    assert re.search("Cost +unknown", result.stdout)


def test_model_list_shows_good_models_beside_broken_ones(cxreval, server, configure):
    configure(server.toml("m", simulated=True) + '[models.broken]\nprovider = "rest"\n')
    result = cxreval("model", "list")
    assert (result.exit_code, server.calls) == (2, [])
    assert "(simulated)" in result.stdout
    assert "[models.broken]" in result.stderr


def test_prompts_are_added_listed_and_shown(cxreval, tmp_path):
    draft = tmp_path / "draft.txt"
    for text in ("请写报告。", "请为{{ age }}的患者写报告。"):
        draft.write_text(text, encoding="utf-8-sig")
        cxreval("prompt", "add", "ours", str(draft))
    assert cxreval("prompt", "show", "ours").stdout == "请为{{ age }}的患者写报告。\n"
    *_, earlier = map(json.loads, cxreval("prompt", "list", "--all", "--json").stdout.splitlines())
    assert cxreval("prompt", "show", f"ours@{earlier['version']}").stdout == "请写报告。\n"
