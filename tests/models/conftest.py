import asyncio

import pytest

from cxreval.models.question import Question
from tests.support.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def configure(workspace):
    """Write cxreval.toml, and load its model `m`."""

    def load(text):
        (workspace.root / "cxreval.toml").write_text(text, encoding="utf-8")
        return workspace.models.load("m")

    return load


@pytest.fixture
def model(server, configure):
    """A model that calls the mock server, and retries without waiting."""
    return lambda provider="openai", **settings: configure(
        server.toml("m", provider, **{"backoff": 0} | settings)
    )


@pytest.fixture
def ask():
    def once(model, question=None, log=None):
        async def call():
            async with model.connect() as client:
                film = Question("Report.", images=(b"\x89PNG film",))
                return await client.ask(question or film, log)

        return asyncio.run(call())

    return once
