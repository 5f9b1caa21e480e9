"""The review queue, decisions, and regression sets."""

from typing import Annotated, Any

from fastapi import Depends, Query
from msgspec import Struct

from cxreval.domain.reviews import Reason, Review
from cxreval.improve.corrections import parse_correction
from cxreval.improve.queue import QueuePage, Status
from cxreval.improve.rulings import Correction, Decision
from cxreval.improve.suggestions import Suggestion
from cxreval.web.access import Reviewer, Viewer
from cxreval.web.api.records import record_router
from cxreval.web.inputs import JsonBody, Name
from cxreval.workspace.regression import Promotion

router = record_router("Review")


class Reviewing(Struct, frozen=True, forbid_unknown_fields=True):
    case: Name
    decision: Decision
    repeat: int = 0
    reference: str | dict[str, Any] | None = None
    """A corrected report, gold object or labels object."""
    based_on: int | None = None
    """The test set's version that was corrected. By default, the one scored against."""


class Promoting(Struct, frozen=True, forbid_unknown_fields=True):
    cases: tuple[Name, ...] = ()
    reviewed: bool = False
    weak: bool = False


@router.get("/review")
def review_queue(
    workspace: Viewer,
    run: str | None = None,
    status: Status = Status.OPEN,
    reason: Reason | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=0, le=1000)] = 50,
) -> QueuePage:
    """Missed critical findings first, then by total."""
    return workspace.review.queue(run, status=status, reason=reason, offset=offset, limit=limit)


@router.get("/runs/{run}/reviews")
def reviews(workspace: Viewer, run: str) -> list[Review]:
    """The review that stands for each of the run's reviewed answers, newest first."""
    return workspace.review.history(run)


@router.post("/runs/{run}/reviews")
def review_answer(
    workspace: Reviewer, run: str, body: Annotated[Reviewing, Depends(JsonBody(Reviewing))]
) -> Review:
    """Refused, with nothing saved, if it would replace a review or reference not yet seen."""
    correction = None
    if body.reference is not None:
        correction = Correction(parse_correction(body.reference), body.based_on)
    return workspace.review.decide(run, body.case, body.decision, correction, body.repeat)


@router.post("/runs/{run}/promote")
def promote_cases(
    workspace: Reviewer, run: str, body: Annotated[Promoting, Depends(JsonBody(Promoting))]
) -> Promotion:
    """Adds cases of the run's test set to the regression set that gates guard."""
    return workspace.regression.promote(run, body.cases, reviewed=body.reviewed, weak=body.weak)


@router.get("/runs/{run}/suggestions")
def prompt_suggestions(workspace: Viewer, run: str) -> list[Suggestion]:
    """Additions to the run's prompt, with their evidence, costliest fault first."""
    return workspace.coaching.suggest(run)
