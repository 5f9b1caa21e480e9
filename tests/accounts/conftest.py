from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture
def later(monkeypatch):
    """Moves on the clock that sessions, tokens and the throttle go by."""
    passed = timedelta()
    monkeypatch.setattr("cxreval.workspace.sign_in.now", lambda: datetime.now(UTC) + passed)

    def move(**span):
        nonlocal passed
        passed += timedelta(**span)

    return move
