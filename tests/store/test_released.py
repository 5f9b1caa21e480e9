"""What users stored with a release opens, whole, in every later one."""

import shutil
from pathlib import Path

import pytest

from cxreval.workspace import Workspace
from tests.support.runs import command, rows

RELEASED = sorted((Path(__file__).parent / "released").glob("*.zip"))


@pytest.mark.parametrize("archive", RELEASED, ids=lambda path: path.stem)
def test_a_released_workspace_opens(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    with Workspace(tmp_path) as workspace:
        first, second, third = rows(command(workspace, "export", "m"))
        assert (first["text"], third["text"]) == ("右侧气胸。", "Small left effusion.")
        assert 0 < first["total"] < 1 and "13800000000" not in second["text"]
        cases = rows(command(workspace, "dataset", "export", "chest"))
        assert (cases[0]["age"], cases[2]["reference"]) == (61, "Small left effusion.")
        assert command(workspace, "audit", "verify").returncode == 0
        assert command(workspace, "preview", "m", "--rubric", "classic").returncode == 0
        [rescored] = rows(command(workspace, "rescore", "m", "--rubric", "classic", "--json"))
        assert rescored["scored"] == 3
