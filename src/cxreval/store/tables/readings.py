"""What a model made of a text when it served as reader."""

from sqlalchemy import Column, Table, Text

from cxreval.store.tables import metadata

readings = Table(
    "readings",
    metadata,
    # A keyed hash of the text, then the reader's version.
    Column("key", Text, primary_key=True),
    # Concepts and spans as JSON, with none of the text's words.
    Column("reading", Text, nullable=False),
)
