"""What analysis has worked out from the scores. Any row may be deleted: it is made again."""

from sqlalchemy import Column, LargeBinary, Table, Text

from cxreval.store.tables import metadata

digests = Table(
    "digests",
    metadata,
    Column("key", Text, primary_key=True),
    # Names the state of everything that the content was made from.
    Column("stamp", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
