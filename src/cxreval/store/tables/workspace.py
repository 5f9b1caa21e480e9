"""What belongs to the workspace as a whole."""

from sqlalchemy import Column, Table, Text

from cxreval.store.tables import TRANSIENT, Moment, metadata

properties = Table(
    "properties",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Has a row once pictures have been kept outside the workspace's own folder.
picture_places = Table(
    "picture_places",
    metadata,
    Column("place", Text, primary_key=True),
    info={TRANSIENT: True},
)

versions = Table(
    "versions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
)
