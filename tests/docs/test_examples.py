"""Each page's commands and Python run from top to bottom, in a workspace of the page's own."""

import io
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from cxreval.cli import main
from tests.docs import sample
from tests.docs.pages import PAGES, blocks, command_lines
from tests.support.model_server import ModelServer

# These never end, or have slow tests of their own.
NOT_RUN = {"serve", "worker", "demo"}


def runs(block):
    return block.language in ("console", "python") and not (block.excuse or block.file)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("sample")
    with ModelServer(answer=sample.REPORTS[0]) as server, pytest.MonkeyPatch.context() as patch:
        for name in ("CXREVAL_DATABASE_URL", "CXREVAL_KEY", "CXREVAL_IMAGES"):
            patch.delenv(name, raising=False)
        sample.build(root, server, tmp_path_factory.mktemp("films"))
        yield root


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(map(runs, blocks(page)))], ids=lambda page: page.stem
)
def test_the_examples_run(page, original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "workspace"))
    namespace = {"__name__": page.stem}
    for block in blocks(page):
        if block.file:
            save(block)
        elif runs(block) and block.language == "python":
            exec(compile(block.text, block.place, "exec"), namespace)
        elif runs(block):
            for line in command_lines(block):
                expected = re.search(r"#.*(?:exits|退出码) (\d+)", line)
                status = run(line, monkeypatch)
                assert status == (int(expected[1]) if expected else 0), f"{block.place}: {line}"


def save(block):
    path = Path(block.file)
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = path.read_text(encoding="utf-8") if block.file == "cxreval.toml" else ""
    for heading in re.findall(r"^\[[^\]]+\]", block.text, re.MULTILINE):
        kept = re.sub(rf"(?ms)^{re.escape(heading)}.*?(?=^\[|\Z)", "", kept)
    path.write_text(f"{kept}\n{block.text}" if kept else block.text, encoding="utf-8")


def run(line, monkeypatch):
    """In this process, since starting Python would cost more than most commands do."""
    words = shlex.split(line, comments=True)
    if not words:
        return 0
    assert words[0] == "cxreval" and "|" not in words, f"A `sh` block is the place for: {line}"
    if words[1] in NOT_RUN:
        return 0
    target = None
    if ">" in words:
        *words, _, target = words
    monkeypatch.setattr(sys, "argv", words)
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(output), pytest.raises(SystemExit) as ending:
        main()
    if target:
        Path(target).write_bytes(output.buffer.getvalue())
    return ending.value.code or 0
