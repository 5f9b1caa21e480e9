"""Errors as JSON for the REST API, and as a page for people."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from cxreval.domain.errors import ConflictError, CxrevalError, DatabaseError, NotFoundError
from cxreval.web.access import identify
from cxreval.web.rendering import Page, link, redirect

_STATUSES = {NotFoundError: HTTPStatus.NOT_FOUND, ConflictError: HTTPStatus.CONFLICT}
_UNAVAILABLE = (
    "The server cannot use its database or its disk, which may be full or read-only. "
    "The terminal or log of `cxreval serve` says why."
)

_log = logging.getLogger(__name__)


def handle_failures(app: FastAPI) -> None:
    app.exception_handler(CxrevalError)(_refused)
    app.exception_handler(DatabaseError)(_unavailable)
    app.exception_handler(OSError)(_unavailable)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(HTTPException)(_http)


def _refused(request: Request, error: CxrevalError) -> Response:
    fitting = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return _answer(request, next(fitting, HTTPStatus.UNPROCESSABLE_ENTITY), str(error))


def _unavailable(request: Request, error: Exception) -> Response:
    """The cause names paths and hosts, and the caller may be anybody."""
    _log.error("error: %s", error)
    return _answer(request, HTTPStatus.SERVICE_UNAVAILABLE, _UNAVAILABLE)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    """Names each field but never repeats its value, which may be a patient's report."""
    problems = (f"{'.'.join(map(str, one['loc'][1:]))}: {one['msg']}" for one in error.errors())
    return _answer(request, HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(problems))


def _http(request: Request, error: HTTPException) -> Response:
    return _answer(request, error.status_code, error.detail, error.headers)


def _answer(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    from_page = "hx-request" in request.headers
    if not from_page and "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": detail}, status, headers)
    site = request.app.state.site
    try:
        page = Page(request, site, identify(request, site))
    except DatabaseError:
        page = Page(request, site, None)
    if status != HTTPStatus.UNAUTHORIZED:
        return page.render("problem.html" if from_page else "failure.html", status, detail=detail)
    if from_page:
        return Response(status_code=status, headers={"HX-Refresh": "true"})
    return redirect(link("/login", next=page.here if request.method == "GET" else None))
