"""Who is asking, and whether they may. Every route names one of the rules here."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.routing import RouteContext

from cxreval.domain.accounts import Caller, Role
from cxreval.web.site import ThisSite
from cxreval.workspace import Workspace

_LONGEST_ADDRESS = 45


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each port may be a workspace."""
    return f"cxreval-{request.url.port or 'session'}"


def address_of(request: Request) -> str:
    """A proxy on this machine may have named it, so it can be any text."""
    return request.client.host[:_LONGEST_ADDRESS] if request.client else ""


def _bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def identify(request: Request, site: ThisSite) -> Caller | None:
    """The token that the server printed works only until there is an account."""
    workspace, bearer = site.workspace, _bearer(request)
    secret = request.cookies.get(cookie_name(request)) if bearer is None else bearer
    if not secret:
        return None
    if not workspace.accounts.exist():
        return Caller(workspace.home.actor, Role.ADMIN) if site.accepts(secret) else None
    sign_in = workspace.sign_in
    return sign_in.by_session(secret) if bearer is None else sign_in.by_token(secret)


Asking = Annotated[Caller | None, Depends(identify)]


@dataclass(frozen=True)
class Needs:
    """Gives the workspace, with the caller's name on its audit events."""

    role: Role
    in_person: bool = False
    """No API token will do: a leaked one could else make itself a successor, or a higher one."""

    async def __call__(self, request: Request, caller: Asking, site: ThisSite) -> Workspace:
        if caller is None:
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "Send your token in the header `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        if not caller.role.covers(self.role):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"This needs the {self.role} role.")
        if self.in_person and _bearer(request) is not None:
            raise HTTPException(HTTPStatus.FORBIDDEN, "This needs a sign-in, not an API token.")
        return site.workspace_of(caller.name)


class Anybody:
    async def __call__(self) -> None:
        pass


Viewer = Annotated[Workspace, Depends(Needs(Role.VIEWER))]
Reviewer = Annotated[Workspace, Depends(Needs(Role.REVIEWER))]
Admin = Annotated[Workspace, Depends(Needs(Role.ADMIN))]
ViewerInPerson = Annotated[Workspace, Depends(Needs(Role.VIEWER, in_person=True))]
AdminInPerson = Annotated[Workspace, Depends(Needs(Role.ADMIN, in_person=True))]
PUBLIC = (Depends(Anybody()),)


def rule_of(route: RouteContext) -> Needs | Anybody | None:
    declared = (one.call for one in route.dependant.dependencies)
    return next((rule for rule in declared if isinstance(rule, Needs | Anybody)), None)
