from datetime import UTC, datetime, timedelta

import pytest

from tests.support.accounts import add_team
from tests.support.web import serving


@pytest.fixture
def tokens(workspace):
    return add_team(workspace)


@pytest.fixture
def server(workspace):
    with serving(workspace) as running:
        yield running


@pytest.fixture
def later(monkeypatch):
    """Moves on the clock that sessions, tokens and the throttle go by."""
    passed = timedelta()
    monkeypatch.setattr("cxreval.workspace.sign_in.now", lambda: datetime.now(UTC) + passed)

    def move(**span):
        nonlocal passed
        passed += timedelta(**span)

    return move
