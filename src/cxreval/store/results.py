"""Scores and test sets read column by column, for analysis."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from cxreval.store.tables.datasets import dataset_cases, dataset_tags
from cxreval.store.tables.scores import scores, verdicts

Columns = dict[str, Sequence[Any]]


def _columns(connection: sa.Connection, query: sa.Select[Any]) -> Columns:
    result = connection.execute(query)
    names, rows = list(result.keys()), result.all()
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return dict(zip(names, columns, strict=True))


def case_columns(connection: sa.Connection, dataset_id: int) -> Columns:
    query = sa.select(dataset_cases).where(dataset_cases.c.dataset_id == dataset_id)
    return _columns(connection, query.order_by(dataset_cases.c.position))


def tag_columns(connection: sa.Connection, dataset_id: int) -> Columns:
    query = sa.select(dataset_tags).where(dataset_tags.c.dataset_id == dataset_id)
    return _columns(connection, query)


def score_columns(connection: sa.Connection, scoring_id: int) -> Columns:
    query = sa.select(scores).where(scores.c.scoring_id == scoring_id)
    return _columns(connection, query.order_by(scores.c.position))


def verdict_columns(connection: sa.Connection, scoring_id: int) -> Columns:
    query = sa.select(verdicts).where(verdicts.c.scoring_id == scoring_id)
    return _columns(connection, query.order_by(verdicts.c.position, verdicts.c.ordinal))
