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
        self.workspace_of = lru_cache(_PEOPLE_IN_MEMORY)(self._acting_as)

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())

    def _acting_as(self, actor: str) -> Workspace:
        if actor == self.workspace.home.actor:
            return self.workspace
        own = Workspace(self.workspace.home.acting_as(actor))
        self.workspace.analysis.share_memory_with(own.analysis)
        return own


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(_site)]
