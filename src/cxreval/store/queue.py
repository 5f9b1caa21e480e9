"""Queued runs' tickets, and what their workers share. The caller owns the transaction.

Every time here is the database's, so that the machines' clocks need not agree.
"""

import secrets
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.runs import RunState
from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables.queue import holds, tickets, workers
from cxreval.store.tables.runs import runs

SILENCE_S = 15
"""A worker that has not been heard from for this long counts as dead."""


class Stage(StrEnum):
    ASKING = "asking"
    SCORING = "scoring"
    DONE = "done"


class Ticket(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    run: str
    model: str
    scoring_id: int
    stage: Stage
    fed: int
    reason: str
    exit_status: int
    state: RunState
    stop_requested: bool
    attended: bool
    """A live worker is on it."""

    @property
    def halted(self) -> bool:
        return self.stop_requested or bool(self.reason)

    @property
    def live(self) -> bool:
        """A run that was told to stop need not wait for a worker to come and say so."""
        return self.stage is not Stage.DONE and (self.attended or not self.stop_requested)


class QueueLoad(msgspec.Struct, frozen=True):
    workers: int
    runs: int


def _recently() -> sa.ColumnElement[datetime]:
    return sa.func.now() - timedelta(seconds=SILENCE_S)


_OPEN = tickets.c.stage != Stage.DONE.value
_TICKETS = (
    sa.select(
        tickets,
        runs.c.name.label("run"),
        *runs.c["model", "state", "stop_requested"],
        sa.func.coalesce(tickets.c.attended_at > _recently(), False).label("attended"),
    )
    .join_from(tickets, runs)
    .order_by(tickets.c.queued_at)
)


def issue(
    connection: sa.Connection, run_id: int, scoring_id: int, spent: float, dearest: float | None
) -> str:
    name = secrets.token_hex(8)
    start = {"stage": Stage.ASKING.value, "fed": -1, "reason": "", "exit_status": 0}
    row = {"run_id": run_id, "name": name, "scoring_id": scoring_id, **start}
    connection.execute(
        tickets.insert().values(**row, spent=spent, dearest=dearest, queued_at=sa.func.now())
    )
    return name


def revoke(connection: sa.Connection, run_id: int) -> str | None:
    """Gives the name of the ticket, if the run had one."""
    gone = tickets.delete().where(tickets.c.run_id == run_id).returning(tickets.c.name)
    name: str | None = connection.scalar(gone)
    return name


def of_run(connection: sa.Connection, run_id: int) -> Ticket | None:
    if connection.dialect.name != "postgresql":
        return None
    return next(iter(_read(connection, _TICKETS.where(tickets.c.run_id == run_id))), None)


def claim(connection: sa.Connection, name: str) -> Ticket | None:
    """The ticket if it is open, locked until the transaction ends."""
    query = _TICKETS.where(tickets.c.name == name, _OPEN).with_for_update(of=tickets)
    return next(iter(_read(connection, query)), None)


def open_tickets(connection: sa.Connection) -> list[Ticket]:
    """Oldest first."""
    return _read(connection, _TICKETS.where(_OPEN))


def _read(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[Ticket]:
    return [msgspec.convert(row, Ticket) for row in connection.execute(query).mappings()]


def set_fed(connection: sa.Connection, name: str, position: int) -> None:
    _update(connection, name, fed=position)


def set_stage(connection: sa.Connection, name: str, stage: Stage) -> None:
    _update(connection, name, stage=stage.value)


def attend(connection: sa.Connection, name: str) -> None:
    _update(connection, name, attended_at=sa.func.now())


def halt(connection: sa.Connection, name: str, reason: str, exit_status: int) -> None:
    """Nothing more is to be asked. The first fault stands."""
    faultless = tickets.update().where(tickets.c.name == name, tickets.c.exit_status == 0)
    connection.execute(faultless.values(reason=reason, exit_status=exit_status))


def _update(connection: sa.Connection, name: str, **values: object) -> None:
    connection.execute(tickets.update().where(tickets.c.name == name).values(values))


def tally(
    connection: sa.Connection, name: str, position: int
) -> tuple[float, float | None, int] | None:
    """What is spent, the dearest call, and the other items' holds. Locks the ticket."""
    query = sa.select(tickets.c.spent, tickets.c.dearest).where(tickets.c.name == name)
    if (row := connection.execute(query.with_for_update()).first()) is None:
        return None
    others = sa.select(sa.func.count()).where(holds.c.ticket == name, holds.c.position != position)
    return row.spent, row.dearest, connection.execute(others).scalar_one()


def hold(connection: sa.Connection, name: str, position: int) -> None:
    insert_or_ignore(connection, holds, [{"ticket": name, "position": position}])


def spend(connection: sa.Connection, name: str, position: int, amount: float | None) -> None:
    """Turn the item's hold, if it still has one, into spending."""
    if _free(connection, name, position) and amount is not None:
        dearest = sa.func.greatest(tickets.c.dearest, amount)
        _update(connection, name, spent=tickets.c.spent + amount, dearest=dearest)


def write_off(connection: sa.Connection, name: str, position: int) -> None:
    """A dead worker's call may have been billed, so it counts as the dearest so far."""
    if _free(connection, name, position):
        _update(connection, name, spent=tickets.c.spent + sa.func.coalesce(tickets.c.dearest, 0.0))


def _free(connection: sa.Connection, name: str, position: int) -> bool:
    claim(connection, name)  # First, as everywhere, or two transactions could deadlock.
    mine = holds.delete().where(holds.c.ticket == name, holds.c.position == position)
    return bool(connection.execute(mine).rowcount)


def check_in(connection: sa.Connection, worker: str) -> None:
    check_out(connection, worker)
    connection.execute(workers.insert().values(name=worker, seen_at=sa.func.now()))


def check_out(connection: sa.Connection, worker: str) -> None:
    connection.execute(workers.delete().where(workers.c.name == worker))


def load(connection: sa.Connection) -> QueueLoad:
    """The live workers, and the runs that are in their hands."""
    if connection.dialect.name != "postgresql":
        return QueueLoad(0, 0)
    alive = sa.select(sa.func.count()).where(workers.c.seen_at > _recently())
    queued = sa.select(sa.func.count()).where(_OPEN)
    return QueueLoad(*(connection.execute(query).scalar_one() for query in (alive, queued)))
