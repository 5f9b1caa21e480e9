"""The asking stage: runs, their items, and every call made for them."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from cxreval.store.tables import Moment, metadata

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # A hash of what is asked of whom: the same command finds its run by it.
    Column("request", Text, nullable=False),
    # Counts the runs of one request: each --fresh adds one.
    Column("edition", Integer, nullable=False),
    Column("fresh", Boolean, nullable=False),
    Column("repeat", Integer, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("dataset_version", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("prompt", Text, nullable=False),
    Column("prompt_version", Text, nullable=False),
    Column("case_limit", Integer),
    Column("cases", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("stop_requested", Boolean, nullable=False),
    # The scoring that is shown for this run.
    Column("scoring_id", Integer),
    Column("created_at", Moment, nullable=False),
    Column("finished_at", Moment),
    UniqueConstraint("request", "edition"),
)

items = Table(
    "items",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("case_id", Text, nullable=False),
    Column("reply_key", Text, nullable=False),
    # Null until asked. An `error` has no reply, only this detail.
    Column("outcome", Text),
    Column("detail", Text),
    UniqueConstraint("run_id", "case_id"),
    sqlite_with_rowid=False,
)

# Replies belong to no run: every run that asks the same question shares one.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    Column("question", Text, nullable=False, index=True),
    Column("edition", Integer, nullable=False),
    Column("patient", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    # Identifiers are masked character for character, so spans hold for both texts.
    Column("text", Text, nullable=False),
    # The untouched text, encrypted, where anything was masked.
    Column("sealed", LargeBinary),
    Column("detail", Text, nullable=False),
    Column("served_model", Text),
    Column("latency_s", Double),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    Column("cached_tokens", Integer),
    Column("reasoning_tokens", Integer),
    Column("cost", Double),
    Column("currency", Text),
    Column("price_version", Text),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("created_at", Moment, nullable=False),
)

# A question that a run is asking right now, so that no other run pays for it too.
claims = Table(
    "claims",
    metadata,
    Column("reply_key", Text, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    sqlite_with_rowid=False,
)

# Written before the request is sent. One with no result was in flight when its process died.
attempts = Table(
    "attempts",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("started_at", Moment, nullable=False),
    Column("result", Text),
    Column("detail", Text),
    sqlite_with_rowid=False,
)
