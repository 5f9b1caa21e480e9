"""Rewriting a database's files, since deleted rows linger in free space, logs and statistics."""

import time

import sqlalchemy as sa

from cxreval.domain.errors import DatabaseError
from cxreval.store import properties
from cxreval.store.database import Database
from cxreval.store.erasure import IMPERSONAL
from cxreval.store.tables import load_all
from cxreval.store.tables.workspace import properties as properties_table

_DUE = "compaction_due"
_WAIT_FOR_READERS_S = 120
# Our own snapshot is among them, and stands for the writers in the server's other databases.
_OLDER_SNAPSHOTS = sa.text("""
    SELECT count(*) FROM (
        SELECT backend_xmin AS oldest FROM pg_stat_activity
        WHERE coalesce(datname = current_database(), true)
            AND backend_type IS DISTINCT FROM 'autovacuum worker'
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS snapshots WHERE age(oldest) >= age(CAST(:moment AS xid))""")


def make_due(database: Database) -> None:
    """In the transaction that deletes, so that a crash before `compact` is not forgotten."""
    with database.write() as connection:
        properties.set_once(connection, _DUE, "")


def is_due(database: Database) -> bool:
    with database.read() as connection:
        return properties.get(connection, _DUE) is not None


def compact(database: Database) -> None:
    (_compact_postgres if database.is_postgres else _compact_sqlite)(database)
    with database.write() as connection:
        connection.execute(properties_table.delete().where(properties_table.c.name == _DUE))


def _compact_sqlite(database: Database) -> None:
    with database.read() as connection:
        # After an ANALYZE, by any program, this holds sample keys from each index.
        connection.exec_driver_sql("DROP TABLE IF EXISTS sqlite_stat4")
        # secure_delete misses the stale copies that rebalancing leaves inside live pages.
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise DatabaseError(f"Another program is still reading {database.place}.")


def _compact_postgres(database: Database) -> None:
    tables = ", ".join(name for name in load_all().tables if name not in IMPERSONAL)
    with database.read() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.detach()  # Its time-out must not pass to the pool's next user.
        warnings: list[str] = []
        driver = connection.connection.dbapi_connection
        driver.add_notice_handler(lambda notice: warnings.append(notice.message_primary))  # type: ignore[union-attr]
        connection.exec_driver_sql(f"SET lock_timeout = '{_WAIT_FOR_READERS_S}s'")
        _outwait_older_transactions(database, connection)
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {tables}")
        # A table that belongs to another user is skipped with no more than a warning.
        if warnings:
            raise DatabaseError(f"{database.place} could not be compacted: {warnings[0]}.")
        # The planner's statistics held sample values. Only the database's owner may do this.
        _outwait_older_transactions(database, connection)
        connection.exec_driver_sql("VACUUM FULL pg_catalog.pg_statistic")


def _outwait_older_transactions(database: Database, connection: sa.Connection) -> None:
    """VACUUM FULL silently copies every deleted row that one of them might still read."""
    moment = connection.scalar(sa.text("SELECT CAST(xid(pg_current_xact_id()) AS text)"))
    deadline = time.monotonic() + _WAIT_FOR_READERS_S
    while connection.scalar(_OLDER_SNAPSHOTS, {"moment": moment}):
        if time.monotonic() > deadline:
            raise DatabaseError(
                f"An older transaction on the server of {database.place} is still open, and keeps "
                "deleted rows. See pg_stat_activity and pg_replication_slots."
            )
        time.sleep(0.05)
