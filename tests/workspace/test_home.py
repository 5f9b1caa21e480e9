import os

import pytest

from cxreval.domain.errors import UsageError
from cxreval.workspace.home import Home


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_only_the_owner_can_read_the_private_folder(home):
    home.audit("start")
    assert home.private.stat().st_mode & 0o077 == 0
    assert (home.private / "key").stat().st_mode & 0o077 == 0


def test_the_key_can_move_to_the_environment_but_not_change(each_database, home, monkeypatch):
    key, file = home.key, home.private / "key"
    text = file.read_text(encoding="ascii")
    file.unlink()
    with pytest.raises(UsageError, match="missing"):
        Home(home.root).audit("start")
    for wrong, message in [("ab" * 32, "another key"), ("short", "64 hexadecimal")]:
        monkeypatch.setenv("CXREVAL_KEY", wrong)
        with pytest.raises(UsageError, match=message):
            Home(home.root).audit("start")
    monkeypatch.setenv("CXREVAL_KEY", text)
    assert Home(home.root).key == key
    assert not file.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[model.a]\nprovider = 'openai'", "Did you mean 'models'"),
        ("[scoring]\nrubrik = 'classic'", r"\[scoring\]: unknown field `rubrik`.*'rubric'"),
        ("[scoring]\nlexicons = 3", "lexicons"),
        ("[models.qwen2.5]\nprovider = 'openai'", r'\[models."qwen2.5"\]'),
        ("[models]\nprovider = 'openai'", r"models\.NAME"),
        ('[models.a]\npath = "C:\\data\\a.jsonl"', "line 2.*Windows path"),
    ],
)
def test_mistakes_in_the_configuration_are_named(home, text, message):
    (home.root / "cxreval.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        _ = home.config.scoring


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_the_configuration_reads_as_notepad_saves_it(home, encoding):
    text = "# 放射科使用的评分标准，请勿修改\r\n[scoring]\r\nrubric = '评分标准.toml'\r\n"
    (home.root / "cxreval.toml").write_bytes(text.encode(encoding))
    assert home.config.scoring.rubric == "评分标准.toml"
