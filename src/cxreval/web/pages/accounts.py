"""One's own password and tokens, and for admins everyone's accounts."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response

from cxreval.domain.accounts import TOKEN_DAYS, Role
from cxreval.domain.errors import UsageError
from cxreval.web.access import AdminInPerson, ViewerInPerson, address_of
from cxreval.web.inputs import Typed
from cxreval.web.rendering import ThisPage, redirect
from cxreval.workspace.accounts import MOST_TOKEN_DAYS
from cxreval.workspace.passwords import SHORTEST

router = APIRouter()

ChosenRole = Annotated[Role, Form()]


def _typed_twice(page: ThisPage, password: Typed = "", again: Typed = "") -> str:
    if password != again:
        raise UsageError(page.text("accounts.differ"))
    return password


NewPassword = Annotated[str, Depends(_typed_twice)]


def _reload() -> Response:
    return Response(headers={"HX-Refresh": "true"})


@router.get("/account")
def own_page(workspace: ViewerInPerson, page: ThisPage) -> Response:
    accounts, name = workspace.accounts, workspace.home.actor
    if not accounts.exist():
        return redirect("/accounts")
    return page.render(
        "account.html",
        account=accounts.get(name),
        tokens=accounts.tokens(name),
        days=TOKEN_DAYS,
        most_days=MOST_TOKEN_DAYS,
        shortest=SHORTEST,
    )


@router.post("/account/password")
def change_password(
    workspace: ViewerInPerson, page: ThisPage, current: Typed, password: NewPassword
) -> Response:
    name = workspace.home.actor
    workspace.sign_in.change_password(name, current, password, address_of(page.request))
    return _reload()


@router.post("/account/tokens")
def create_token(
    workspace: ViewerInPerson,
    page: ThisPage,
    label: Typed,
    role: ChosenRole,
    days: Annotated[int, Form()],
) -> Response:
    accounts, name = workspace.accounts, workspace.home.actor
    _, secret = accounts.create_token(name, label, role=role, days=days)
    return page.render("account_token.html", secret=secret, tokens=accounts.tokens(name))


@router.post("/account/revoke")
def revoke_own_token(workspace: ViewerInPerson, token: str) -> Response:
    workspace.accounts.revoke_token(token, owner=workspace.home.actor)
    return _reload()


@router.get("/accounts")
def accounts_page(workspace: AdminInPerson, page: ThisPage) -> Response:
    accounts = workspace.accounts
    return page.render(
        "accounts.html", accounts=accounts.list(), tokens=accounts.tokens(), shortest=SHORTEST
    )


@router.post("/accounts")
def add_account(
    workspace: AdminInPerson,
    name: Typed,
    password: NewPassword,
    role: Annotated[Role | None, Form()] = None,
) -> Response:
    workspace.accounts.add(name, password, role)
    return _reload()


@router.post("/accounts/password")
def set_password(
    workspace: AdminInPerson, page: ThisPage, name: Typed, password: NewPassword
) -> Response:
    workspace.accounts.set_password(name, password)
    return page.render("accounts_reset.html", name=name)


@router.post("/accounts/role")
def set_role(workspace: AdminInPerson, name: str, role: ChosenRole) -> Response:
    workspace.accounts.set_role(name, role)
    return _reload()


@router.post("/accounts/disable")
def disable(workspace: AdminInPerson, name: str) -> Response:
    workspace.accounts.disable(name)
    return _reload()


@router.post("/accounts/enable")
def enable(workspace: AdminInPerson, name: str) -> Response:
    workspace.accounts.enable(name)
    return _reload()


@router.post("/accounts/revoke")
def revoke_token(workspace: AdminInPerson, token: str) -> Response:
    workspace.accounts.revoke_token(token)
    return _reload()
