from pathlib import Path

import pytest

from tests.support.postgres import Postgres


@pytest.fixture(autouse=True)
def _no_real_workspace(monkeypatch):
    for name in ("CXREVAL_WORKSPACE", "CXREVAL_DATABASE_URL", "CXREVAL_KEY", "CXREVAL_IMAGES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def shared_data():
    """Public data that its licences keep out of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the development data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, monkeypatch, _no_real_workspace):
    """Run the test once on each database. `workspace`, `home` and child processes follow."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("CXREVAL_DATABASE_URL", url)
    return request.param


@pytest.fixture
def workspace(request, tmp_path):
    from cxreval.workspace import Workspace

    if "each_database" in request.fixturenames:
        request.getfixturevalue("each_database")
    (tmp_path / "workspace").mkdir(exist_ok=True)
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def home(workspace):
    return workspace.home
