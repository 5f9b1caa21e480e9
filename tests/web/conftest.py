import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import require_program
from tests.support.web import client_of, serving


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright is open, its thread cannot call `asyncio.run`."""
    program = require_program("chromium")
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
