"""Every row of one database into another, of either kind: for moving, backup and restore."""

from collections.abc import Sequence

import sqlalchemy as sa

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.store import properties
from cxreval.store.database import Database
from cxreval.store.sql import insert_tuples, take_turns
from cxreval.store.tables import TRANSIENT, load_all
from cxreval.store.tables.workspace import properties as properties_table

_PAGE = 2000


def copy_rows(
    source: Database, target: Database, progress: Progress = no_progress
) -> dict[str, int]:
    """All of one moment of `source`, or nothing, into an unused `target`. Counts rows by table."""
    tables, counts = _tables(), {}
    with source.snapshot() as reading, target.write() as writing:
        take_turns(writing, "copy")
        check_unused(writing)
        _check_same_key(reading, writing)
        writing.execute(properties_table.delete())
        total, done = sum(_count(reading, table) for table in tables), 0
        for table in tables:
            counts[table.name] = 0
            # In key order, a row comes after the earlier row of its own table that it refers to.
            query = sa.select(table).order_by(*table.primary_key)
            for page in reading.execute(query.execution_options(yield_per=_PAGE)).partitions():
                _insert(writing, table, page)
                counts[table.name] += len(page)
                done += len(page)
                progress("Copying rows", done, total)
            if target.is_postgres:
                _continue_numbering(writing, table)
    return counts


def _tables() -> list[sa.Table]:
    """Each after those that it refers to."""
    return [table for table in load_all().sorted_tables if not table.info.get(TRANSIENT)]


def check_unused(connection: sa.Connection) -> None:
    if used := [t.name for t in _tables() if t is not properties_table and _count(connection, t)]:
        raise UsageError(
            f"The database to be filled holds data already ({', '.join(used)}), and two "
            "workspaces cannot be merged. Nothing was changed. Use a new, empty database."
        )


def _check_same_key(reading: sa.Connection, writing: sa.Connection) -> None:
    ours, theirs = (properties.get(each, properties.FINGERPRINT) for each in (reading, writing))
    if theirs not in (None, ours):
        raise UsageError(
            "The database to be filled was opened with another key. Use a new, empty database."
        )


def _count(connection: sa.Connection, table: sa.Table) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def _insert(connection: sa.Connection, table: sa.Table, page: Sequence[Sequence[object]]) -> None:
    if connection.dialect.name != "postgresql":
        # SQLite has no type for a time, so the columns' own conversions are needed.
        names = table.columns.keys()
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in page])
        return
    from psycopg import DataError

    try:
        insert_tuples(connection, table, page)
    except DataError as error:
        why = str(error).partition("\n")[0]
        raise InputError(
            f"PostgreSQL cannot hold a row of {table.name}: {why}. No row was copied."
        ) from None


def _continue_numbering(connection: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL would otherwise give the next new row an id that a copied row has."""
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
