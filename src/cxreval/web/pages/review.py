"""Where a radiologist takes part: the review queue, one answer, and draft gold."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from cxreval.domain.facts import Assertion, Priority
from cxreval.domain.references import reference_text
from cxreval.domain.reviews import Cause, QueueRow, Reason
from cxreval.improve.queue import Status
from cxreval.improve.rulings import Correction, choices
from cxreval.web.access import Admin, Reviewer, Viewer
from cxreval.web.guards import local_path
from cxreval.web.rendering import ThisPage, link, redirect
from cxreval.web.review_forms import Form, decision_in, reference_in

router = APIRouter(prefix="/review")

_PER_PAGE = 50
_EDITOR = {"Priority": Priority, "Assertion": Assertion, "reference_text": reference_text}

Position = Annotated[int, Query(ge=0)]
AnyReason = Reason | Literal[""]


@dataclass(frozen=True)
class Scope:
    """The part of the queue that the reviewer is working through. Every link keeps it."""

    within: str | None
    status: Status | None
    reason: Reason | None

    @property
    def queue(self) -> str:
        return link("/review", run=self.within, status=self.status, reason=self.reason)

    def link(self, row: QueueRow) -> str:
        place = {"run": row.run, "case": row.case, "repeat": row.repeat or None}
        return link("/review/answer", **place, **asdict(self))


def _scope(within: str = "", status: Status | None = None, reason: AnyReason = "") -> Scope:
    return Scope(within or None, status, reason or None)


def _go(path: str) -> Response:
    """The forms are sent by htmx, so that a refusal leaves what was typed on the page."""
    return Response(headers={"HX-Redirect": local_path(path)})


@router.get("")
def queue_page(
    workspace: Viewer,
    page: ThisPage,
    run: str = "",
    status: Status | None = None,
    reason: AnyReason = "",
    offset: Position = 0,
) -> Response:
    chosen = workspace.runs.get(run) if run else None
    scope = _scope(chosen.name if chosen else "", status, reason)
    runs = [one for one in workspace.runs.list() if one.scoring_id is not None]
    found = workspace.review.queue(
        scope.within,
        status=scope.status or Status.OPEN,
        reason=scope.reason,
        offset=offset,
        limit=_PER_PAGE,
    )
    return page.render(
        "review_queue.html",
        scope=scope,
        found=found,
        runs=runs,
        outdated=workspace.review.outdated([chosen] if chosen else runs),
        size=_PER_PAGE,
        Reason=Reason,
        Status=Status,
    )


@router.post("/rescore")
def apply_corrections(workspace: Admin, form: Form) -> Response:
    """Each run keeps its own rules."""
    runs = workspace.runs
    for name in form.getlist("run"):
        runs.rescore(name, rubric=runs.scorer_of(runs.scoring(name)))
    return _go(form.get("next", "/review"))


@router.post("/promote")
def promote(workspace: Reviewer, page: ThisPage, form: Form) -> Response:
    which = form.get("which")
    done = workspace.regression.promote(
        form.get("run", ""), reviewed=which == "reviewed", weak=which == "weak"
    )
    return page.render("review_promoted.html", done=done)


@router.get("/answer")
def answer_page(
    workspace: Viewer,
    page: ThisPage,
    run: str,
    case: str,
    scope: Annotated[Scope, Depends(_scope)],
    repeat: Position = 0,
) -> Response:
    item = workspace.review.item(run, case, repeat)
    status = scope.status or Status.OPEN
    rows = workspace.review.queue(scope.within, status=status, reason=scope.reason).rows
    own = (item.run.name, case, repeat)
    at = next((n for n, row in enumerate(rows) if (row.run, row.case, row.repeat) == own), -1)
    return page.render(
        "review_answer.html",
        item=item,
        scope=scope,
        position=at + 1,
        count=len(rows),
        previous=scope.link(rows[at - 1]) if at > 0 else None,
        following=scope.link(rows[at + 1]) if at + 1 < len(rows) else None,
        promoted=workspace.regression.holds(item.dataset.name, case),
        choices=choices,
        Cause=Cause,
        **_EDITOR,
    )


@router.post("/answer")
def decide(workspace: Reviewer, form: Form, run: str, case: str, repeat: Position = 0) -> Response:
    correction = None
    if "correct" in form:
        seen = workspace.datasets.get(form.get("dataset", ""))
        current = workspace.datasets.case(seen.label, case).reference
        if (reference := reference_in(form, current)) is not None:
            correction = Correction(reference, seen.number)
    workspace.review.decide(run, case, decision_in(form), correction, repeat)
    return _go(form.get("next", "/review"))


@router.post("/reading")
def reading(workspace: Reviewer, page: ThisPage, form: Form, case: str) -> Response:
    """So that a correction that is misread, or half made, is noticed before it is saved."""
    current = workspace.datasets.case(form.get("dataset", ""), case)
    reference = reference_in(form, current.reference) or current.reference
    findings = workspace.runs.scorer().findings(reference, current.context)
    return page.render("review_reading.html", findings=findings)


@router.get("/drafts")
def drafts_page(
    workspace: Viewer, page: ThisPage, dataset: str = "", offset: Position = 0
) -> Response:
    counts = workspace.drafts.counts()
    name = dataset or next(iter(counts), None)
    found = workspace.drafts.page(name, offset, _PER_PAGE) if name else None
    return page.render("review_drafts.html", counts=counts, found=found, size=_PER_PAGE, **_EDITOR)


@router.post("/drafts")
def approve_ticked(workspace: Reviewer, form: Form) -> Response:
    version = workspace.drafts.approve(form.get("dataset", ""), dict.fromkeys(form.getlist("case")))
    return _go(link("/review/drafts", dataset=version.name))


@router.get("/draft")
def draft_page(workspace: Viewer, page: ThisPage, dataset: str, offset: Position = 0) -> Response:
    """By its place among the drafts, which the next one takes once it is approved."""
    found = workspace.drafts.page(dataset, offset, 1)
    if not found.cases:
        return redirect(link("/review/drafts", dataset=dataset))
    return page.render("review_draft.html", found=found, **_EDITOR)


@router.post("/draft")
def approve(workspace: Reviewer, form: Form, case: str) -> Response:
    seen = form.get("dataset", "")
    reference = reference_in(form, workspace.datasets.case(seen, case).reference)
    workspace.drafts.approve(seen, {case: reference})
    return _go(form.get("next", "/review/drafts"))
