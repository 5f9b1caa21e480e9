"""The cases behind a number, and one case in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from mimetypes import guess_type
from typing import Annotated

from fastapi import APIRouter, Query, Response

from cxreval.analysis.records import CaseFilter, Subject
from cxreval.web.access import Viewer
from cxreval.web.inputs import Wanted, filter_query
from cxreval.web.pages.choosing import peers, subjects
from cxreval.web.rendering import ThisPage, link
from cxreval.workspace import Workspace

router = APIRouter()

_PER_PAGE = 50

Beside = Annotated[list[str], Query(default_factory=list)]
Position = Annotated[int, Query(ge=0)]


@dataclass(frozen=True)
class Listing:
    """One run's cases under a filter. Every link from it keeps its place."""

    subject: Subject
    beside: Sequence[Subject]
    wanted: CaseFilter

    @property
    def subjects(self) -> list[Subject]:
        return [self.subject, *self.beside]

    @property
    def query(self) -> dict[str, object]:
        beside = [other.ref for other in self.beside]
        return {"run": self.subject.ref, "beside": beside, **filter_query(self.wanted)}

    def link(self, path: str, /, **changes: object) -> str:
        return link(path, **(self.query | changes))

    def turned_to(self, other: Subject) -> str:
        """The same question of another of the runs."""
        beside = [one.ref for one in self.subjects if one is not other]
        against = self.subject.ref if self.wanted.against == other.ref else self.wanted.against
        return self.link("/cases", run=other.ref, beside=beside, against=against)


def _listing(workspace: Workspace, run: str, beside: Sequence[str], wanted: CaseFilter) -> Listing:
    others = [*filter(None, [wanted.against]), *(beside or peers(workspace, run))]
    subject, *rest = subjects(workspace, [run, *others])
    return Listing(subject, rest, wanted)


@router.get("/cases")
def cases(
    workspace: Viewer,
    page: ThisPage,
    run: str,
    beside: Beside,
    wanted: Wanted,
    offset: Position = 0,
) -> Response:
    listing = _listing(workspace, run, beside, wanted)
    others = [other.ref for other in listing.beside]
    found = workspace.analysis.cases(run, wanted, others, offset, _PER_PAGE)
    return page.render("cases.html", listing=listing, found=found, size=_PER_PAGE)


@router.get("/case")
def case(
    workspace: Viewer, page: ThisPage, run: str, case: str, beside: Beside, wanted: Wanted
) -> Response:
    listing = _listing(workspace, run, beside, wanted)
    detail = workspace.analysis.case(case, [subject.ref for subject in listing.subjects])
    neighbours = workspace.analysis.neighbours(run, case, wanted)
    offset = ((neighbours.position or 1) - 1) // _PER_PAGE * _PER_PAGE
    return page.render(
        "case.html",
        listing=listing,
        detail=detail,
        neighbours=neighbours,
        back=listing.link("/cases", offset=offset or None),
    )


@router.get("/film")
def film(workspace: Viewer, dataset: str, case: str, number: Position = 0) -> Response:
    name, content = workspace.analysis.film(dataset, case, number)
    return Response(content, media_type=guess_type(name)[0])
