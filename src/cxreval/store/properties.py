"""Single facts about the workspace."""

import sqlalchemy as sa

from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables.workspace import picture_places, properties

FINGERPRINT = "key_fingerprint"


def get(connection: sa.Connection, name: str) -> str | None:
    value: str | None = connection.scalar(
        sa.select(properties.c.value).where(properties.c.name == name)
    )
    return value


def set_once(connection: sa.Connection, name: str, value: str) -> None:
    insert_or_ignore(connection, properties, [{"name": name, "value": value}])


def put(connection: sa.Connection, name: str, value: str) -> None:
    update = properties.update().where(properties.c.name == name).values(value=value)
    if not connection.execute(update).rowcount:
        set_once(connection, name, value)


def picture_place(connection: sa.Connection) -> str | None:
    """Where pictures are kept, if any process has kept them outside the workspace."""
    place: str | None = connection.scalar(sa.select(sa.func.min(picture_places.c.place)))
    return place


def add_picture_place(connection: sa.Connection, place: str) -> None:
    insert_or_ignore(connection, picture_places, [{"place": place}])
