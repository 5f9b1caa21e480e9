"""How many calls are in flight, and how often one starts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol

# A 429 takes one call off the window and a success gives half of one back. So the window
# shrinks to what the server admits, while scattered 429s do not bring a run to a crawl.
_REGAINED_BY_SUCCESS = 0.5


class Limiter(Protocol):
    """Shared by every call to one model, in one process or in many."""

    def slot(self) -> AbstractAsyncContextManager[None]:
        """Waits for the right to make one attempt, and holds it meanwhile."""

    async def throttled(self, wait_s: float, retry_after: float | None = None) -> None:
        """The server answered 429 or too slowly. `retry_after` is the pause that it asked for."""

    async def succeeded(self) -> None:
        """The server answered."""


class LocalLimiter:
    """For one event loop. Callers are served in order of arrival."""

    def __init__(self, concurrency: int, requests_per_minute: float | None = None) -> None:
        self._ceiling = concurrency
        self._window = float(concurrency)
        self._spacing = 60 / requests_per_minute if requests_per_minute else 0.0
        self._in_flight = 0
        self._next_start = 0.0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            await self._turn()
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    async def throttled(self, wait_s: float, retry_after: float | None = None) -> None:
        if self._narrowest:
            self._next_start = max(self._next_start, _now() + wait_s)
        self._window = max(1.0, self._window - 1)

    async def succeeded(self) -> None:
        self._window = min(self._ceiling, self._window + _REGAINED_BY_SUCCESS)

    @property
    def _narrowest(self) -> bool:
        """If one call at a time is still too many, every call must wait."""
        return self._window < 2

    async def _book(self) -> float:
        """Take the next start and give 0, or give the seconds to wait before asking again."""
        if (wait := self._next_start - _now()) > 0:
            return wait
        self._next_start = _now() + self._spacing
        return 0.0

    async def _turn(self) -> None:
        while True:
            if self._in_flight >= int(self._window):
                self._freed.clear()
                await self._freed.wait()
            elif wait := await self._book():
                await asyncio.sleep(wait)
            else:
                return


def _now() -> float:
    return asyncio.get_running_loop().time()
