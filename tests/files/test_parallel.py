import os
import subprocess
import sys
from itertools import count, islice

import pytest

from cxreval.domain.errors import InputError, UsageError
from cxreval.files import parallel
from cxreval.files.parallel import cores, parallel_map
from tests.support import jobs


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("CXREVAL_JOBS", "2")


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_A_POOL_S", 0.0)
    monkeypatch.setattr(parallel, "_BATCH_S", 0.0)


def test_a_small_job_stays_in_this_process():
    assert set(parallel_map(lambda _: os.getpid(), range(50))) == {os.getpid()}


def test_an_endless_job_streams_in_order_from_other_processes(eager):
    source = count()
    results = list(islice(parallel_map(jobs.with_pid, source), 40))
    assert [item for item, _ in results] == list(range(40))
    assert results[-1][1] != os.getpid()
    assert next(source) < 50


def test_an_error_in_a_worker_reaches_the_caller(eager):
    with pytest.raises(InputError, match="seven"):
        list(parallel_map(jobs.refuse_seven, range(10)))


def test_an_item_that_kills_its_worker_costs_only_itself(eager):
    results = parallel_map(jobs.die_on_seven, range(14), crashed=lambda item: -item)
    assert list(results) == [-7 if item == 7 else item for item in range(14)]


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import time\nfrom cxreval.files import parallel\nparallel._WORTH_A_POOL_S = 0\n"
        "print(len(list(parallel.parallel_map(time.sleep, [0.02] * 12))))",
        encoding="utf-8",
    )
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["12"]


def test_a_bad_job_count_is_named(monkeypatch):
    monkeypatch.setenv("CXREVAL_JOBS", "many")
    with pytest.raises(UsageError, match="CXREVAL_JOBS"):
        cores()
