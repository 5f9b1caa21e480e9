"""Procrastinate's worker, made to outlive its database."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, LiteralString

import psycopg
from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException

from cxreval.runner.clerk import RETRY_S
from cxreval.store.database import Database

HEARTBEAT_S = 2.0
POLL_S = 0.2

# The pool backs off ever longer from a server that is down. Giving up soon starts it afresh.
_RECONNECT_S = 2
# Procrastinate forgets silent workers at each start, and after an outage all have been silent.
_FORGET_WORKERS_S = 24 * 3600


class Connector(PsycopgConnector):
    def __init__(self, database: Database) -> None:
        engine = database.engine
        _, settings = engine.dialect.create_connect_args(engine.url)
        super().__init__(
            kwargs={name: value for name, value in settings.items() if name != "context"},
            min_size=0,
            max_size=2,
            timeout=_RECONNECT_S,
            reconnect_timeout=_RECONNECT_S,
        )
        self.abandoned = False
        """Once set, jobs stay as they are, for other workers to reclaim."""

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        """Heartbeats and finished jobs. A lost finish would leave its job taken for ever.

        A fetch is not tried again, since it may have taken a job. Its failure ends that
        Procrastinate worker, and what a worker that has ended still holds is reclaimed.
        """
        while not self.abandoned:
            try:
                await super().execute_query_async(query, **arguments)
                return
            except ConnectorException as error:
                if isinstance(error.__cause__, psycopg.errors.RaiseException):
                    return  # The job is gone: finished unheard, or reclaimed and done.
            await asyncio.sleep(RETRY_S)


async def consume(
    connector: Connector,
    queue: str,
    task: str,
    handler: Callable[..., Awaitable[None]],
    concurrency: int,
    ending: asyncio.Event,
) -> None:
    """Do the queue's jobs until `ending` is set, and then wait for those that were begun."""
    app = App(connector=connector)
    app.task(name=task)(handler)
    ended = asyncio.create_task(ending.wait())
    while not ended.done():
        worker = asyncio.create_task(
            app.run_worker_async(
                queues=[queue],
                concurrency=concurrency,
                delete_jobs="always",
                # A listener that loses its connection would stop the worker.
                listen_notify=False,
                fetch_job_polling_interval=POLL_S,
                update_heartbeat_interval=HEARTBEAT_S,
                stalled_worker_timeout=_FORGET_WORKERS_S,
                install_signal_handlers=False,
            )
        )
        await asyncio.wait([worker, ended], return_when=asyncio.FIRST_COMPLETED)
        worker.cancel()  # Procrastinate takes this as the request to drain.
        with suppress(asyncio.CancelledError, ConnectorException):
            await worker
        await asyncio.wait([ended], timeout=RETRY_S)
