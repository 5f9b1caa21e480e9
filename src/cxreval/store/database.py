"""One database, SQLite or PostgreSQL, behind the same few calls."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cxreval.domain.errors import DatabaseError, MissingExtraError, UsageError
from cxreval.store.locks import AdvisoryLock, FileLock, Lock
from cxreval.store.migrations.head import HEAD

SQLITE_FILE = "cxreval.db"

CASES_LOCK = "cases"
"""Shared by all who use cases, and held alone to erase a patient."""

_WAIT_FOR_WRITER_S = 120
# Without these, a machine that vanishes is waited for, and keeps its locks, for hours.
_CLIENT_SETTINGS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "client_encoding": "utf8",
    "application_name": "cxreval",
}
_SESSION_SETTINGS = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3; "
    "SET TIME ZONE 'UTC'"
)
# PostgreSQL's codes for a user without the right, and for a server that only reads.
_NOT_ALLOWED = ("42501", "25006")
# For these SQLite says only "disk I/O error" or "unable to open database file".
_DISK_FAULTS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
)


class Database:
    """Opening one brings its schema up to date. Safe to share between threads."""

    def __init__(self, folder: Path, url: str | None = None) -> None:
        """Use the SQLite file in `folder`, or the PostgreSQL database at `url`."""
        self._folder = folder
        self._writing = threading.local()
        self.is_postgres = url is not None
        self.engine = _postgres(url) if url else _sqlite(folder / SQLITE_FILE)
        with self._explained(), self.lock("schema").held():
            self._upgrade()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection for queries. It never waits for a writer."""
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """As `read`, but every query sees the same moment."""
        with self.read() as connection:
            if self.is_postgres:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction. Opened inside another on the same thread, it joins that one."""
        if (outer := getattr(self._writing, "connection", None)) is not None:
            yield outer
            return
        with self._explained(), self.engine.begin() as connection:
            if not self.is_postgres:
                # A transaction that reads first could not wait its turn to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._writing.connection = connection
            try:
                yield connection
            finally:
                self._writing.connection = None

    def lock(self, name: str, *, shared: bool = False) -> Lock:
        """A lock among all users of this database, which ends with the process that holds it."""
        if self.is_postgres:
            return AdvisoryLock(self.engine, name, self._explained, shared=shared)
        return FileLock(self._folder / "locks", name, self._explained, shared=shared)

    def using_cases(self) -> AbstractContextManager[None]:
        """Around work that stores what it read earlier, which could bring an erased case back."""
        return self.lock(CASES_LOCK, shared=True).held()

    @property
    def place(self) -> str:
        """For messages, so without the password."""
        url = self.engine.url.set(drivername="postgresql", query={})
        return url.render_as_string() if self.is_postgres else str(url.database)

    def close(self) -> None:
        self.engine.dispose()

    def _upgrade(self) -> None:
        with self.read() as connection:
            if not self.is_postgres:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            current = None
            if sa.inspect(connection).has_table("alembic_version"):
                current = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if current != HEAD:
            from cxreval.store.migrations.upgrade import upgrade

            with self.write() as connection:
                upgrade(connection, current)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn faults of the surroundings (server down, disk full) into messages."""
        try:
            yield
        except Exception as error:
            # Bulk copies and the queue's library use the driver directly.
            fault = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if not (
                isinstance(fault, self.engine.dialect.loaded_dbapi.OperationalError)
                or type(fault) is sqlite3.DatabaseError
                or getattr(fault, "sqlstate", None) in _NOT_ALLOWED
            ):
                raise
            why = " ".join(str(fault).partition("\nLINE")[0].split()).rstrip(".") + "."
            if getattr(fault, "sqlite_errorcode", 0) & 0xFF in _DISK_FAULTS:
                why += (
                    " Check that its disk has free space and that this user may write in its "
                    "folder, which even reading needs. Then try again."
                )
            raise DatabaseError(f"The database at {self.place} failed: {why}") from error


def _sqlite(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _WAIT_FOR_WRITER_S, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # secure_delete: an erased patient must not linger in free pages.
        for pragma in ("foreign_keys=ON", "synchronous=NORMAL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise UsageError(
            "CXREVAL_DATABASE_URL must look like postgresql://user:password@host/database. "
            "Unset it to use the workspace's own SQLite file."
        )
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CLIENT_SETTINGS, **url.query}),
            pool_pre_ping=True,
            max_overflow=-1,
            hide_parameters=True,
        )
    except ImportError:
        raise MissingExtraError("PostgreSQL", "postgres") from None

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(_SESSION_SETTINGS)
        connection.commit()

    return engine
