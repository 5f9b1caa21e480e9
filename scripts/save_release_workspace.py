"""Save a small, used workspace of this release, which every later one must open.

python scripts/save_release_workspace.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

RELEASED = Path(__file__).resolve().parents[1] / "tests" / "store" / "released"
GOLD = {"findings": [{"anatomy": "左肺下叶", "appearance": "结节影", "priority": "high"}]}
CASES = [
    {"id": "c1", "reference": "左侧气胸。", "age": 61, "sex": "F", "tags": {"site": "A"}},
    {"id": "c2", "reference": GOLD},
    {"id": "c3", "reference": "The lungs are clear."},
]
ANSWERS = ["右侧气胸。", "左下肺结节。联系电话13800000000。", "Small left effusion."]
COMMANDS = [
    ["dataset", "import", "cases.jsonl", "--name", "chest"],
    ["run", "--dataset", "chest", "--model", "m"],
    ["review", "decide", "m", "c3", "--reference", "Small left effusion.", "--promote"],
    ["gate", "m"],
]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    answers = [{"id": case["id"], "text": text} for case, text in zip(CASES, ANSWERS, strict=True)]
    for file, rows in (("cases.jsonl", CASES), ("answers.jsonl", answers)):
        (folder / file).write_text("\n".join(map(json.dumps, rows)), "utf-8")
    settings = '[models.m]\nprovider = "recorded"\npath = "answers.jsonl"\n'
    (folder / "cxreval.toml").write_text(settings, "utf-8")
    for command in COMMANDS:
        environment = os.environ | {"CXREVAL_WORKSPACE": name, "LOGNAME": "tester"}
        done = subprocess.run(
            [sys.executable, "-m", "cxreval", *command], cwd=name, env=environment
        )
        assert done.returncode == (command[0] == "gate"), command
    shutil.make_archive(str(RELEASED / version("cxreval")), "zip", folder)
