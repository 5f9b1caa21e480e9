"""Procrastinate's jobs, changed in the caller's transaction. A job names an item, and no more."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa
from procrastinate import SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from cxreval.store.sql import driver

ASK = "ask"
"""A task. Its queue is named as the ticket is."""
SCORE = "score"
"""A task, and the one queue that holds it."""

_jobs = sa.table(
    "procrastinate_jobs",
    *map(sa.column, ("id", "queue_name", "status", "attempts", "worker_id", "args")),
)
_workers = sa.table("procrastinate_workers", sa.column("id"), sa.column("last_heartbeat"))
_WAITING = _jobs.c.status == sa.literal_column("'todo'")
_TAKEN = _jobs.c.status == sa.literal_column("'doing'")


class Orphan(NamedTuple):
    """A job whose worker died."""

    id: int
    attempts: int
    ticket: str
    position: int | None
    """None for a scoring job."""


def create_schema(connection: sa.Connection) -> None:
    driver(connection).execute(SchemaManager.get_schema())


def add_asking(connection: sa.Connection, ticket: str, positions: Iterable[int]) -> None:
    _add(connection, [_job(ASK, ticket, ticket=ticket, position=at) for at in positions])


def add_scoring(connection: sa.Connection, ticket: str) -> None:
    _add(connection, [_job(SCORE, SCORE, ticket=ticket)])


def _job(task: str, queue: str, /, **arguments: str | int) -> Job:
    return Job(
        queue=queue, task_name=task, task_kwargs={**arguments}, lock=None, queueing_lock=None
    )


def _add(connection: sa.Connection, jobs: list[Job]) -> None:
    with _unwrapped():
        JobManager(SyncPsycopgConnector()).batch_defer_jobs(jobs, driver(connection))


def count(connection: sa.Connection, ticket: str) -> tuple[int, int]:
    """The ticket's asking jobs that wait, and those that a worker has."""
    query = sa.select(sa.func.count().filter(_WAITING), sa.func.count().filter(_TAKEN))
    waiting, taken = connection.execute(query.where(_jobs.c.queue_name == ticket)).one()
    return waiting, taken


def drop_waiting(connection: sa.Connection, ticket: str) -> None:
    connection.execute(_jobs.delete().where(_jobs.c.queue_name == ticket, _WAITING))


def orphans(connection: sa.Connection, silence_s: float) -> list[Orphan]:
    """Locked, so that two workers do not both reclaim one."""
    recently = sa.func.now() - timedelta(seconds=silence_s)
    alive = sa.exists().where(
        _workers.c.id == _jobs.c.worker_id, _workers.c.last_heartbeat > recently
    )
    query = sa.select(*_jobs.c["id", "attempts", "args"]).where(_TAKEN, ~alive)
    found = connection.execute(query.with_for_update(skip_locked=True, of=_jobs))
    return [Orphan(id_, tries, args["ticket"], args.get("position")) for id_, tries, args in found]


def retry(connection: sa.Connection, job: Orphan, delay_s: float) -> None:
    """As `JobManager.retry_job`, which cannot join a transaction."""
    at = sa.func.now() + timedelta(seconds=delay_s)
    connection.execute(sa.select(sa.func.procrastinate_retry_job_v2(job.id, at, None, None, None)))


def drop(connection: sa.Connection, job: Orphan) -> None:
    connection.execute(_jobs.delete().where(_jobs.c.id == job.id))


@contextmanager
def _unwrapped() -> Iterator[None]:
    """`Database` knows a lost connection by the driver's own error."""
    try:
        yield
    except ConnectorException as error:
        raise error.__cause__ or error from None
