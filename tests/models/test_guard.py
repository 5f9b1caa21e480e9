"""No test here looks up or dials any host: the only server is the mock on loopback."""

import socket

import pytest
from aiohttp import web

from cxreval.domain.replies import Outcome
from cxreval.models import guard
from cxreval.models.failures import ModelUnusableError
from tests.support.model_server import ModelServer


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stands in for DNS."""
    known = {"127.0.0.1": ["127.0.0.1"]}

    def look_up(host, port, *_, **__):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port or 0)) for a in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return known


@pytest.fixture
def mock_is_outside(monkeypatch):
    monkeypatch.setattr(guard, "_LOCAL_NETWORKS", ())


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "172.31.0.1",
        "192.168.1.9",
        "::1",
        "fd12::1",
        "::ffff:10.0.0.1",
    ],
)
def test_loopback_and_private_addresses_are_local(address):
    assert guard.is_local(address)


@pytest.mark.parametrize(
    "address",
    [
        "203.0.113.7",
        "172.32.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "198.18.0.1",
        "2001:db8::1",
        "fe80::1",
        "::ffff:203.0.113.7",
        "3405803783",
        "010.0.0.1",
        "localhost",
    ],
)
def test_nothing_else_is(address):
    assert not guard.is_local(address)


def test_a_name_is_local_only_if_all_its_addresses_are(names):
    names |= {"gpu.test": ["10.0.0.5"], "10.0.0.5.test": ["10.0.0.5", "203.0.113.7"]}
    assert guard.objection("http://GPU.test:8000/v1") is None
    assert "outside" in guard.objection("http://10.0.0.5.test/v1")
    assert "cannot be found" in guard.objection("http://unknown.test/v1")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_a_vendors_default_address_fails_the_check(provider, configure):
    with pytest.raises(ModelUnusableError, match=r"is outside .* external = true"):
        configure(f'[models.m]\nprovider = "{provider}"\nmodel = "x"').check()


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "rest"])
def test_an_outside_host_needs_external(provider, mock_is_outside, server, model, ask, workspace):
    with pytest.raises(ModelUnusableError, match="external = true"):
        ask(model(provider))
    with pytest.raises(ModelUnusableError, match="external = true"):
        workspace.models.ask("m", ["text alone"])
    assert not server.calls


def test_external_allows_it(mock_is_outside, server, model, ask, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    assert ask(model(external=True)).outcome is Outcome.OK


def test_the_address_is_checked_again_as_it_is_dialled(
    mock_is_outside, server, model, ask, monkeypatch
):
    monkeypatch.setattr(guard, "objection", lambda url: None)  # It was local a moment ago.
    assert "external = true" in ask(model(max_retries=0)).detail
    assert not server.calls


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(status, server, model, ask):
    with ModelServer() as elsewhere:
        server.script(web.Response(status=status, headers={"Location": elsewhere.url}))
        with pytest.raises(ModelUnusableError, match="never followed"):
            ask(model(external=True))
        assert not elsewhere.calls


@pytest.fixture
def proxy(monkeypatch):
    with ModelServer() as running:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, running.url)
        yield running


@pytest.mark.parametrize("external", [False, True])
def test_a_local_model_never_goes_through_a_proxy(external, proxy, server, model, ask):
    ask(model(external=external))
    assert (len(server.calls), len(proxy.calls)) == (1, 0)


def test_an_outside_model_goes_through_the_proxy(mock_is_outside, proxy, server, model, ask):
    ask(model(external=True))
    assert (len(server.calls), len(proxy.calls)) == (0, 1)
