"""The list of runs, starting and stopping them, and one run's verdict."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from cxreval.analysis.records import Summary
from cxreval.domain.cases import DatasetVersion
from cxreval.domain.errors import CxrevalError
from cxreval.domain.runs import Run, RunState, RunStatus
from cxreval.runner.planning import MAX_REPEATS
from cxreval.web import jobs
from cxreval.web.access import Admin, Viewer
from cxreval.web.inputs import FormBody
from cxreval.web.pages.choosing import peers, subjects
from cxreval.web.rendering import ThisPage, link, redirect
from cxreval.workspace import Workspace

router = APIRouter()

_PER_PAGE = 20

JobForm = Annotated[jobs.Job, Depends(FormBody(jobs.Job))]


@dataclass(frozen=True)
class Line:
    """A finished run has a summary, which is kept. Only the others' progress is counted afresh."""

    run: Run
    summary: Summary | None = None
    status: RunStatus | None = None
    awaits_worker: bool = False


def _line(workspace: Workspace, run: Run) -> Line:
    if run.state in (RunState.COMPLETE, RunState.INCOMPLETE) and run.scoring_id is not None:
        return Line(run, summary=workspace.analysis.summary(run.name))
    status = workspace.runs.status(run.name)
    unattended = run.state is RunState.QUEUED and not workspace.runs.attended(run.name)
    return Line(status.run, status=status, awaits_worker=unattended)


@router.get("/")
def home(workspace: Viewer) -> Response:
    scored = any(run.scoring_id is not None and not run.state.live for run in workspace.runs.list())
    return redirect("/compare" if scored else "/runs")


@router.get("/runs")
def runs_page(
    workspace: Viewer, page: ThisPage, offset: Annotated[int, Query(ge=0)] = 0
) -> Response:
    runs = workspace.runs.list()
    lines = [_line(workspace, run) for run in runs[offset : offset + _PER_PAGE]]
    return page.render("runs.html", lines=lines, count=len(runs), offset=offset, size=_PER_PAGE)


@router.get("/runs/line")
def live_line(workspace: Viewer, page: ThisPage, run: str) -> Response:
    return page.render("run_line.html", line=_line(workspace, workspace.runs.get(run)))


@router.get("/runs/new")
def new_run_page(workspace: Admin, page: ThisPage) -> Response:
    return page.render(
        "new_run.html",
        datasets=_usual_first(workspace),
        models=workspace.models.list(),
        prompts=workspace.prompts.list(),
        rubrics=workspace.rubrics.list(),
        most_repeats=MAX_REPEATS,
    )


def _usual_first(workspace: Workspace) -> list[DatasetVersion]:
    """The test set that was run last. The one made last is often a control or a regression set."""
    versions = sorted(workspace.datasets.list(), key=lambda version: -version.id)
    last = {run.dataset_id for run in workspace.runs.list()[:1]}
    usual = {version.name for version in versions if version.id in last}
    return sorted(versions, key=lambda version: version.name not in usual)


@router.post("/runs/estimate")
def estimate(workspace: Admin, page: ThisPage, job: JobForm) -> Response:
    return page.render("estimate.html", estimate=jobs.estimate(workspace, job))


@router.post("/runs")
def start(workspace: Admin, job: JobForm) -> Response:
    jobs.submit(workspace, job)
    return Response(headers={"HX-Redirect": "/runs"})


@router.post("/runs/stop")
def stop(workspace: Admin, page: ThisPage, run: str) -> Response:
    workspace.runs.stop(run)
    return live_line(workspace, page, run)


@router.post("/runs/resume")
def resume(workspace: Admin, page: ThisPage, run: str, queue: bool = False) -> Response:
    found = workspace.runs.get(run)
    try:
        jobs.resume(workspace, found.name, jobs.Resumption(queue=queue))
    except CxrevalError as error:
        return page.render("run_line.html", line=_line(workspace, found), problem=str(error))
    return live_line(workspace, page, found.name)


@router.get("/run")
def run_page(workspace: Viewer, page: ThisPage, run: str, against: str = "") -> Response:
    analysis = workspace.analysis
    if against and not analysis.comparable([run, against]):
        return redirect(link("/compare", run=[against, run]))
    others = [*filter(None, [against]), *peers(workspace, run)]
    return page.render(
        "run.html",
        gate=analysis.gate(run, against or None),
        weaknesses=analysis.weaknesses(run),
        others=subjects(workspace, [run, *others])[1:],
    )
