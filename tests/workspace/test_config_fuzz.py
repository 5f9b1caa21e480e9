"""Whatever `cxreval.toml` holds, reading it gives settings or a message, never a traceback."""

import random
import re
from contextlib import suppress
from importlib.resources import files

import pytest

from cxreval.domain.errors import CxrevalError
from cxreval.imaging.settings import RenderSettings
from cxreval.models.provider import provider_type
from cxreval.workspace.compliance import ComplianceSettings
from cxreval.workspace.config import ScoringSettings, load_config

STARTER = (files("cxreval.workspace") / "starter.toml").read_text(encoding="utf-8")
FULL = "\n".join(re.findall(r"^# (\[.*|\w+ = .*)$", STARTER, re.M))
VALUES = (
    *("0", "-1", "1.5", "1e400", "nan", "-inf", "9" * 30, "9" * 5000, "true", "'yes'", "'nan'"),
    *("''", "' '", "'中文'", r'"a\u0000b"', r'"a\nb"', f"'{'x' * 5000}'", "'~nobody-here/a'"),
    *("'.'", "'..:f'", "':'", "'a.py:f'", r'"a\u0000.py:f"', "'{{ x }}'", "'`'", "'http://['"),
    *("1979-05-27", "07:32:00", "1979-05-27T07:32:00Z", "[]", "[1, 'a']", "[[]]", "['']", "{}"),
    *("{ a = 1 }", "{ a = nan }", "{ a = 1979-05-27 }", f"{{ a = {'9' * 30} }}", "{ call = -1 }"),
    *("{ a = '{{ image }}' }", "[" * 400 + "]" * 400, "{ a = " * 150 + "1" + " }" * 150),
)
PROVIDERS = {
    "openai": {"model": "'m'", "base_url": "'http://127.0.0.1:8000/v1'"},
    "anthropic": {"model": "'m'"},
    "gemini": {"model": "'m'"},
    "azure": {"model": "'m'", "base_url": "'http://127.0.0.1:8000'"},
    "rest": {"base_url": "'http://127.0.0.1:9000/report'"},
    "python": {"function": "'a.py:f'"},
    "recorded": {"path": "'answers.jsonl'"},
}


def read_everything(workspace, content):
    """Gives the models that loaded. Listing them uses no network."""
    (workspace.root / "cxreval.toml").write_bytes(content)
    listed = []
    for read in (
        lambda: listed.extend(workspace.models.list()),
        lambda: workspace.home.config.section("render", RenderSettings),
        lambda: workspace.home.config.section("compliance", ComplianceSettings),
        workspace.runs.scorer,
    ):
        with suppress(CxrevalError):
            read()
    return [model.name for model in listed if not model.problem]


def table(name, values):
    return "\n".join([f"[{name}]", *(f"{key} = {value}" for key, value in values.items())]).encode()


@pytest.fixture(autouse=True)
def _files(workspace):
    (workspace.root / "answers.jsonl").write_text('{"id": "a", "text": "Clear."}')
    for name in "a.py", "my_model.py":
        (workspace.root / name).write_text("def f(prompt): ...")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_any_value_of_any_setting_of_a_model(workspace, provider):
    sound = {"provider": f"'{provider}'", **PROVIDERS[provider]}
    assert read_everything(workspace, table("models.m", sound)) == ["m"]
    keys = provider_type(provider).settings_type.__struct_fields__
    everything = [(key, value) for key in keys for value in VALUES]
    for key, value in random.Random(provider).sample(everything, 30):
        read_everything(workspace, table("models.m", sound | {key: value}))


@pytest.mark.parametrize(
    ("section", "shape"),
    [("render", RenderSettings), ("scoring", ScoringSettings), ("compliance", ComplianceSettings)],
)
def test_any_value_of_any_other_setting(workspace, section, shape):
    for key in shape.__struct_fields__:
        for value in VALUES:
            form = f"[{value}]" if key == "lexicons" else value
            assert not read_everything(workspace, table(section, {key: form}))


def test_damaged_files(workspace):
    assert len(read_everything(workspace, FULL.encode())) == 5
    rng, survived = random.Random(1), 0
    for _ in range(100):
        content = bytearray(FULL.encode())
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(content)), rng.randrange(len(content))
            pieces = (b"", rng.randbytes(1), content[other : other + 30], b"\n[[models]]\n")
            marks = rng.choice("[]{}=.'\"\\#\n“＝\xa0").encode()
            content[at : at + rng.randrange(8)] = rng.choice((*pieces, marks))
        survived += bool(read_everything(workspace, bytes(content)))
    assert 0 < survived < 100


def test_a_folder_in_the_files_place_is_named(tmp_path):
    with pytest.raises(CxrevalError, match=tmp_path.name):
        load_config(tmp_path)
