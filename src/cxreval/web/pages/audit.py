"""Searching, exporting and verifying the audit trail."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from msgspec import Meta, Struct

from cxreval.domain.audit import AuditFilter
from cxreval.files.tables import TableFormat
from cxreval.web.access import Admin
from cxreval.web.api.downloads import download
from cxreval.web.inputs import FormBody, Name
from cxreval.web.rendering import ThisPage

router = APIRouter(prefix="/audit")

_PER_PAGE = 50


class Search(Struct, frozen=True):
    """Posted, so that a patient's id stays out of the browser's history and a proxy's log."""

    actor: Name = ""
    action: Name = ""
    case: Name = ""
    patient: Name = ""
    since: date | None = None
    before: Annotated[int, Meta(ge=1, le=2**62)] | None = None

    @property
    def wanted(self) -> AuditFilter:
        return AuditFilter(
            actor=self.actor.strip(),
            action=self.action.strip(),
            case=self.case.strip(),
            patient=self.patient,
            since=datetime.combine(self.since, time.min, UTC) if self.since else None,
        )


SearchForm = Annotated[Search, Depends(FormBody(Search))]


@router.get("")
def newest(workspace: Admin, page: ThisPage) -> Response:
    return matching(workspace, page, Search())


@router.post("")
def matching(workspace: Admin, page: ThisPage, search: SearchForm) -> Response:
    events = workspace.audit.page(search.wanted, search.before, _PER_PAGE + 1)
    more = len(events) > _PER_PAGE
    return page.render("audit.html", search=search, events=events[:_PER_PAGE], more=more)


@router.post("/export")
def export(workspace: Admin, search: SearchForm) -> Response:
    audit = workspace.audit
    return download("audit.csv", lambda file: audit.export(file, search.wanted, TableFormat.CSV))


@router.post("/verify")
def verify(workspace: Admin, page: ThisPage) -> Response:
    return page.render("audit_verified.html", result=workspace.audit.verify())
