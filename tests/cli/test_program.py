"""What belongs to the whole program, and to no one command."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import typer
from typer.testing import CliRunner

from cxreval.cli import build_app
from cxreval.cli.contents import PANELS
from cxreval.cli.output import ProgressLog


def test_help_lists_every_command_under_a_heading():
    listed = [name for names in PANELS.values() for name in names]
    assert list(typer.main.get_command(build_app()).commands) == listed
    shown = CliRunner().invoke(build_app(), ["-h"]).output
    assert sorted(PANELS, key=shown.index) == list(PANELS)


def test_version():
    result = CliRunner().invoke(build_app(), ["--version"])
    assert (result.exit_code, result.output) == (0, f"cxreval {version('cxreval')}\n")


def test_a_log_gets_a_line_every_ten_seconds_and_one_at_the_end(capsys):
    second = 0
    log = ProgressLog(lambda: second)
    for second in range(26):
        log("asking", second, 25)
    log("asking", 25, 25)
    assert capsys.readouterr().err.splitlines() == [f"asking: {n}/25" for n in (10, 20, 25)]


def test_chinese_arguments_are_read_under_an_ascii_locale(tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "cxreval", "score", "左侧气胸", "左侧气胸。", "--age=3月", "--json"],
        cwd=tmp_path,
        env=os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
        capture_output=True,
    )
    assert json.loads(result.stdout)["total"] == 1


def test_an_argument_in_another_encoding_is_refused():
    garbled = "左侧气胸".encode("gb18030").decode("utf-8", "surrogateescape")
    result = CliRunner().invoke(build_app(), ["extract", garbled])
    assert result.exit_code == 2 and "not UTF-8" in result.output
