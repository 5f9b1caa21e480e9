"""What one server shares between its requests."""

import secrets
from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Request

from cxreval.workspace import Workspace

_PEOPLE_IN_MEMORY = 16


class Site:
    def __init__(self, workspace: Workspace, token: str) -> None:
        self.workspace = workspace
        self.token = token
        # Each keeps the scores that it has loaded, so it must outlive its request.
        self.workspace_of = lru_cache(_PEOPLE_IN_MEMORY)(self._acting_as)

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())

    def _acting_as(self, actor: str) -> Workspace:
        home = self.workspace.home
        return self.workspace if actor == home.actor else Workspace(home.acting_as(actor))


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site)]
