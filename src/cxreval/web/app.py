"""The application: every router, behind the guards."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from cxreval.web import monitoring
from cxreval.web.access import rule_of
from cxreval.web.api import catalogue, downloads, reading, results, reviewing, running
from cxreval.web.failures import handle_failures
from cxreval.web.guards import OwnNames, SameOrigin
from cxreval.web.inputs import LARGEST_BODY
from cxreval.web.pages import (
    accounts,
    assets,
    audit,
    cases,
    comparison,
    entrance,
    improving,
    manual,
    review,
    runs,
    scoring,
)
from cxreval.web.rendering import warm_up
from cxreval.web.site import Site

_PAGES = (
    assets.router,
    entrance.router,
    runs.router,
    comparison.router,
    cases.router,
    review.router,
    improving.router,
    scoring.router,
    manual.router,
    accounts.router,
    audit.router,
    monitoring.router,
)
_API = (
    catalogue.router,
    running.router,
    results.router,
    reviewing.router,
    downloads.router,
    reading.router,
)


def create_app(site: Site, hosts: Sequence[str] = ()) -> FastAPI:
    """`hosts` are the names, besides localhost, by which the server may be called."""
    app = FastAPI(
        title="cxreval",
        version=version("cxreval"),
        openapi_url=None,
        max_body_size=LARGEST_BODY,
        # FastAPI would hand requests to any OpenTelemetry exporter that the machine has set up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    for router in _PAGES:
        app.include_router(router, include_in_schema=False)
    for router in _API:
        app.include_router(router, prefix="/api")
    for route in iter_route_contexts(app.routes):
        if rule_of(route) is None:
            raise TypeError(f"{route.path} names no rule from cxreval.web.access.")
    handle_failures(app)
    app.add_middleware(OwnNames, hosts)
    app.add_middleware(SameOrigin)
    app.add_middleware(monitoring.Timed)
    warm_up(site)
    return app
