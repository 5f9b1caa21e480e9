"""Templates, in the caller's language."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

import jinja2
import msgspec
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from cxreval.analysis import figures, highlights
from cxreval.analysis.names import Names
from cxreval.analysis.records import Facet, Metric, Order, Shift
from cxreval.domain.accounts import Caller, Role
from cxreval.domain.errors import CxrevalError
from cxreval.domain.flags import FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.scores import Dimension, VerdictKind
from cxreval.files.tables import TableFormat
from cxreval.web import slices, wording
from cxreval.web.access import Asking
from cxreval.web.inputs import filter_query
from cxreval.web.navigation import SECTIONS
from cxreval.web.site import Site, ThisSite


def link(path: str, /, **query: object) -> str:
    """A list repeats its name, and None is left out."""
    given = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
    return f"{path}?{given}" if given else path


def redirect(path: str) -> RedirectResponse:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["n"] = "{:,}".format
_TEMPLATES.filters["json"] = lambda record: msgspec.json.encode(record).decode()
_ENUMS = (Dimension, Facet, FlagKind, Metric, Order, Outcome, Role, Shift, TableFormat, VerdictKind)
_TEMPLATES.globals.update(
    {kind.__name__: kind for kind in _ENUMS},
    figures=figures,
    highlights=highlights,
    slices=slices,
    wording=wording,
    link=link,
    filter_query=filter_query,
    sections=SECTIONS,
)


def warm_up(site: Site) -> None:
    """So that the first page is as quick as the others."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
    # A fault in the configuration is for the pages that need it to explain.
    with suppress(CxrevalError):
        site.workspace.analysis.warm_up()


@dataclass(frozen=True)
class Page:
    request: Request
    site: Site
    caller: Caller | None

    @cached_property
    def names(self) -> Names:
        return self.site.workspace.analysis.names(wording.language_of(self.request))

    @property
    def here(self) -> str:
        url = self.request.url
        return f"{url.path}?{url.query}" if url.query else url.path

    def text(self, key: str, /, **fields: object) -> str:
        """A key with a dot is the dashboard's. The others are shared with the report."""
        if "." in key:
            return wording.phrase(self.names.language, key, **fields)
        return self.names.text(key, **fields)

    def may(self, role: Role) -> bool:
        return self.caller is not None and self.caller.role.covers(role)

    def render(
        self, template: str, status: int = HTTPStatus.OK, /, **values: object
    ) -> HTMLResponse:
        shared: Mapping[str, object] = {"page": self, "names": self.names, "t": self.text}
        return HTMLResponse(_TEMPLATES.get_template(template).render(shared, **values), status)


async def _page(request: Request, site: ThisSite, caller: Asking) -> Page:
    return Page(request, site, caller)


ThisPage = Annotated[Page, Depends(_page)]
