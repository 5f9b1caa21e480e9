"""A limit on what one run may spend, kept by one process or by many."""

import asyncio
import math
from dataclasses import dataclass

import sqlalchemy as sa

from cxreval.domain.errors import CxrevalError, UsageError
from cxreval.models.model import Model
from cxreval.runner.asking import HaltedError
from cxreval.runner.clerk import Clerk
from cxreval.store import queue
from cxreval.store.calls import Settled
from cxreval.store.runs import Spending

# Sums of prices are inexact, and a budget of exactly ten calls should buy ten.
_SLACK = 1 + 1e-9
_POLL_S = 0.05


class BudgetReachedError(CxrevalError):
    """The run stops, and can be resumed."""


@dataclass(frozen=True)
class Allowance:
    """Each call in flight holds back the cost of the dearest so far. The first goes alone."""

    limit: float
    currency: str

    @classmethod
    def of(cls, limit: float, model: Model) -> Allowance:
        if not (math.isfinite(limit) and limit > 0):
            raise UsageError(f"The budget must be a number above 0, not {limit}.")
        if model.price is None:
            raise UsageError(
                f"The price of {model.name} is unknown, so a budget cannot be kept. "
                "Give the model a price in cxreval.toml."
            )
        return cls(limit, model.price.currency)

    def check_earlier(self, earlier: Spending) -> None:
        if not earlier.known or earlier.currency not in (None, self.currency):
            raise UsageError(
                f"What this run has spent so far is not known in {self.currency}, so a budget "
                "cannot be kept. Finish it without one."
            )

    def admits(self, spent: float, dearest: float | None, in_flight: int) -> bool:
        """Whether one more call is affordable now. Raises once none will be."""
        if dearest is None:
            return not in_flight
        if spent + (in_flight + 1) * dearest <= self.limit * _SLACK:
            return True
        if in_flight:
            return False
        raise BudgetReachedError(
            f"Spent {spent:.4g} of the budget of {self.limit:g} {self.currency}. "
            "Run again with a larger --budget to go on."
        )


def _cost(settled: Settled | None) -> float | None:
    if settled and settled.charge:
        return settled.charge.amount
    if settled and settled.reply.outcome.answered:
        raise BudgetReachedError(
            "The model reports no token counts, so the budget cannot be kept. "
            "Run again without --budget to go on."
        )
    return None


class Budget:
    """For one event loop."""

    def __init__(self, allowance: Allowance, earlier: Spending) -> None:
        allowance.check_earlier(earlier)
        self._allowance = allowance
        self._spent = earlier.total
        self._dearest = earlier.dearest
        self._in_flight = 0
        self._door = asyncio.Lock()
        self._changed = asyncio.Event()

    async def admit(self) -> None:
        async with self._door:
            while not self._allowance.admits(self._spent, self._dearest, self._in_flight):
                self._changed.clear()
                await self._changed.wait()
            self._in_flight += 1

    def release(self, settled: Settled | None) -> None:
        self._in_flight -= 1
        self._changed.set()
        if (cost := _cost(settled)) is not None:
            self._spent += cost
            self._dearest = max(self._dearest or 0.0, cost)


class SharedBudget:
    """For workers, with the sums on the run's ticket."""

    def __init__(self, allowance: Allowance, clerk: Clerk, ticket: str) -> None:
        self._allowance = allowance
        self._clerk = clerk
        self._ticket = ticket
        self._door = asyncio.Lock()

    async def admit(self, position: int) -> None:
        async with self._door:
            while not await self._clerk.do(self._try_hold, position):
                await asyncio.sleep(_POLL_S)

    async def release(self, position: int, settled: Settled | None) -> None:
        """Where the cost is unknown it raises, and the hold stays to keep the others back."""
        await self._clerk.do(queue.spend, self._ticket, position, _cost(settled))

    def _try_hold(self, connection: sa.Connection, position: int) -> bool:
        if (tally := queue.tally(connection, self._ticket, position)) is None:
            raise HaltedError
        if admitted := self._allowance.admits(*tally):
            queue.hold(connection, self._ticket, position)
        return admitted
