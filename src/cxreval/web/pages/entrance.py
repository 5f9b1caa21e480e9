"""Getting in, and choosing a language."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from cxreval.analysis.names import Language
from cxreval.web.access import PUBLIC, cookie_name
from cxreval.web.guards import local_path
from cxreval.web.rendering import ThisPage, redirect
from cxreval.web.wording import LANGUAGE_COOKIE

router = APIRouter()

_YEAR_S = 365 * 24 * 3600

Next = Annotated[str, Query(alias="next")]


@router.get("/login", dependencies=PUBLIC)
def login_page(page: ThisPage, target: Next = "/") -> Response:
    """The printed link carries the token in its fragment, which no server or proxy ever logs."""
    return page.render("login.html", target=target, refused=False)


@router.post("/login", dependencies=PUBLIC)
def login(page: ThisPage, token: Annotated[str, Form()] = "", target: Next = "/") -> Response:
    if not page.site.accepts(token.strip()):
        return page.render("login.html", HTTPStatus.UNAUTHORIZED, target=target, refused=True)
    response = redirect(local_path(target))
    secure = page.request.url.scheme == "https"
    response.set_cookie(cookie_name(page.request), token.strip(), httponly=True, secure=secure)
    return response


@router.get("/language/{language}", dependencies=PUBLIC)
def choose_language(language: Language, target: Next = "/") -> Response:
    response = redirect(local_path(target))
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=_YEAR_S)
    return response
