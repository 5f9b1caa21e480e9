"""What belongs to the whole program, and to no one command."""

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
