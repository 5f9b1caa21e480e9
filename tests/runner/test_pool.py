import asyncio

import pytest

from cxreval.runner.pool import Brake, watch


def test_a_second_interruption_stops_waiting_for_calls_in_flight():
    brake, seen = Brake(), []

    async def hung():
        while not brake.out_of_patience:
            await asyncio.sleep(0.001)

    def tick():
        seen.append(brake.applied)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        watch(hung(), brake, tick)
    assert seen[:2] == [False, True]
