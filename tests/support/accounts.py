"""Accounts for tests."""

from contextlib import contextmanager

import httpx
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


@contextmanager
def visitor(server, name=None, *, token=None, **options):
    """A client that has signed in as `name`, or sends `token`, or is nobody."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    options = {"verify": False} | options  # Loading the system's certificates is slow.
    with httpx.Client(
        base_url=server.address, headers=headers, timeout=120, trust_env=False, **options
    ) as client:
        if name:
            assert sign_in(client, name).status_code == 303
        yield client


def sign_in(client, name, password=PASSWORD, **options):
    return client.post("/login", data={"name": name, "password": password}, **options)
