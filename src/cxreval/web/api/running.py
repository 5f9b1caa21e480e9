"""Submitting a job, and following it."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Depends
from msgspec import Struct

from cxreval.domain.runs import Estimate, Run, RunStatus, Scoring
from cxreval.web import jobs
from cxreval.web.access import Admin, Viewer
from cxreval.web.api.records import record_router
from cxreval.web.inputs import JsonBody, Name

router = record_router("Runs")


class Rescoring(Struct, frozen=True, forbid_unknown_fields=True):
    rubric: Name | None = None
    dataset: Name | None = None


JobBody = Annotated[jobs.Job, Depends(JsonBody(jobs.Job))]
Terms = Annotated[jobs.Resumption, Depends(JsonBody(jobs.Resumption))]


@router.post("/runs", status_code=HTTPStatus.ACCEPTED)
def submit_job(workspace: Admin, job: JobBody) -> RunStatus:
    """Starts a run and returns at once. The same job again resumes it."""
    return jobs.submit(workspace, job)


@router.post("/estimate")
def estimate_job(workspace: Admin, job: JobBody) -> Estimate:
    """What the job would ask and cost. Nothing is sent or stored."""
    return jobs.estimate(workspace, job)


@router.get("/runs")
def runs(workspace: Viewer) -> list[Run]:
    """Newest first."""
    return workspace.runs.list()


@router.get("/runs/{run}")
def run_status(workspace: Viewer, run: str) -> RunStatus:
    """It has ended when `run.state` is `complete`, `incomplete` or `stopped`."""
    return workspace.runs.status(run)


@router.post("/runs/{run}/stop", status_code=HTTPStatus.ACCEPTED)
def stop_run(workspace: Admin, run: str) -> RunStatus:
    """Nothing more is sent. Calls under way are finished and kept."""
    workspace.runs.stop(run)
    return workspace.runs.status(run)


@router.post("/runs/{run}/resume", status_code=HTTPStatus.ACCEPTED)
def resume_run(workspace: Admin, run: str, terms: Terms) -> RunStatus:
    """Asks what is unanswered. The run keeps its rubric and budget, unless others are given."""
    return jobs.resume(workspace, run, terms)


@router.post("/runs/{run}/rescore")
def rescore_run(
    workspace: Admin, run: str, asked: Annotated[Rescoring, Depends(JsonBody(Rescoring))]
) -> Scoring:
    """Scores the stored replies again, by default against the newest references, and waits."""
    scorer = workspace.rubrics.scorer(asked.rubric)
    return workspace.runs.rescore(run, rubric=scorer, dataset=asked.dataset)
