"""Facts about the workspace that are set once."""

import sqlalchemy as sa

from cxreval.store.database import insert_or_ignore
from cxreval.store.tables.workspace import properties


def get(connection: sa.Connection, name: str) -> str | None:
    value: str | None = connection.scalar(
        sa.select(properties.c.value).where(properties.c.name == name)
    )
    return value


def set_once(connection: sa.Connection, name: str, value: str) -> None:
    insert_or_ignore(connection, properties, [{"name": name, "value": value}])
