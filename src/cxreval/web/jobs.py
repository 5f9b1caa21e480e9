"""Starting a run for somebody who may name only what the workspace already has."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from cxreval.domain.runs import Estimate, RunStatus
from cxreval.runner.planning import MAX_REPEATS
from cxreval.web.inputs import Name
from cxreval.workspace import Workspace


class Resumption(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rubric: Name | None = None
    budget: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    queue: bool = False


class Job(Resumption, frozen=True, kw_only=True):
    dataset: Name
    model: Name
    prompt: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    repeats: Annotated[int, Meta(ge=1, le=MAX_REPEATS)] = 1
    fresh: bool = False


def submit(workspace: Workspace, job: Job) -> RunStatus:
    scorer = workspace.rubrics.scorer(job.rubric)
    [run] = workspace.runs.prepare(
        job.dataset,
        [job.model],
        **_questions(workspace, job),
        budget=job.budget,
        queue=job.queue,
    )
    begin = workspace.runs.enqueue if job.queue else workspace.runs.start
    return begin(run.name, rubric=scorer, budget=job.budget)


def resume(workspace: Workspace, run: str, terms: Resumption) -> RunStatus:
    """The run keeps its own rubric and budget, unless others are given."""
    found = workspace.runs.get(run)
    scorer = workspace.rubrics.scorer(terms.rubric) if terms.rubric else None
    begin = workspace.runs.enqueue if terms.queue else workspace.runs.start
    return begin(found.name, rubric=scorer, budget=terms.budget or found.budget)


def estimate(workspace: Workspace, job: Job) -> Estimate:
    [found] = workspace.runs.estimate(
        job.dataset,
        [job.model],
        **_questions(workspace, job),
    )
    return found


def _questions(workspace: Workspace, job: Job) -> dict[str, Any]:
    prompt = workspace.prompts.get(job.prompt) if job.prompt else None
    return {"prompt": prompt, "fresh": job.fresh, "repeats": job.repeats, "limit": job.limit}
