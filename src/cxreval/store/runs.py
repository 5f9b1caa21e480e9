"""Runs, and where each one stands. The caller owns the transaction."""

from collections.abc import Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.errors import NotFoundError
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import Run, RunState, RunStatus
from cxreval.store.tables import now
from cxreval.store.tables.datasets import datasets
from cxreval.store.tables.runs import attempts, items, runs
from cxreval.store.tables.scores import scores

LATEST = "latest"

_NEWEST_FIRST = (
    sa.select(runs, (datasets.c.name + "@" + sa.cast(datasets.c.number, sa.Text)).label("dataset"))
    .join_from(runs, datasets)
    .order_by(runs.c.id.desc())
)


def create(connection: sa.Connection, fields: Mapping[str, Any]) -> Run:
    start = {"state": RunState.READY.value, "message": "", "stop_requested": False}
    connection.execute(runs.insert(), {**start, **fields})
    return find(connection, fields["name"])


def listing(connection: sa.Connection, *, trials: bool = False) -> list[Run]:
    """Newest first, each with the state that was last written."""
    return _where(connection, sa.true() if trials else ~runs.c.trial)


def _where(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Run]:
    rows = connection.execute(_NEWEST_FIRST.where(*conditions)).mappings()
    return [msgspec.convert(row, Run) for row in rows]


def find(connection: sa.Connection, name: str) -> Run:
    """By its id, by its model's name for that model's newest run, or `latest`."""
    conditions: list[sa.ColumnElement[bool]] = [
        runs.c.name == name,
        (runs.c.model == name) & ~runs.c.trial,
    ]
    for condition in [*conditions, ~runs.c.trial] if name == LATEST else conditions:
        if row := connection.execute(_NEWEST_FIRST.where(condition).limit(1)).mappings().first():
            return msgspec.convert(row, Run)
    raise NotFoundError(f"No run, and no model with a run, is named {name!r}. See `cxreval runs`.")


def newest_for(connection: sa.Connection, request: str) -> Run | None:
    return next(iter(_where(connection, runs.c.request == request)), None)


def asking_same_model(connection: sa.Connection, run: Run) -> list[Run]:
    """The other runs that were last known to be calling this run's model."""
    return _where(
        connection,
        runs.c.id != run.id,
        runs.c.model_version == run.model_version,
        runs.c.state.in_([RunState.ASKING.value, RunState.QUEUED.value]),
    )


def begin(connection: sa.Connection, run: Run, state: RunState, budget: float | None) -> None:
    _update(connection, run, state=state.value, message="", stop_requested=False, budget=budget)


def set_state(connection: sa.Connection, run: Run, state: RunState, message: str = "") -> None:
    _update(connection, run, state=state.value, message=message)
    if state in (RunState.COMPLETE, RunState.INCOMPLETE):
        first = sa.func.coalesce(runs.c.finished_at, sa.literal(now(), runs.c.finished_at.type))
        _update(connection, run, finished_at=first)


def show_scoring(connection: sa.Connection, run: Run, scoring_id: int) -> None:
    _update(connection, run, scoring_id=scoring_id)


def request_stop(connection: sa.Connection, run: Run) -> None:
    _update(connection, run, stop_requested=True)


def stop_requested(connection: sa.Connection, run: Run) -> bool:
    return bool(connection.scalar(sa.select(runs.c.stop_requested).where(runs.c.id == run.id)))


def _update(connection: sa.Connection, run: Run, **values: object) -> None:
    connection.execute(runs.update().where(runs.c.id == run.id).values(values))


def outcomes(connection: sa.Connection, run: Run) -> tuple[dict[Outcome, int], int]:
    """The count of each outcome that occurred, and of the items not yet asked."""
    query = sa.select(items.c.outcome, sa.func.count()).where(items.c.run_id == run.id)
    counts = dict(connection.execute(query.group_by(items.c.outcome)).all())
    return {kind: counts[kind] for kind in Outcome if kind in counts}, counts.get(None, 0)


def status(connection: sa.Connection, run: Run) -> RunStatus:
    counts, pending = outcomes(connection, run)
    totals = sa.select(sa.func.count(), sa.func.avg(scores.c.total))
    scored, total = connection.execute(totals.where(scores.c.scoring_id == run.scoring_id)).one()
    paid = spending(connection, run)
    return RunStatus(
        run=run,
        cases=(sum(counts.values()) + pending) // run.repeats,
        outcomes=counts,
        pending=pending,
        scored=scored,
        # The two databases add up in different ways, which differ in the last digit.
        total=total and round(total, 12),
        calls=paid.calls,
        spent=paid.total if paid.known and paid.currency else None,
        currency=paid.currency,
    )


class Spending(msgspec.Struct, frozen=True):
    calls: int
    total: float
    dearest: float | None
    currency: str | None
    known: bool
    """Every report that came back had a cost, and all in one currency."""


def spending(connection: sa.Connection, run: Run) -> Spending:
    answered = attempts.c.result.in_([kind.value for kind in Outcome if kind.answered])
    query = sa.select(
        sa.func.count(),
        sa.func.sum(attempts.c.cost),
        sa.func.max(attempts.c.cost),
        sa.func.max(attempts.c.currency),
        sa.func.count(attempts.c.currency.distinct()),
        sa.func.count().filter(answered, attempts.c.cost.is_(None)),
    ).where(attempts.c.run_id == run.id)
    calls, total, dearest, currency, currencies, unpriced = connection.execute(query).one()
    return Spending(calls, total or 0.0, dearest, currency, currencies <= 1 and not unpriced)
