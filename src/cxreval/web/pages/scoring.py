"""Paste two reports, and see the score."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from cxreval.web.access import Viewer
from cxreval.web.inputs import FormBody, Name
from cxreval.web.rendering import ThisPage
from cxreval.web.texts import Reports, or_raise

router = APIRouter()


class Pasted(Reports, frozen=True, kw_only=True):
    reference: str = ""
    candidate: str = ""
    rubric: Name | None = None


@router.get("/score")
def score_page(workspace: Viewer, page: ThisPage) -> Response:
    return page.render("score.html", rubrics=workspace.rubrics.list())


@router.post("/score")
def score(
    workspace: Viewer, page: ThisPage, pasted: Annotated[Pasted, Depends(FormBody(Pasted))]
) -> Response:
    pair = pasted.pair()
    [result] = workspace.texts.score([pair], rubric=workspace.rubrics.scorer(pasted.rubric))
    [flags] = workspace.compliance.check([pair.candidate])
    return page.render(
        "scored.html",
        reference=pair.reference,
        candidate=pair.candidate,
        score=or_raise(result),
        flags=or_raise(flags),
    )
