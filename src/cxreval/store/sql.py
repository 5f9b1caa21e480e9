"""The few statements that SQLite and PostgreSQL spell differently."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from cxreval.store.locks import advisory_number

# Over fewer rows, even the worst plan is quick.
_WORTH_ANALYSING = 500


def insert_or_ignore(
    connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Insert the rows whose keys are not there yet."""
    if rows:
        connection.execute(insert_ignoring(connection, table), rows)


def insert_ignoring(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    """The statement behind `insert_or_ignore`, for callers that add `returning`."""
    if connection.dialect.name == "postgresql":
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table).on_conflict_do_nothing()
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table).on_conflict_do_nothing()


def insert_tuples(
    connection: sa.Connection, table: sa.Table, rows: Sequence[Sequence[object]]
) -> None:
    """The quick way for many rows: plain values only, in the order of the table's columns."""
    if not rows:
        return
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    if connection.dialect.name == "postgresql":
        statement = f'COPY "{table.name}" ({names}) FROM STDIN'
        with driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    else:
        marks = ", ".join("?" * len(table.columns))
        statement = f'INSERT INTO "{table.name}" ({names}) VALUES ({marks})'
        connection.exec_driver_sql(statement, list(rows))


def driver(connection: sa.Connection) -> Any:
    """The driver's own connection, in the same transaction."""
    return connection.connection.driver_connection


def take_turns(connection: sa.Connection, name: str) -> None:
    """Make write transactions that pass the same name run one at a time, as on SQLite all do."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_number(name))))


def note_growth(connection: sa.Connection, rows: int, *tables: sa.Table) -> None:
    """After writing `rows` rows of one test set, run or scoring.

    PostgreSQL takes an id that its statistics lack to have a single row, and joins such rows in
    quadratic time. By itself it looks again only when a whole table has grown by a tenth.
    """
    if connection.dialect.name == "postgresql" and rows >= _WORTH_ANALYSING:
        names = ", ".join(f'"{table.name}"' for table in tables)
        connection.exec_driver_sql(f"ANALYZE {names}")
