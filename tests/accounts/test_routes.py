"""Every route, as each role and as nobody, against the table in routes.txt."""

import re
from pathlib import Path

import pytest
from fastapi import APIRouter
from fastapi.routing import iter_route_contexts

from cxreval.domain.accounts import Role
from cxreval.web import app
from cxreval.web.access import PUBLIC
from cxreval.web.site import Site
from tests.support.accounts import cheap_hashes, visitor  # noqa: F401

LINES = Path(__file__).with_name("routes.txt").read_text(encoding="utf-8").splitlines()[1:]
RULES = {(method, path): least for least, method, path in map(str.split, LINES)}
RANKS = ["anybody", "viewer", "reviewer", "admin"]


def served(workspace):
    routes = iter_route_contexts(app.create_app(Site(workspace, "")).routes)
    return {(method, route.path) for route in routes for method in route.methods}


def refusals(client):
    """Signing out comes last. A refused sign-in is the form's answer, not the rule's."""
    found = {}
    for method, path in sorted(RULES, key=lambda route: route[1] == "/logout"):
        answer = client.request(method, re.sub(r"\{.*?\}", "x", path))
        assert answer.status_code < 500 and answer.status_code != 405, (method, path)
        if answer.status_code in (401, 403) and path != "/login":
            found[method, path] = answer.status_code
    return found


def above(rank, status, *, in_person=True):
    return {
        route: status
        for route, least in RULES.items()
        if RANKS.index(least.rstrip("*")) > RANKS.index(rank) or ("*" in least and not in_person)
    }


def test_every_route_is_in_the_table(workspace):
    assert served(workspace) == RULES.keys(), "Say in routes.txt who may use each route."


def test_a_new_route_is_noticed_with_a_rule_or_without(workspace, monkeypatch):
    router = APIRouter()
    monkeypatch.setattr(app, "_PAGES", (*app._PAGES, router))
    router.get("/open", dependencies=PUBLIC)(lambda: "secret")
    assert served(workspace) - RULES.keys() == {("GET", "/open")}
    router.get("/forgotten")(lambda: "secret")
    with pytest.raises(TypeError, match="/forgotten"):
        served(workspace)


def test_each_caller_gets_as_far_as_the_table_says(each_database, tokens, server):
    for token in (None, server.token, tokens[Role.ADMIN] + "x"):
        with visitor(server, token=token) as nobody:
            assert refusals(nobody) == above("anybody", 401)
    for role in Role:
        with visitor(server, role.value) as person:
            assert refusals(person) == above(role, 403), role
        with visitor(server, token=tokens[role]) as script:
            assert refusals(script) == above(role, 403, in_person=False), role
