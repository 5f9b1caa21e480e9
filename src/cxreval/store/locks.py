"""Locks between processes. The system frees one when its holder dies, so none goes stale."""

import hashlib
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

type Explained = Callable[[], AbstractContextManager[None]]


class Lock(ABC):
    @abstractmethod
    def try_acquire(self) -> bool: ...

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def is_held(self) -> bool:
        """Whether anyone holds it now, other than shared."""

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for the lock, and keep it for the block."""
        while not self.try_acquire():
            time.sleep(0.02)
        try:
            yield
        finally:
            self.release()


class FileLock(Lock):
    """An exclusive transaction on an empty SQLite file, which locks alike on every system."""

    def __init__(
        self, folder: Path, name: str, explained: Explained, *, shared: bool = False
    ) -> None:
        folder.mkdir(exist_ok=True)
        self._explained = explained
        self._taking = ("BEGIN", "PRAGMA schema_version") if shared else ("BEGIN EXCLUSIVE",)
        self._path = folder / _digest(name).hex()
        self._holder: sqlite3.Connection | None = None

    def try_acquire(self) -> bool:
        with self._explained():
            connection = self._connect()
            if any(_refused(connection, statement) for statement in self._taking):
                connection.close()
                return False
        self._holder = connection
        return True

    def release(self) -> None:
        if self._holder is not None:
            self._holder.close()
            self._holder = None

    def is_held(self) -> bool:
        with self._explained(), closing(self._connect()) as connection:
            return _refused(connection, "PRAGMA schema_version")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)


class AdvisoryLock(Lock):
    """A PostgreSQL advisory lock, held by a connection of its own."""

    def __init__(
        self,
        engine: sa.Engine,
        name: str,
        explained: Explained,
        *,
        shared: bool = False,
    ) -> None:
        self._engine = engine
        self._explained = explained
        self._take = sa.func.pg_try_advisory_lock_shared if shared else sa.func.pg_try_advisory_lock
        self._number = advisory_number(name)
        self._holder: sa.Connection | None = None

    def try_acquire(self) -> bool:
        with self._explained():
            connection = self._engine.connect()
            if not connection.scalar(sa.select(self._take(self._number))):
                connection.close()
                return False
            connection.commit()
        self._holder = connection
        return True

    def release(self) -> None:
        if self._holder is None:
            return
        with closing(self._holder) as connection:
            self._holder = None
            try:
                connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            except sa.exc.OperationalError:
                connection.invalidate()  # The server went away, and the lock with it.

    def is_held(self) -> bool:
        with self._explained(), self._engine.connect() as connection:
            probe = sa.func.pg_try_advisory_xact_lock_shared(self._number)
            return not connection.scalar(sa.select(probe))


def advisory_number(name: str) -> sa.ColumnElement[int]:
    return sa.literal(int.from_bytes(_digest(name), signed=True), sa.BigInteger)


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:8]


def _refused(connection: sqlite3.Connection, statement: str) -> bool:
    try:
        connection.execute(statement).fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return True
    return False
