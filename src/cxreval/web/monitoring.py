"""For load balancers and Prometheus. No label or figure here is about a patient."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cxreval.web.access import PUBLIC, Viewer
from cxreval.web.site import ThisSite
from cxreval.workspace.monitoring import Activity

router = APIRouter()

_REQUESTS = Histogram(
    "cxreval_request_duration_seconds",
    "How long this server took to answer.",
    ["status"],
    buckets=(0.025, 0.1, 0.25, 1, 2.5, 10),
    registry=None,
)


class Timed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, started = HTTPStatus.INTERNAL_SERVER_ERROR.value, time.perf_counter()

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                _REQUESTS.labels(int(status)).observe(time.perf_counter() - started)


@router.get("/health", dependencies=PUBLIC)
def health(site: ThisSite) -> Response:
    if site.workspace.monitoring.is_healthy():
        return JSONResponse({"status": "ok"})
    return JSONResponse({"status": "unavailable"}, HTTPStatus.SERVICE_UNAVAILABLE)


@router.get("/metrics")
def metrics(workspace: Viewer) -> Response:
    scrape = _Scrape(workspace.monitoring.activity())
    return Response(generate_latest(scrape), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Scrape:
    activity: Activity

    def collect(self) -> Iterator[Metric]:
        now = self.activity
        yield _gauges("cxreval_runs", "Runs, by state.", "state", now.runs)
        yield _gauges("cxreval_unasked_items", "What live runs have left.", "model", now.unasked)
        yield _counters("cxreval_model_calls", "Finished calls.", ("model", "result"), now.calls)
        yield _counters("cxreval_model_cost", "What calls cost.", ("model", "currency"), now.spent)
        yield GaugeMetricFamily("cxreval_workers", "Workers that are alive.", now.workers)
        yield GaugeMetricFamily(
            "cxreval_failed_sign_ins", "Those that the throttle still counts.", now.failed_sign_ins
        )
        yield from _REQUESTS.collect()


def _gauges[K: str](name: str, about: str, label: str, values: Mapping[K, int]) -> Metric:
    family = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _counters(
    name: str, about: str, labels: Sequence[str], values: Mapping[tuple[str, str], float]
) -> Metric:
    family = CounterMetricFamily(name, about, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
