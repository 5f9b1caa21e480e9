"""Scores and test sets read column by column, for analysis."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from cxreval.store.tables.datasets import dataset_cases, dataset_tags
from cxreval.store.tables.scores import scores, verdicts

Columns = dict[str, Sequence[Any]]

_CHUNK = 500


def case_columns(connection: sa.Connection, dataset_id: int) -> Columns:
    return _columns(connection, dataset_cases, dataset_id, {"position", "case_hash"})


def tag_columns(connection: sa.Connection, dataset_id: int) -> Columns:
    return _columns(connection, dataset_tags, dataset_id, ())


def score_columns(connection: sa.Connection, scoring_id: int) -> Columns:
    return _columns(connection, scores, scoring_id, {"patient", "draft_gold"})


def verdict_columns(connection: sa.Connection, scoring_id: int) -> Columns:
    return _columns(connection, verdicts, scoring_id, {"ordinal", "side", "credit"})


def _columns(
    connection: sa.Connection, table: sa.Table, owner_id: int, unused: Collection[str]
) -> Columns:
    """In key order, the rows whose key starts with `owner_id`."""
    owner, *key = table.primary_key
    wanted = [column for column in table.c if column is not owner and column.name not in unused]
    columns: list[list[Any]] = [[] for _ in wanted]
    with connection.execute(sa.select(*wanted).where(owner == owner_id).order_by(*key)) as result:
        # The driver's own tuples, few enough at a time not to set off the garbage collector.
        while rows := result.cursor.fetchmany(_CHUNK):
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                column.extend(values)
    return {column.name: values for column, values in zip(wanted, columns, strict=True)}
