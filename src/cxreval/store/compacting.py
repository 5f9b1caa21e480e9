"""Rewriting a database's files, since deleted rows linger in free space, logs and statistics."""

from cxreval.store import properties
from cxreval.store.database import Database, DatabaseError
from cxreval.store.erasure import IMPERSONAL
from cxreval.store.tables import load_all
from cxreval.store.tables.workspace import properties as properties_table

_DUE = "compaction_due"
_WAIT_FOR_READERS = "120s"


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
        connection.exec_driver_sql(f"SET lock_timeout = '{_WAIT_FOR_READERS}'")
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {tables}")
        # A table that belongs to another user is skipped with no more than a warning.
        if warnings:
            raise DatabaseError(f"{database.place} could not be compacted: {warnings[0]}.")
        # The planner's statistics held sample values. Only the database's owner may do this.
        connection.exec_driver_sql("VACUUM FULL pg_catalog.pg_statistic")
