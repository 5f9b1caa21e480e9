"""Durable writes from an event loop, with one transaction for all that arrive together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from cxreval.store import calls
from cxreval.store.calls import Event
from cxreval.store.database import Database
from cxreval.store.sealing import Sealer


class Journal:
    """Events are committed in the order given, even if the task that gave one is cancelled."""

    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer
        # A thread of its own: the database may be busy, and a local model may fill the loop's.
        self._thread = ThreadPoolExecutor(1, "journal")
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
            self._thread.shutdown()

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
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._record, events)

    def _record(self, events: list[Event]) -> set[str]:
        with self._database.write() as connection:
            return calls.record(connection, self._sealer, events)
