"""Reviewers' decisions, and the results of experiments on models."""

from sqlalchemy import Column, ForeignKey, Integer, Table, Text, UniqueConstraint

from cxreval.store.tables import Moment, metadata

# Only ever appended. A review is of a reply, so it holds in every run that shares the reply.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("reply_key", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("case_id", Text, nullable=False, index=True),
    Column("patient", Text, nullable=False, index=True),
    # The score that the reviewer looked at.
    Column("scoring_id", ForeignKey("scorings.id"), nullable=False),
    Column("position", Integer, nullable=False),
    # The whole `Review` as JSON. It has spans of the answer, and none of its words.
    Column("review", Text, nullable=False),
    UniqueConstraint("reply_key", "revision"),
)

# Figures only, with nothing of any patient.
experiments = Table(
    "experiments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # A hash of what was asked. Asking it again replaces the row.
    Column("request", Text, nullable=False, unique=True),
    Column("at", Moment, nullable=False),
    Column("result", Text, nullable=False),
)
