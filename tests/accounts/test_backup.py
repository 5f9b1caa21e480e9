import random
import re
import zipfile

import pytest

from cxreval import Workspace
from cxreval.domain.accounts import Role
from cxreval.domain.errors import CxrevalError, InputError, UsageError
from tests.support.accounts import PASSWORD, add_team, cheap_hashes  # noqa: F401
from tests.support.lived_in import import_cases, live_in
from tests.support.runs import configure


@pytest.fixture
def saved(workspace, tmp_path):
    import_cases(workspace, tmp_path)
    configure(workspace, "[scoring]\nrubric = 'rules/严格.toml'")
    (workspace.root / "rules").mkdir()
    (workspace.root / "rules/严格.toml").write_text("extends = 'clinical'", encoding="utf-8")
    workspace.backups.create(tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


@pytest.fixture
def key(workspace):
    return workspace.home.private / "key"


@pytest.fixture
def new(tmp_path):
    with Workspace(tmp_path / "new") as opened:
        yield opened


def report(workspace, run):
    """Less the minute in which it was printed."""
    html = workspace.analysis.report([run])
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "", html, count=1)


def test_a_restored_backup_gives_the_same_report_on_either_database(
    each_database, workspace, key, postgres, tmp_path, monkeypatch
):
    run, tokens = live_in(workspace, tmp_path), add_team(workspace)
    session = workspace.sign_in.with_password("admin", PASSWORD, "")
    expected, checkpoint = report(workspace, run), workspace.audit.verify().checkpoint
    workspace.backups.create(tmp_path / "saved.zip")
    for name, url in {"sqlite": "", "postgresql": postgres.new_database()}.items():
        monkeypatch.setenv("CXREVAL_DATABASE_URL", url)
        with Workspace(tmp_path / name) as new:
            new.backups.restore(tmp_path / "saved.zip", key)
            assert [e.action for e in new.audit.page(limit=2)] == [
                "backup.restore",
                "backup.create",
            ]
            with new.home.database.write() as connection:
                connection.exec_driver_sql("DELETE FROM digests")
            assert report(new, run) == expected
            assert list(new.runs.answers(run)) == list(workspace.runs.answers(run))
            assert new.review.history() == workspace.review.history()
            assert set(new.home.images.names()) == set(workspace.home.images.names())
            assert new.audit.verify([checkpoint]).intact
            assert new.sign_in.by_token(tokens[Role.VIEWER]) and not new.sign_in.by_session(session)
            assert import_cases(new, tmp_path, "later").id > len(workspace.datasets.list())


def test_a_backup_never_holds_the_key(workspace, saved):
    secret = workspace.home.key.secret
    with zipfile.ZipFile(saved) as archive:
        content = saved.read_bytes() + b"".join(map(archive.read, archive.namelist()))
    assert b"SQLite format" in content
    assert secret not in content and secret.hex().encode() not in content
    assert list(workspace.home.scratch.iterdir()) == []


def test_the_settings_come_back_but_replace_nothing(saved, key, new):
    new.root.mkdir()
    configure(new, "# mine")
    restored = new.backups.restore(saved, key)
    assert restored.settings == ("cxreval.toml", "rules/严格.toml")
    assert "cxreval.toml was kept" in restored.left_out[0]
    assert (new.root / "cxreval.toml").read_text(encoding="utf-8") == "# mine"
    assert (new.root / "rules/严格.toml").exists()


def test_it_takes_the_right_key(saved, key, new, monkeypatch):
    with pytest.raises(UsageError, match="does not hold its key"):
        new.backups.restore(saved)
    monkeypatch.setenv("CXREVAL_KEY", "ab" * 32)
    with pytest.raises(UsageError, match="another key"):
        new.backups.restore(saved)
    monkeypatch.setenv("CXREVAL_KEY", key.read_text(encoding="ascii"))
    assert new.backups.check(saved).pictures == 5
    assert not (new.home.private / "cxreval.db").exists()
    assert new.backups.restore(saved).pictures == 5


def test_nothing_is_overwritten(workspace, saved, key, new, tmp_path):
    with pytest.raises(UsageError, match="holds no data"):
        new.backups.create(tmp_path / "empty.zip")
    with pytest.raises(UsageError, match="never replaces"):
        workspace.backups.create(saved)
    with pytest.raises(UsageError, match="beside the key"):
        workspace.backups.create(workspace.home.private / "saved.zip")
    with pytest.raises(UsageError, match="holds data already"):
        workspace.backups.restore(saved)
    own = new.home.key
    with pytest.raises(UsageError, match="has another key"):
        new.backups.restore(saved, key)
    assert new.home.existing_key() == own


@pytest.mark.parametrize("member", ["settings/cxreval.toml", "cxreval.db", "pictures", "manifest"])
def test_an_altered_backup_restores_no_row(saved, key, new, tmp_path, member):
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(tmp_path / "bad.zip", "w") as altered:
        for name in whole.namelist():
            data = whole.read(name)
            altered.writestr(name, data[:-1] + b"#" if name.startswith(member) else data)
    with pytest.raises(CxrevalError, match=r"bad\.zip"):
        new.backups.restore(tmp_path / "bad.zip", key)
    assert not (new.root / "cxreval.toml").exists()
    assert new.backups.restore(saved, key).pictures == 5


def test_damage_anywhere_is_either_named_or_harmless(saved, key, new):
    whole, rng, bad = saved.read_bytes(), random.Random(0), saved.with_name("bad.zip")
    expected, refused = new.backups.check(saved, key), 0
    directory = range(whole.index(b"PK\1\2"), len(whole))
    for at in [*rng.sample(range(len(whole)), 30), *rng.sample(directory, 150)]:
        bad.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        try:
            assert new.backups.check(bad, key) == expected
        except CxrevalError:
            refused += 1
    assert refused > 60
    bad.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        new.backups.check(bad, key)


def test_a_lost_picture_is_named_and_the_rest_is_saved(workspace, saved):
    lost = next(workspace.home.images.names())
    workspace.home.images.delete(lost)
    backup = workspace.backups.create(saved.with_name("later.zip"))
    assert backup.pictures == 4 and lost in backup.left_out[0]
