"""Getting in and out, and choosing a language."""

import math
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Response

from cxreval.analysis.names import Language
from cxreval.domain.accounts import SignInError, ThrottledError
from cxreval.web.access import PUBLIC, address_of, cookie_name
from cxreval.web.guards import local_path
from cxreval.web.inputs import Typed
from cxreval.web.rendering import Page, ThisPage, redirect
from cxreval.web.wording import LANGUAGE_COOKIE

router = APIRouter()

_YEAR_S = 365 * 24 * 3600

Next = Annotated[str, Query(alias="next")]


@router.get("/login", dependencies=PUBLIC)
def login_page(page: ThisPage, target: Next = "/") -> Response:
    """The printed link carries the token in its fragment, which no server or proxy ever logs."""
    return _form(page, target)


@router.post("/login", dependencies=PUBLIC)
def login(
    page: ThisPage, token: Typed = "", name: Typed = "", password: Typed = "", target: Next = "/"
) -> Response:
    workspace, request = page.site.workspace, page.request
    if workspace.accounts.exist():
        try:
            secret = workspace.sign_in.with_password(name, password, address_of(request))
        except ThrottledError as error:
            wait = page.text("entrance.throttled", minutes=math.ceil(error.wait_s / 60))
            refusal = _form(page, target, HTTPStatus.TOO_MANY_REQUESTS, wait)
            refusal.headers["Retry-After"] = str(error.wait_s)
            return refusal
        except SignInError:
            return _form(page, target, HTTPStatus.UNAUTHORIZED, page.text("entrance.wrong"))
    elif not page.site.accepts(secret := token.strip()):
        return _form(page, target, HTTPStatus.UNAUTHORIZED, page.text("entrance.refused"))
    response = redirect(local_path(target))
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), secret, httponly=True, secure=secure)
    return response


def _form(page: Page, target: str, status: int = HTTPStatus.OK, refusal: str = "") -> Response:
    by_name = page.site.workspace.accounts.exist()
    return page.render("login.html", status, target=target, by_name=by_name, refusal=refusal)


@router.post("/logout", dependencies=PUBLIC)
def logout(page: ThisPage) -> Response:
    cookie = cookie_name(page.request)
    if secret := page.request.cookies.get(cookie):
        page.site.workspace.sign_in.sign_out(secret)
    response = redirect("/login")
    response.delete_cookie(cookie)
    return response


@router.get("/language/{language}", dependencies=PUBLIC)
def choose_language(language: Language, target: Next = "/") -> Response:
    response = redirect(local_path(target))
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=_YEAR_S)
    return response
