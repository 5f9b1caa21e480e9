import pytest

from tests.support.model_server import ModelServer
from tests.support.runs import REFERENCE, configure, make_cases, save_cases


@pytest.fixture
def server():
    with ModelServer(answer=REFERENCE) as started:
        yield started


@pytest.fixture
def set_up(workspace, server):
    """Make the test set `chest` and the model `m`, and give the cases."""

    def make(count, **settings):
        configure(workspace, server.toml("m", **{"backoff": 0.001, **settings}))
        cases = make_cases(workspace, count)
        save_cases(workspace, cases)
        return cases

    return make
