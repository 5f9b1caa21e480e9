"""The scoring of a queued run: one job, on all the cores of the worker that takes it."""

import asyncio
from contextlib import suppress

from cxreval.domain.errors import CxrevalError, DatabaseError
from cxreval.runner import queueing
from cxreval.runner.asking import HaltedError
from cxreval.runner.session import score_and_show
from cxreval.store import jobs, queue, runs, scorings
from cxreval.store.queue import Ticket
from cxreval.worker.consuming import consume
from cxreval.worker.crew import LOG, Crew


class ScoringDesk:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._ending = asyncio.Event()
        self.ticket: Ticket | None = None
        """The one that is being scored."""
        self.task = asyncio.create_task(
            consume(crew.connector, jobs.SCORE, jobs.SCORE, self._do, 1, self._ending)
        )

    def end(self) -> None:
        """The scores so far are kept, and another worker goes on from them."""
        self._ending.set()

    async def _do(self, ticket: str) -> None:
        clerk = self._crew.clerk
        if (found := await clerk.do(queue.claim, ticket)) is None:
            return
        self.ticket = found
        LOG.info("Run %s: scoring.", found.run)
        try:
            await clerk.do(queue.attend, ticket)
            await asyncio.to_thread(self._score, found)
        except HaltedError, DatabaseError:
            await clerk.do(queueing.hand_back, ticket, None)
            return
        except Exception as error:
            await self._crew.halt(ticket, error)
        finally:
            self.ticket = None
        await clerk.do(queueing.close, ticket)

    def _score(self, ticket: Ticket) -> None:
        workspace = self._crew.workspace
        with workspace.home.database.read() as connection:
            run = runs.find(connection, ticket.run)
            scoring = scorings.get(connection, ticket.scoring_id)
        score_and_show(workspace.home, run, scoring, self._crew.rules_of(scoring), self._progress)
        with suppress(CxrevalError):  # It only saves a reader time.
            workspace.runs.ready_to_read(run)

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self._ending.is_set():
            raise HaltedError
