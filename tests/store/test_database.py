import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from cxreval.domain.errors import CxrevalError, InputError, NotFoundError, UsageError
from cxreval.store import migrations, versions
from cxreval.store.migrations.head import HEAD
from cxreval.store.tables import load_all
from cxreval.store.versions import VersionKind
from cxreval.workspace.audit import Audit
from cxreval.workspace.home import Home


def python(code, home):
    start = f"from cxreval.workspace.home import Home; home = Home({str(home.root)!r}); "
    return subprocess.Popen([sys.executable, "-c", start + code], stdout=subprocess.PIPE, text=True)


def test_migrations_build_exactly_the_tables(each_database, home):
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_current_head() == HEAD
    with home.database.read() as connection:
        ours = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate_")}
        context = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(context, load_all()) == []


def test_processes_that_start_together_share_one_schema_key_and_trail(each_database, home):
    code = "home.audit('start'); print(home.key.pseudonym('patient', '1'))"
    printed = {process.communicate()[0] for process in [python(code, home) for _ in range(3)]}
    assert printed == {home.key.pseudonym("patient", "1") + "\n"}
    assert [event.number for event in Audit(home).events()] == [3, 2, 1]
    assert Audit(home).verify().intact


def test_a_current_database_opens_without_alembic(each_database, home):
    home.audit("start")
    process = python("home.database; import sys; print('alembic' in sys.modules)", home)
    assert process.communicate()[0] == "False\n"


def test_a_newer_schema_is_refused(each_database, home):
    with home.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'future'"))
    with pytest.raises(UsageError, match="does not know"):
        Home(home.root).audit("start")


def test_a_damaged_file_is_named(home):
    (home.private / "cxreval.db").write_bytes(b"not a database" * 100)
    with pytest.raises(CxrevalError, match=r"cxreval\.db"):
        home.audit("start")


def test_a_bad_url_is_explained_without_its_password(monkeypatch, tmp_path):
    monkeypatch.setenv("CXREVAL_DATABASE_URL", "mysql://user:secret-word@localhost/db")
    with pytest.raises(UsageError, match="postgresql://") as caught:
        Home(tmp_path).audit("start")
    assert "secret-word" not in str(caught.value)


def test_a_failed_transaction_takes_nested_writes_with_it(each_database, home):
    with pytest.raises(ZeroDivisionError), home.database.write():
        home.audit("never")
        raise ZeroDivisionError
    assert list(Audit(home).events()) == []


def test_a_lock_ends_with_its_process(each_database, home):
    lock = home.database.lock("job")
    code = "lock = home.database.lock('job'); print(lock.try_acquire(), flush=True); "
    with python(code + "import time; time.sleep(60)", home) as holder:
        assert holder.stdout.readline() == "True\n"
        assert lock.is_held() and not lock.try_acquire()
        holder.kill()
    with lock.held():
        assert home.database.lock("job").is_held()
    assert not lock.is_held()


def test_versions_are_named_by_content(each_database, home):
    with home.database.write() as connection:
        first = versions.save(connection, VersionKind.MODEL, "a", {"size": 512, "pad": False})
        again = versions.save(connection, VersionKind.MODEL, "b", {"pad": False, "size": 512})
        assert first == again
        assert [kept.name for kept in versions.history(connection, VersionKind.MODEL)] == ["a"]
        assert versions.load(connection, VersionKind.MODEL, first, dict)["size"] == 512
        with pytest.raises(NotFoundError):
            versions.load(connection, VersionKind.PROMPT, first, dict)


def test_pictures_are_named_by_content(home):
    name = home.images.put(b"picture", ".PNG")
    assert name == home.images.put(b"picture", "png") != home.images.put(b"other", "png")
    assert home.images.get(name) == b"picture"
    home.images.delete(name)
    with pytest.raises(InputError, match=name):
        home.images.get(name)
    with pytest.raises(NotFoundError):
        home.images.get("../key")
