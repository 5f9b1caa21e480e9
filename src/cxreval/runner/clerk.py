"""Database work for an event loop: on a thread of its own, and if need be through an outage."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate

import sqlalchemy as sa

from cxreval.domain.errors import DatabaseError
from cxreval.store.database import Database

RETRY_S = 0.5

_LOG = logging.getLogger(__name__)


class Clerk:
    """The loop's own threads would not do: a local model may fill them."""

    def __init__(self, database: Database, *, patient: bool = False) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "clerk")
        self.failing = False
        self.patient = patient
        """Whether to try again for as long as the database fails."""

    async def do[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """One transaction. A commit can succeed unheard, so `work` must be safe to repeat."""

        def transaction() -> T:
            with self._database.write() as connection:
                return work(connection, *args, **kwargs)

        while True:
            try:
                result = await asyncio.get_running_loop().run_in_executor(self._thread, transaction)
            except DatabaseError as error:
                if not self.patient:
                    raise
                if not self.failing:
                    _LOG.warning("%s Waiting for it.", error)
                self.failing = True
                await asyncio.sleep(RETRY_S)
            else:
                self.failing = False
                return result

    def close(self) -> None:
        self._thread.shutdown()
