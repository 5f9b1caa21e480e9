import os

import pytest
from playwright.sync_api import expect, sync_playwright

from cxreval.workspace import Workspace
from tests.support.needs import require_program
from tests.support.ward import fill
from tests.support.web import client_of, serving


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright is open, its thread cannot call `asyncio.run`."""
    program = require_program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def server(workspace):
    with serving(workspace) as running:
        yield running


@pytest.fixture
def client(server):
    with client_of(server) as opened:
        yield opened


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    """Shared, so for tests that only read."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CXREVAL_")]:
            patch.delenv(name)
        with Workspace(tmp_path_factory.mktemp("ward")) as workspace:
            fill(workspace)
            patch.undo()
            yield workspace


@pytest.fixture(scope="module")
def ward_server(ward):
    with serving(ward) as running:
        yield running


@pytest.fixture(scope="module")
def ward_client(ward_server):
    with client_of(ward_server) as opened:
        yield opened
