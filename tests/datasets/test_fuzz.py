"""Whatever the damage, a reader accepts or refuses, within bounds and with no name quoted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("reader", ["gold", "cases", "sheet", "review", "dicom", "archive"])
def test_damaged_files(reader, tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "tests.datasets.fuzzing", reader, tmp_path],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"CXREVAL_JOBS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout).keys() == {"accepted", "refused"}
