"""On a clock that jumps ahead whenever every task is asleep."""

import asyncio
import selectors

from cxreval.models.limits import LocalLimiter


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout
        return super().select(0)


def starts(limiter, calls, before=None):
    """When each call starts, if each takes one second."""
    clock, times = Clock(), []
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now

    async def call():
        async with limiter.slot():
            times.append(round(clock.now, 3))
            await asyncio.sleep(1)

    async def run():
        if before:
            await before()
        await asyncio.gather(*(call() for _ in range(calls)))

    loop.run_until_complete(run())
    loop.close()
    return times


def test_concurrency_is_bounded():
    assert starts(LocalLimiter(2), 5) == [0, 0, 1, 1, 2]


def test_requests_are_spread_over_the_minute():
    assert starts(LocalLimiter(8, requests_per_minute=120), 4) == [0, 0.5, 1, 1.5]


def after(throttles, successes):
    limiter = LocalLimiter(4)

    async def history():
        for _ in range(throttles):
            await limiter.throttled(30)
        for _ in range(successes):
            await limiter.succeeded()

    return starts(limiter, 5, history)


def test_throttling_narrows_the_window_and_then_pauses_every_call():
    assert after(2, 0) == [0, 0, 1, 1, 2]
    assert after(4, 0) == [30, 31, 32, 33, 34]


def test_successes_widen_it_again_up_to_the_setting():
    assert after(2, 100) == [0, 0, 0, 0, 1]
