"""A run's figures and cases, and runs side by side."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Query
from msgspec import Struct

from cxreval.analysis.records import Answer, CasePage, Comparison, Gate, Summary, Trend, Weaknesses
from cxreval.analysis.selection import LARGEST_PAGE
from cxreval.domain.errors import ConflictError
from cxreval.web.access import Admin, Viewer
from cxreval.web.api.records import record_router
from cxreval.web.inputs import JsonBody, Name, RunNames, Wanted
from cxreval.workspace import Workspace

router = record_router("Results")


class Alignment(Struct, frozen=True, forbid_unknown_fields=True):
    runs: list[Name]
    rubric: Name | None = None


class CaseResult(Struct, frozen=True):
    """The answers' reference spans point into `reference`."""

    case: str
    reference: str
    answers: tuple[Answer, ...]


def require_alike(workspace: Workspace, runs: Sequence[str], against: str | None = None) -> None:
    """Rescoring can take minutes and call a reading model, so a GET never starts it."""
    if not workspace.analysis.comparable([*runs, against] if against else runs):
        raise ConflictError(
            "These runs were scored under different rules or references. POST them to "
            "/api/compare, then name each by the `subject.ref` in its answer."
        )


@router.get("/runs/{run}/summary")
def summary(workspace: Viewer, run: str) -> Summary:
    """Every figure of the run, with its 95% interval."""
    return workspace.analysis.summary(run)


@router.get("/runs/{run}/gate")
def gate(workspace: Viewer, run: str, against: str | None = None) -> Gate:
    """Whether it may ship: `decision` is `pass`, `fail` or `insufficient`."""
    require_alike(workspace, [run], against)
    return workspace.analysis.gate(run, against or None)


@router.get("/runs/{run}/weaknesses")
def weaknesses(workspace: Viewer, run: str) -> Weaknesses:
    """Every slice, weakest first, and the concepts most often confused."""
    return workspace.analysis.weaknesses(run)


@router.get("/runs/{run}/cases")
def cases(
    workspace: Viewer,
    run: str,
    wanted: Wanted,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=0, le=LARGEST_PAGE)] = 50,
) -> CasePage:
    """A page of the answers that fit every filter that is given."""
    return workspace.analysis.cases(run, wanted, offset=offset, limit=limit)


@router.get("/runs/{run}/cases/{case:path}")
def case(workspace: Viewer, run: str, case: str) -> CaseResult:
    """The reference, and the answer with its verdicts, deductions and flags."""
    detail = workspace.analysis.case(case, [run])
    return CaseResult(detail.case.id, detail.reference, detail.answers)


@router.get("/compare")
def compare(workspace: Viewer, runs: RunNames) -> Comparison:
    """The runs and the baselines, with a paired test for each pair. Repeat `run` for each."""
    require_alike(workspace, runs)
    return workspace.analysis.compare(runs)


@router.post("/compare")
def rescore_and_compare(
    workspace: Admin, asked: Annotated[Alignment, Depends(JsonBody(Alignment))]
) -> Comparison:
    """First rescores runs that were not scored alike. Each run keeps its own scores too."""
    scorer = workspace.rubrics.scorer(asked.rubric) if asked.rubric else None
    return workspace.analysis.compare(asked.runs, scorer)


@router.get("/trends")
def trends(workspace: Viewer) -> list[Trend]:
    """Each model's runs on each test set, oldest first."""
    return workspace.analysis.trends()
