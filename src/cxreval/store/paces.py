"""When each model may next be called, on PostgreSQL's clock: the one that every machine sees."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cxreval.store.tables.queue import paces

_CLOCK = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def book(connection: sa.Connection, model: str, spacing_s: float, ahead_s: float) -> float:
    """Seconds until the model's next start. It is booked only if that is within `ahead_s`."""
    last_start, paused_until, now = _locked(connection, model)
    wait = max(last_start + spacing_s, paused_until, now) - now
    if wait <= ahead_s:
        _update(connection, model, last_start=now + wait)
    return wait


def pause(connection: sa.Connection, model: str, seconds: float) -> None:
    _, paused_until, now = _locked(connection, model)
    _update(connection, model, paused_until=max(paused_until, now + seconds))


def _locked(connection: sa.Connection, model: str) -> tuple[float, float, float]:
    # Every worker queues for this row, so its commit must not wait for the disk.
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    new = insert(paces).values(model=model, last_start=0.0, paused_until=0.0)
    row = new.on_conflict_do_update(index_elements=["model"], set_={"model": model})
    query = row.returning(paces.c.last_start, paces.c.paused_until, _CLOCK)
    last_start, paused_until, now = connection.execute(query).one()
    return last_start, paused_until, now


def _update(connection: sa.Connection, model: str, **values: float) -> None:
    connection.execute(paces.update().where(paces.c.model == model).values(values))
