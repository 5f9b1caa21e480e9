"""A worker's life: watch the tickets, keep a lane a model, reclaim the dead's jobs, and drain."""

import asyncio
import os
import secrets
import socket
import threading
import time
from collections.abc import Collection
from contextlib import closing, suppress

import sqlalchemy as sa

from cxreval.domain.errors import DatabaseError
from cxreval.domain.runs import RunState
from cxreval.runner import queueing
from cxreval.runner.clerk import Clerk
from cxreval.runner.journal import Journal
from cxreval.store import queue
from cxreval.store.queue import Stage, Ticket
from cxreval.store.sealing import Sealer
from cxreval.worker.consuming import HEARTBEAT_S, POLL_S, Connector
from cxreval.worker.crew import LOG, Crew
from cxreval.worker.lane import Lane
from cxreval.worker.scoring import ScoringDesk
from cxreval.workspace import Workspace

# After an outage the living have been as silent as the dead, and need this long to be heard.
_BENEFIT_OF_DOUBT_S = 8


class Service:
    _crew: Crew
    _desk: ScoringDesk

    def __init__(
        self, workspace: Workspace, stopping: threading.Event, models: Collection[str]
    ) -> None:
        self._workspace = workspace
        self._home = workspace.home
        self._stopping = stopping
        self._models = models
        self._name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"
        self._lanes: dict[str, Lane] = {}
        self._last_beat = self._in_touch_since = 0.0

    async def run(self) -> None:
        database = self._home.database
        connector = Connector(database)
        await connector.open_async()
        with closing(Clerk(database, patient=True)) as clerk:
            async with Journal(database, Sealer(self._home.key), patient=True) as journal:
                self._crew = Crew(self._workspace, clerk, journal, connector)
                self._desk = ScoringDesk(self._crew)
                LOG.info("Worker %s is ready, on %s.", self._name, database.place)
                watching = asyncio.create_task(self._watch())
                while not (self._stopping.is_set() or watching.done() or self._desk.task.done()):
                    await asyncio.sleep(POLL_S / 2)
                await self._drain(watching)
        await connector.close_async()

    async def _drain(self, watching: asyncio.Task[None]) -> None:
        LOG.info("Stopping, once the calls in flight are stored.")
        self._stopping.set()
        parts: list[Lane | ScoringDesk] = [self._desk, *self._lanes.values()]
        for part in parts:
            part.end()
        crew, ended = self._crew, asyncio.gather(*(part.task for part in parts))
        while not ended.done():
            # An outage is waited out only for the sake of replies that are paid for.
            if crew.clerk.failing and not any(lane.has_calls for lane in self._lanes.values()):
                crew.connector.abandoned, crew.clerk.patient = True, False
            await asyncio.wait([ended], timeout=POLL_S)
        ended.result()
        crew.clerk.patient = False
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching
        with suppress(DatabaseError):
            await crew.clerk.do(queue.check_out, self._name)

    async def _watch(self) -> None:
        clerk = self._crew.clerk
        while True:
            with suppress(DatabaseError):
                tickets = await clerk.do(queue.open_tickets)
                self._assign(tickets)
                mine = {lane.ticket.name for lane in self._lanes.values()}
                for ticket in tickets:
                    if ticket.stage is Stage.ASKING and (ticket.halted or ticket.name in mine):
                        await clerk.do(queueing.advance, self._home, ticket.name)
                if time.monotonic() - self._last_beat > HEARTBEAT_S:
                    await self._beat()
            await asyncio.sleep(POLL_S)

    def _assign(self, tickets: list[Ticket]) -> None:
        """A model's runs go one after another, oldest first, and different models side by side."""
        due: dict[str, Ticket] = {}
        for ticket in sorted(tickets, key=lambda ticket: ticket.state is RunState.WAITING):
            served = not self._models or ticket.model in self._models
            if served and ticket.stage is Stage.ASKING and not ticket.halted:
                due.setdefault(ticket.model, ticket)
        for model, lane in list(self._lanes.items()):
            if lane.task.done():
                del self._lanes[model]
            elif model not in due or due[model].name != lane.ticket.name:
                lane.end()
        if not self._stopping.is_set():
            for model in due.keys() - self._lanes.keys():
                self._lanes[model] = Lane(self._crew, due[model])

    async def _beat(self) -> None:
        clerk = self._crew.clerk
        await clerk.do(queue.check_in, self._name)
        for ticket in [self._desk.ticket, *(lane.ticket for lane in self._lanes.values())]:
            if ticket:
                await clerk.do(queue.attend, ticket.name)
        if count := await clerk.do(self._reclaim):
            LOG.warning("Reclaimed %d jobs of a worker that is gone.", count)

    def _reclaim(self, connection: sa.Connection) -> int:
        now = time.monotonic()
        if now - self._last_beat > 3 * HEARTBEAT_S:
            self._in_touch_since = now
        self._last_beat = now
        if now - self._in_touch_since < _BENEFIT_OF_DOUBT_S:
            return 0
        return queueing.reclaim(connection, self._home)
