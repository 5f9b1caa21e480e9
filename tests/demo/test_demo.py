import os
import subprocess
import sys

import pytest

from cxreval.demo.building import DATASET, MODELS, build_demo
from cxreval.demo.studies import STUDIES
from cxreval.domain.errors import UsageError
from cxreval.domain.reviews import Cause
from cxreval.improve.losses import Sight
from cxreval.workspace import Workspace


def assert_each_loop_has_content(workspace, shown):
    assert {review.cause for review in workspace.review.history()} == set(Cause)
    assert "to 1.000 on demo-26" in shown
    assert "4 answer(s) fall, and 0 rise" in shown
    assert "% → 100.0%" in shown
    assert "got worse: fail" in shown
    assert workspace.drafts.counts() == {f"{DATASET}-more": 6}
    variants, blind, terse = workspace.probes.results()
    assert (len(variants.losses), blind.sight, terse.sight) == (6, Sight.IGNORES, Sight.LOOKS)
    assert "请务必描述心影大小" in shown
    searches = {one.model: one.significant for one in workspace.coaching.searches()}
    assert searches == {"sim-terse": True, "sim-mirrored": False}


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
        assert_each_loop_has_content(workspace, done.stdout)
        prompt = workspace.prompts.add("complete", "请描述胸片，写明心影大小及有无结节。")
        assert workspace.runs.run(DATASET, "sim-terse", prompt=prompt).total > 0.95


def test_a_folder_in_use_is_left_alone(workspace):
    (workspace.root / "cxreval.toml").write_text("", "utf-8")
    with pytest.raises(UsageError, match="not by the demo"):
        build_demo(workspace)
    assert [path.name for path in workspace.root.iterdir()] == ["cxreval.toml"]
