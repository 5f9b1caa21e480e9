"""Durable writes from an event loop, with one transaction for all that arrive together."""

import asyncio
from typing import Self

from cxreval.runner.clerk import Clerk
from cxreval.store import calls
from cxreval.store.calls import Event
from cxreval.store.database import Database
from cxreval.store.sealing import Sealer


class Journal:
    """Events are committed in the order given, even if the task that gave one is cancelled."""

    def __init__(self, database: Database, sealer: Sealer, *, patient: bool = False) -> None:
        self._clerk = Clerk(database, patient=patient)
        self._sealer = sealer
        self._waiting: list[Event] = []
        self._next: asyncio.Task[set[str]] | None = None
        self._last: asyncio.Task[set[str]] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._last is not None:
                await self._last
        finally:
            self._clerk.close()

    def add(self, event: Event) -> asyncio.Task[set[str]]:
        """Queue the event for the next commit, without waiting."""
        self._waiting.append(event)
        if self._next is None:
            self._next = self._last = asyncio.create_task(self._commit(after=self._last))
        return self._next

    async def write(self, event: Event) -> bool:
        """Wait until the event is committed, and say whether its item has a stored reply."""
        return event.item.reply_key in await asyncio.shield(self.add(event))

    async def _commit(self, after: asyncio.Task[set[str]] | None) -> set[str]:
        if after is not None:
            # Its failure belongs to those who wait for it.
            await asyncio.gather(after, return_exceptions=True)
        events, self._waiting, self._next = self._waiting, [], None
        return await self._clerk.do(calls.record, self._sealer, events)
