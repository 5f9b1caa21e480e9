"""A limit on what one run may spend."""

import asyncio
import math

from cxreval.domain.errors import CxrevalError, UsageError
from cxreval.models.model import Model
from cxreval.store.calls import Settled
from cxreval.store.runs import Spending

# Sums of prices are inexact, and a budget of exactly ten calls should buy ten.
_SLACK = 1 + 1e-9


class BudgetReachedError(CxrevalError):
    """The run stops, and can be resumed."""


def check_budget(limit: float, model: Model) -> None:
    if not (math.isfinite(limit) and limit > 0):
        raise UsageError(f"The budget must be a number above 0, not {limit}.")
    if model.price is None:
        raise UsageError(
            f"The price of {model.name} is unknown, so a budget cannot be kept. "
            "Give the model a price in cxreval.toml."
        )


class Budget:
    """Each call in flight holds back the cost of the dearest so far. The first goes alone."""

    def __init__(self, limit: float, currency: str, earlier: Spending) -> None:
        if not earlier.known or earlier.currency not in (None, currency):
            raise UsageError(
                f"What this run has spent so far is not known in {currency}, so a budget cannot "
                "be kept. Finish it without one."
            )
        self._limit = limit
        self._currency = currency
        self._spent = earlier.total
        self._dearest = earlier.dearest
        self._in_flight = 0
        self._door = asyncio.Lock()
        self._changed = asyncio.Event()

    async def admit(self) -> None:
        """Wait until one more call is affordable. Raises once none will be."""
        async with self._door:
            while not self._affordable():
                if not self._in_flight:
                    raise BudgetReachedError(
                        f"Spent {self._spent:.4g} of the budget of {self._limit:g} "
                        f"{self._currency}. Run again with a larger --budget to go on."
                    )
                self._changed.clear()
                await self._changed.wait()
            self._in_flight += 1

    def release(self, settled: Settled | None) -> None:
        self._in_flight -= 1
        self._changed.set()
        if settled and settled.charge:
            self._spent += settled.charge.amount
            self._dearest = max(self._dearest or 0.0, settled.charge.amount)
        elif settled and settled.reply.outcome.answered:
            raise BudgetReachedError(
                "The model reports no token counts, so the budget cannot be kept. "
                "Run again without --budget to go on."
            )

    def _affordable(self) -> bool:
        if self._dearest is None:
            return not self._in_flight
        return self._spent + (self._in_flight + 1) * self._dearest <= self._limit * _SLACK
