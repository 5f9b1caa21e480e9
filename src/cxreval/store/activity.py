"""Counts over the whole database, for monitoring."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from cxreval.store.tables.accounts import sign_in_attempts
from cxreval.store.tables.runs import attempts, items, runs


class Calls(NamedTuple):
    model: str
    result: str
    currency: str | None
    calls: int
    cost: float | None


def calls(connection: sa.Connection) -> list[Calls]:
    """Those that have come back."""
    groups = (runs.c.model, attempts.c.result, attempts.c.currency)
    query = sa.select(*groups, sa.func.count(), sa.func.sum(attempts.c.cost))
    query = query.join_from(attempts, runs).where(attempts.c.result.is_not(None))
    return [Calls(*row) for row in connection.execute(query.group_by(*groups))]


def unasked(connection: sa.Connection, run_ids: Collection[int]) -> dict[str, int]:
    """By model."""
    query = sa.select(runs.c.model, sa.func.count()).join_from(runs, items)
    query = query.where(runs.c.id.in_(run_ids), items.c.outcome.is_(None))
    return dict(connection.execute(query.group_by(runs.c.model)).all())


def failed_sign_ins(connection: sa.Connection, since: datetime) -> int:
    query = sa.select(sa.func.count()).where(sign_in_attempts.c.at > since)
    return connection.execute(query).scalar_one()
