"""The REST API's documentation. FastAPI's own page would load its scripts from a CDN."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from cxreval.web.access import Viewer
from cxreval.web.api.records import openapi
from cxreval.web.rendering import ThisPage

router = APIRouter()


@router.get("/api/docs")
def docs(_: Viewer, page: ThisPage) -> Response:
    return page.render("manual.html")


@router.get("/api/openapi.json")
def schema(_: Viewer, request: Request) -> Response:
    app = request.app
    app.openapi_schema = app.openapi_schema or openapi(app)
    return JSONResponse(app.openapi_schema)
