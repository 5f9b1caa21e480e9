"""Routes that return the workspace's own records, and the OpenAPI document that describes them.

FastAPI knows only pydantic's models. Going through msgspec keeps one definition of each record,
and the same JSON as the commands print.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute, RouteContext, iter_route_contexts

from cxreval.analysis.records import CaseFilter
from cxreval.web.access import Needs, rule_of
from cxreval.web.inputs import JsonBody, case_filter

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"

Schema = dict[str, Any]


class Problem(msgspec.Struct, frozen=True):
    """What was wrong, and how to put it right."""

    detail: str


class _RecordRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., object], **options: Any) -> None:
        @wraps(endpoint)
        def encoded(**arguments: object) -> Response:
            result = endpoint(**arguments)
            if isinstance(result, Response):
                return result
            status = self.status_code or HTTPStatus.OK
            return Response(msgspec.json.encode(result), status, media_type=_JSON)

        own: dict[str, Any] = {"response_model": None, "operation_id": endpoint.__name__}
        super().__init__(path, encoded, **options | own)


def record_router(heading: str) -> APIRouter:
    return APIRouter(route_class=_RecordRoute, tags=[heading])


def openapi(app: FastAPI) -> Schema:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    routes = [route for route in iter_route_contexts(app.routes) if route.include_in_schema]
    shapes = [Problem, CaseFilter, *(shape for route in routes for shape in _shapes(route))]
    described, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    schemas = dict(zip(shapes, described, strict=True))
    for route in routes:
        for method in route.methods or ():
            operation = document["paths"][route.path_format][method.lower()]
            _describe(operation, route, schemas, components[CaseFilter.__name__])
    own = document["components"]["schemas"]
    del own["HTTPValidationError"], own["ValidationError"]
    own.update(components)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document


def _shapes(route: RouteContext) -> Iterator[Any]:
    return filter(None, (_body(route), _result(route)))


def _body(route: RouteContext) -> type | None:
    calls = (one.call for one in route.dependant.dependencies)
    return next((call.shape for call in calls if isinstance(call, JsonBody)), None)


def _result(route: RouteContext) -> Any:
    shape = inspect.signature(route.dependant.call).return_annotation
    return None if shape is Response else shape


def _describe(
    operation: Schema, route: RouteContext, schemas: dict[Any, Schema], wanted: Schema
) -> None:
    def content(shape: object) -> Schema:
        return {"content": {_JSON: {"schema": schemas[shape]}}}

    responses = operation["responses"]
    responses.pop("422", None)
    responses["4XX"] = {"description": "Refused", **content(Problem)}
    if result := _result(route):
        responses[str(route.status_code or HTTPStatus.OK.value)].update(content(result))
    if body := _body(route):
        operation["requestBody"] = {"required": True, **content(body)}
    if any(one.call is case_filter for one in route.dependant.dependencies):
        fields = wanted["properties"].items()
        operation["parameters"] += [{"name": k, "in": "query", "schema": v} for k, v in fields]
    if isinstance(rule := rule_of(route), Needs):
        operation["security"] = [{"token": []}]
        operation["description"] = f"{operation.get('description', '')}\n\nRole: {rule.role}."
