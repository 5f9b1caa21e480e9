"""On a full or read-only disk: a message that says so, nothing lost, and success after."""

import os
import re
import shutil

import pytest
import sqlalchemy as sa

from cxreval import Workspace
from cxreval.domain.accounts import Role
from tests.support import disks
from tests.support.accounts import cheap_hashes, sign_in, visitor  # noqa: F401
from tests.support.dicom import write_dicom
from tests.support.disks import cxreval
from tests.support.lived_in import CASES, PATIENT, import_cases
from tests.support.model_server import ModelServer
from tests.support.runs import REFERENCE, configure, make_cases, record, rows, save_cases
from tests.support.studies import run_model

# SQLite takes the first 32 KiB to open its log, and the next dozen for an audit event.
FREE_KIB = (0, 8, 36, 44, 48, 72, 120, 200, 340, 600, 1000, 4000)
COMMANDS = [
    ("used", "dataset import ../sources/more.jsonl --name more --no-masking"),
    ("used", "run --dataset chest --model other"),
    ("used", "rescore other --rubric classic"),
    ("used", "export m --out earlier.xlsx"),
    ("used", "report m --out earlier.html"),
    ("used", "render ../sources/a.dcm --out pictures --no-masking"),
    ("used", "deidentify ../sources/a.dcm --out copies --no-masking"),
    ("used", "backup saved.zip"),
    ("new", "init"),
    ("new", "dataset import ../sources/cases.jsonl --name chest --no-masking"),
    ("new", "restore ../sources/saved.zip --key ../used/.cxreval/key"),
]
EARLIER = ("earlier.xlsx", "earlier.html")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A used workspace, a folder for a new one, and the files that commands read."""
    folder = tmp_path_factory.mktemp("original")
    for name in ("sources", "used", "new"):
        (folder / name).mkdir()
    sources = folder / "sources"
    write_dicom(sources / "a.dcm")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CXREVAL_")]:
            patch.delenv(name)
        with Workspace(tmp_path_factory.mktemp("elsewhere")) as elsewhere:
            import_cases(elsewhere, sources, others=[REFERENCE] * 9)
        (sources / "cases.jsonl").rename(sources / "more.jsonl")
        with Workspace(folder / "used") as used:
            import_cases(used, sources)
            answers = dict.fromkeys([*CASES, "c0", "c1", "c2"], REFERENCE)
            configure(used, record(used, answers), record(used, answers, "other"))
            used.runs.run("chest", "m")
            used.runs.run("chest", "other", limit=1)
            used.backups.create(sources / "saved.zip")
    for name in EARLIER:
        (folder / "used" / name).write_bytes(b"yesterday's")
    return folder


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    return tmp_path_factory.mktemp("disk")


@pytest.fixture(scope="module")
def inside(disk):
    with disks.small_disk(disk) as call:
        yield call


def assert_explained(result, cause):
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == 1, result
    assert re.search(cause, result.stderr.splitlines()[-1]), result.stderr


def failures_until_it_fits(inside, disk, folder, line):
    """The user frees a little more each time, and tries again."""
    for free in FREE_KIB:
        inside(disks.leave_free, disk, free * 1024)
        result = inside(cxreval, disk / folder, line)
        inside(disks.make_room, disk)
        if result.returncode == 0:
            assert free and "Traceback" not in result.stderr
            return
        assert_explained(result, "(?i)free (some )?space")
        yield result
    pytest.fail(f"It never recovered: {result.stderr}")


def results(inside, folder):
    assert inside(cxreval, folder, "audit verify").returncode == 0
    return rows(inside(cxreval, folder, "export m"))


@pytest.mark.parametrize(("folder", "line"), COMMANDS)
def test_a_full_disk(inside, disk, original, folder, line):
    inside(disks.lay_out, disk, original)
    before = results(inside, disk / "used")
    for _ in failures_until_it_fits(inside, disk, folder, line):
        files = inside(disks.contents, disk)
        assert [name for name in files if re.search(r"\.partial|scratch/|^used/saved", name)] == []
        assert [files[f"used/{name}"] for name in EARLIER] == [b"yesterday's"] * 2
    assert results(inside, disk / ("new" if "restore" in line else "used")) == before != []
    files = inside(disks.contents, disk)
    assert [name for name in files if not files[name] and "/locks/" not in name] == []


def test_a_purge_that_runs_out_of_room_says_how_far_it_got(inside, disk, original):
    inside(disks.lay_out, disk, original)
    told = []
    for result in failures_until_it_fits(inside, disk, "used", f"dataset purge {PATIENT} --yes"):
        told.append(result.stderr)
        if "with no patient" in result.stderr:
            break
    assert any("pictures are erased, but not their records" in message for message in told)
    assert inside(cxreval, disk / "used", "dataset purge").returncode == 0
    stored = b"".join(inside(disks.contents, disk / "used/.cxreval").values())
    assert CASES[0].encode() not in stored
    assert [row["case"] for row in results(inside, disk / "used")] == ["c0", "c1", "c2"]


def test_a_run_stops_paying_when_it_cannot_store(inside, disk, workspace):
    cases, line = 40, "run --dataset chest --model m --json"
    save_cases(workspace, make_cases(workspace, cases))
    workspace.close()
    with ModelServer() as model:
        configure(workspace, model.toml("m", concurrency=2))
        inside(disks.lay_out, disk, workspace.root)
        inside(disks.leave_free, disk, 300 * 1024)
        assert_explained(inside(cxreval, disk, line), "free space")
        assert 0 < len(model.calls) < cases
        inside(disks.make_room, disk)
        [run] = rows(inside(cxreval, disk, line))
        assert (run["outcomes"]["ok"], len(model.calls) <= cases + 2) == (cases, True)


def assert_refused_and_unchanged(inside, root):
    before = inside(disks.contents, root)
    for folder, line in [*COMMANDS, ("used", f"dataset purge {PATIENT} --yes"), ("used", "runs")]:
        assert_explained(inside(cxreval, root / folder, line), "(may|be) .*writ")
    assert inside(cxreval, root / "used", "score Normal. Normal.").returncode == 0
    assert inside(disks.contents, root) == before


def test_a_read_only_disk(inside, disk, original):
    inside(disks.lay_out, disk, original)
    inside(disks.remount, disk, "ro")
    try:
        assert_refused_and_unchanged(inside, disk)
    finally:
        inside(disks.remount, disk, "rw")


def test_a_user_who_may_only_read(original, tmp_path):
    root = shutil.copytree(original, tmp_path / "copy")
    for path in root.rglob("*"):
        path.chmod(0o500)
    with disks.ordinary_user() as inside:
        assert_refused_and_unchanged(inside, root)


def test_a_server_that_cannot_write_shows_results_but_no_unrecorded_film(workspace, tokens, server):
    save_cases(workspace, make_cases(workspace, 2))
    run_model(workspace, "m", [REFERENCE] * 2)
    engine = workspace.home.database.engine
    sa.event.listen(engine, "checkout", lambda to, *_: to.execute("PRAGMA query_only=ON"))
    with visitor(server, token=tokens[Role.VIEWER]) as person:
        assert person.get("/api/runs/m/summary").status_code == 200
        for refused in (person.get("/film?dataset=chest&case=c0"), sign_in(person, "viewer")):
            assert (refused.status_code, "full or read-only" in refused.text) == (503, True)
