"""Asking a run's items on this machine, many at a time, and stopping without waste."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from cxreval.runner.asking import Asker, HaltedError
from cxreval.runner.budget import Budget
from cxreval.store.items import Item

_TICK_S = 0.1
GRACE_S = 10


class Brake:
    """Set from any thread, to end the work on an event loop."""

    def __init__(self) -> None:
        self.applied = False
        self._deadline: float | None = None

    def apply(self) -> None:
        """Start nothing new, and let what is in flight finish."""
        self.applied = True

    def interrupt(self) -> None:
        """As `apply`, but wait only briefly, and at the second time not at all."""
        self.applied = True
        self._deadline = time.monotonic() + (GRACE_S if self._deadline is None else 0)

    @property
    def out_of_patience(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline


def watch(work: Coroutine[Any, Any, None], brake: Brake, tick: Callable[[], None]) -> None:
    """Run `work` on a loop in another thread, and call `tick` on this one until it ends.

    Ctrl-C then lands here, not in the middle of storing a reply, and a caller that has a loop of
    its own, as a notebook does, needs no other route.
    """
    interruption: BaseException | None = None
    with ThreadPoolExecutor(1, "asking") as thread:
        future = thread.submit(asyncio.run, work)
        while not future.done():
            try:
                wait([future], _TICK_S)
                if interruption is None or isinstance(interruption, KeyboardInterrupt):
                    tick()
            except BaseException as error:
                interruption = interruption or error
                brake.interrupt()
    if interruption is not None:
        raise interruption
    future.result()


class Pool:
    def __init__(self, items: Iterator[Item], budget: Budget | None, brake: Brake) -> None:
        self._items = items
        self._budget = budget
        self._brake = brake
        self._failure: Exception | None = None
        self.settled = 0

    async def run(self, asker: Asker, width: int) -> None:
        """The first failure stops the rest, and is raised once the paid replies are stored."""
        workers = [asyncio.create_task(self._work(asker)) for _ in range(width)]
        everyone = asyncio.gather(*workers, return_exceptions=True)
        while not everyone.done():
            asker.halted = asker.halted or self._brake.applied
            if asker.halted and (not asker.in_flight or self._brake.out_of_patience):
                for worker in workers:
                    worker.cancel()
            await asyncio.wait([everyone], timeout=_TICK_S / 2)
        if self._failure is not None:
            raise self._failure

    async def _work(self, asker: Asker) -> None:
        try:
            while not asker.halted and (item := next(self._items, None)):
                await self._ask(asker, item)
        except HaltedError:
            pass
        except Exception as error:
            self._failure = self._failure or error
            asker.halted = True

    async def _ask(self, asker: Asker, item: Item) -> None:
        if self._budget:
            await self._budget.admit()
        settled = await asker.ask(item)
        self.settled += 1
        if self._budget:
            self._budget.release(settled)
