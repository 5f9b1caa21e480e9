import subprocess
import sys

import pytest

from cxreval.cli import main
from tests.support.clinic import sighted
from tests.support.model_server import ModelServer
from tests.support.runs import configure


@pytest.fixture
def model(workspace):
    """The server behind the model `m`, which reads the clinic's films unless told otherwise."""
    with ModelServer(sighted) as server:
        configure(workspace, server.toml("m", max_retries=0))
        yield server


@pytest.fixture
def cli(workspace, monkeypatch, capsys):
    """The command in this process, which saves each test the imports."""

    def run(*arguments):
        monkeypatch.chdir(workspace.root)
        monkeypatch.setenv("COLUMNS", "200")
        monkeypatch.setattr(sys, "argv", ["cxreval", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return run
