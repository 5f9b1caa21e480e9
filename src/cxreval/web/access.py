"""Who is asking, and whether they may. Every route names one of the rules here."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.routing import RouteContext

from cxreval.domain.accounts import Caller, Role
from cxreval.web.site import ThisSite
from cxreval.workspace import Workspace


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and each port may be a workspace."""
    return f"cxreval-{request.url.port or 'session'}"


def identify(request: Request, site: ThisSite) -> Caller | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    secret = bearer if scheme.lower() == "bearer" else request.cookies.get(cookie_name(request), "")
    return Caller(site.workspace.home.actor, Role.ADMIN) if site.accepts(secret.strip()) else None


Asking = Annotated[Caller | None, Depends(identify)]


@dataclass(frozen=True)
class Needs:
    """Gives the workspace, with the caller's name on its audit events."""

    role: Role

    async def __call__(self, caller: Asking, site: ThisSite) -> Workspace:
        if caller is None:
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "Send your token in the header `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        if not caller.role.covers(self.role):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"This needs the {self.role} role.")
        return site.workspace_of(caller.name)


class Anybody:
    async def __call__(self) -> None:
        pass


Viewer = Annotated[Workspace, Depends(Needs(Role.VIEWER))]
Reviewer = Annotated[Workspace, Depends(Needs(Role.REVIEWER))]
Admin = Annotated[Workspace, Depends(Needs(Role.ADMIN))]
PUBLIC = (Depends(Anybody()),)


def rule_of(route: RouteContext) -> Needs | Anybody | None:
    declared = (one.call for one in route.dependant.dependencies)
    return next((rule for rule in declared if isinstance(rule, Needs | Anybody)), None)
