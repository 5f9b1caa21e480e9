"""Test sets: frozen versions, and the cases that they share."""

from sqlalchemy import (
    Column,
    DateTime,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from cxreval.store.tables import metadata

datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("note", Text, nullable=False),
    Column("parent_id", ForeignKey("datasets.id")),
    Column("origin", Text, nullable=False),
    UniqueConstraint("name", "number"),
)

# A correction to one case makes a new version, so versions share the cases' contents.
case_contents = Table(
    "case_contents",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("patient", Text, nullable=False, index=True),
    Column("content", Text, nullable=False),
)

dataset_cases = Table(
    "dataset_cases",
    metadata,
    Column("dataset_id", ForeignKey("datasets.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("case_id", Text, nullable=False),
    Column("case_hash", ForeignKey("case_contents.hash"), nullable=False),
    Column("patient", Text, nullable=False),
    Column("age", Double),
    Column("sex", Text),
    Column("view", Text),
    Column("gold_status", Text, nullable=False),
    UniqueConstraint("dataset_id", "case_id"),
)

dataset_tags = Table(
    "dataset_tags",
    metadata,
    Column("dataset_id", ForeignKey("datasets.id"), primary_key=True),
    Column("case_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
