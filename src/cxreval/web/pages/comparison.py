"""Runs side by side: the matrix, the weakness heat map, and trends."""

from enum import StrEnum

from fastapi import APIRouter, Response

from cxreval.analysis.records import Facet, Metric
from cxreval.web.access import Admin, Viewer
from cxreval.web.inputs import RunNames
from cxreval.web.pages import charts
from cxreval.web.pages.choosing import choose
from cxreval.web.rendering import ThisPage, link, redirect

router = APIRouter()

_TRENDING = (
    Metric.TOTAL,
    Metric.SENSITIVITY,
    Metric.CRITICAL_SENSITIVITY,
    Metric.PRECISION,
    Metric.SERIOUS_INVENTIONS,
    Metric.NONCOMPLIANT,
)


class Measure(StrEnum):
    """The metrics that a slice has."""

    SENSITIVITY = Metric.SENSITIVITY
    PRECISION = Metric.PRECISION
    TOTAL = Metric.TOTAL


@router.get("/compare")
def compare(
    workspace: Viewer, page: ThisPage, runs: RunNames, dataset: str | None = None
) -> Response:
    analysis, choice = workspace.analysis, choose(workspace, runs, dataset)
    if not choice.chosen:
        return page.render("unscored.html", section="/compare")
    if not analysis.comparable(choice.refs):
        return page.render("unlike.html", choice=choice)
    comparison = analysis.compare(choice.refs)
    return page.render(
        "compare.html",
        choice=choice,
        comparison=comparison,
        gates=[analysis.gate(ref) for ref in choice.refs],
        charts=charts.trade_offs(comparison, page),
    )


@router.post("/compare")
def rescore_alike(workspace: Admin, runs: RunNames) -> Response:
    rows = workspace.analysis.compare(runs).rows
    return redirect(link("/compare", run=[r.subject.ref for r in rows if not r.subject.baseline]))


@router.get("/weaknesses")
def weaknesses(
    workspace: Viewer,
    page: ThisPage,
    runs: RunNames,
    dataset: str | None = None,
    facet: Facet = Facet.CATEGORY,
    measure: Measure = Measure.SENSITIVITY,
) -> Response:
    analysis, choice = workspace.analysis, choose(workspace, runs, dataset)
    if not choice.chosen:
        return page.render("unscored.html", section="/weaknesses")
    if not analysis.comparable(choice.refs):
        return page.render("unlike.html", choice=choice)
    return page.render(
        "weaknesses.html",
        choice=choice,
        heat=analysis.heat_map(choice.refs, facet),
        found=[analysis.weaknesses(ref) for ref in choice.refs],
        metric=Metric(measure),
        measures=list(map(Metric, Measure)),
    )


@router.get("/trends")
def trends(
    workspace: Viewer, page: ThisPage, dataset: str | None = None, metric: Metric = Metric.TOTAL
) -> Response:
    choice = choose(workspace, [], dataset)
    if not choice.chosen:
        return page.render("unscored.html", section="/trends")
    lines = [line for line in workspace.analysis.trends() if line.dataset == choice.dataset]
    # The matrix colours its runs oldest first, too.
    lines.sort(key=lambda line: line.points[0].summary.subject.started)
    return page.render(
        "trends.html",
        choice=choice,
        lines=lines,
        metric=metric,
        metrics=_TRENDING,
        chart=charts.trend(lines, metric, page),
    )
