"""Styles and scripts. They hold no data, so the login page may use them."""

import mimetypes

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from cxreval.web.access import PUBLIC

router = APIRouter()

_FILES = StaticFiles(packages=[("cxreval.web", "static")])
# Windows takes these from its registry, where they are often text/plain, which browsers refuse.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("image/svg+xml", ".svg")


@router.get("/static/{path:path}", dependencies=PUBLIC)
async def asset(request: Request, path: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response
