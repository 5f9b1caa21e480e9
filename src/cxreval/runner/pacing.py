"""A model's rate limit, and its pause after a 429, kept by all who share a PostgreSQL database."""

import asyncio
import time

from cxreval.models.limits import LocalLimiter
from cxreval.models.model import Model
from cxreval.runner.clerk import Clerk
from cxreval.store import paces

# Booking a little ahead hides the trip to the database. A pause is noticed this much later.
_AHEAD_S = 0.05
# The way from a booking to the server is not equally long each time, which could bunch calls up.
_HEADROOM = 1.02


class SharedLimiter(LocalLimiter):
    """`concurrency` is this process's own, so that more workers make more calls."""

    def __init__(self, clerk: Clerk, model: Model) -> None:
        super().__init__(model.settings.concurrency, model.settings.requests_per_minute)
        self._clerk = clerk
        self._model = model.name
        self._clear_until = 0.0

    async def throttled(self, wait_s: float, retry_after: float | None = None) -> None:
        pause = wait_s if self._narrowest else retry_after
        await super().throttled(wait_s)
        if pause:
            self._clear_until = 0.0
            await self._clerk.do(paces.pause, self._model, pause)

    async def _book(self) -> float:
        if time.monotonic() < self._clear_until:
            return 0.0
        if not self._spacing:  # Only a pause could hold calls up, and one look serves for many.
            self._clear_until = time.monotonic() + _AHEAD_S
        wait = await self._clerk.do(paces.book, self._model, self._spacing * _HEADROOM, _AHEAD_S)
        if wait > _AHEAD_S:
            self._clear_until = 0.0
            return wait - _AHEAD_S / 2
        await asyncio.sleep(wait)
        return 0.0
