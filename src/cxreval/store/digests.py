"""Derived results, kept so that a large run is read row by row only once."""

import sqlalchemy as sa

from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables.digests import digests


def get(connection: sa.Connection, key: str, stamp: str) -> bytes | None:
    query = sa.select(digests.c.content).where(digests.c.key == key, digests.c.stamp == stamp)
    content: bytes | None = connection.scalar(query)
    return content


def put(connection: sa.Connection, key: str, stamp: str, content: bytes) -> None:
    connection.execute(digests.delete().where(digests.c.key == key))
    insert_or_ignore(connection, digests, [{"key": key, "stamp": stamp, "content": content}])


def clear(connection: sa.Connection) -> None:
    """Digests hold case ids and tags, so erasing a patient must drop them."""
    connection.execute(digests.delete())
