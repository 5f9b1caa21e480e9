"""Accounts for tests."""

import pytest
from argon2 import PasswordHasher, profiles

from cxreval.domain.accounts import Role

PASSWORD = "lantern 胸片 meadow 42"


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """Still Argon2, at the least cost. Import it into a module to use it there."""
    hasher = PasswordHasher.from_parameters(profiles.CHEAPEST)
    monkeypatch.setattr("cxreval.workspace.passwords._hasher", hasher)


def add_team(workspace):
    """An account for each role, named after it, and a token of each."""
    for role in reversed(Role):
        workspace.accounts.add(role.value, PASSWORD, role)
    return {role: workspace.accounts.create_token(role.value)[1] for role in Role}
