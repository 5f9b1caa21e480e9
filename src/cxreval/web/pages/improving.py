"""The other loops: a rule change tried out, harder test sets, and better prompts."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from msgspec import Struct

from cxreval.improve.preview import Relation, with_pair
from cxreval.web.access import Reviewer, Viewer
from cxreval.web.inputs import FormBody, Name, RunNames
from cxreval.web.pages.choosing import choose
from cxreval.web.rendering import ThisPage

router = APIRouter(prefix="/review")

_MOVES = 100


class RuleChange(Struct, frozen=True, forbid_unknown_fields=True):
    rubric: Name | None = None
    first: Name | None = None
    second: Name | None = None
    relation: Relation = Relation.DISTINCT


@router.get("/rules")
def rules_page(
    workspace: Viewer, page: ThisPage, runs: RunNames, dataset: str | None = None
) -> Response:
    concepts = workspace.runs.scorer().lexicon.concepts
    return page.render(
        "review_rules.html",
        choice=choose(workspace, runs, dataset),
        rubrics=workspace.rubrics.list(),
        concepts=sorted(concepts, key=page.names.concept),
        Relation=Relation,
    )


@router.post("/rules")
def preview(
    workspace: Reviewer,
    page: ThisPage,
    runs: RunNames,
    change: Annotated[RuleChange, Depends(FormBody(RuleChange))],
) -> Response:
    scorer = workspace.rubrics.scorer(change.rubric)
    if change.first or change.second:
        scorer = with_pair(scorer, change.relation, change.first or "", change.second or "")
    return page.render(
        "review_preview.html",
        preview=workspace.rule_changes.preview(runs, scorer),
        change=change,
        pairs=change.first and getattr(scorer.rubric.concepts, change.relation),
        most=_MOVES,
    )


@router.get("/tests")
def tests_page(workspace: Viewer, page: ThisPage) -> Response:
    sets = [(one, workspace.regression.cases(one.name)) for one in workspace.regression.sets()]
    return page.render("review_tests.html", sets=sets, probes=workspace.probes.results())


@router.get("/prompts")
def prompts_page(workspace: Viewer, page: ThisPage, run: str = "") -> Response:
    runs = [one for one in workspace.runs.list() if one.scoring_id is not None]
    chosen = workspace.runs.get(run) if run else next(iter(runs), None)
    return page.render(
        "review_prompts.html",
        runs=runs,
        chosen=chosen,
        suggestions=chosen and workspace.coaching.suggest(chosen.name, page.names.language),
        searches=workspace.coaching.searches(),
    )
