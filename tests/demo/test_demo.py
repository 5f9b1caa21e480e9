import os
import subprocess
import sys

import pytest

from cxreval.demo.building import DATASET, MODELS, build_demo
from cxreval.demo.studies import STUDIES
from cxreval.domain.errors import UsageError
from cxreval.workspace import Workspace


def test_the_demo_runs_in_a_workspace_of_its_own_and_exposes_each_fault(tmp_path):
    team = tmp_path / "team"
    elsewhere = {"CXREVAL_WORKSPACE": str(team), "CXREVAL_DATABASE_URL": f"sqlite:///{team}.db"}
    done = subprocess.run(
        [sys.executable, "-m", "cxreval", "demo", "--no-serve"],
        cwd=tmp_path,
        env=os.environ | elsewhere,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cxreval-demo"]
    assert "simulated" in done.stdout
    with Workspace(tmp_path / "cxreval-demo") as workspace:
        assert len(list(workspace.datasets.cases(DATASET))) == STUDIES
        terse, mirrored, blind = statuses = [workspace.runs.status(model) for model in MODELS]
        assert all(status.run.simulated for status in statuses)
        assert all(status.outcomes == {"ok": STUDIES} for status in statuses)
        assert blind.total < min(terse.total, mirrored.total)
        assert max(terse.total, mirrored.total) < 0.95
        prompt = workspace.prompts.add("complete", "请描述胸片，写明心影大小及有无结节。")
        assert workspace.runs.run(DATASET, "sim-terse", prompt=prompt).total > 0.95


def test_a_folder_in_use_is_left_alone(workspace):
    (workspace.root / "cxreval.toml").write_text("", "utf-8")
    with pytest.raises(UsageError, match="not by the demo"):
        build_demo(workspace)
    assert [path.name for path in workspace.root.iterdir()] == ["cxreval.toml"]
