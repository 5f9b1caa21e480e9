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
    Column("request", Text, nullable=False, index=True),
    Column("fresh", Boolean, nullable=False),
    Column("trial", Boolean, nullable=False),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False),
    Column("model", Text, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("prompt", Text, nullable=False),
    Column("prompt_version", Text, nullable=False),
    Column("repeats", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("stop_requested", Boolean, nullable=False),
    Column("budget", Double),
    # The scoring that is shown for this run.
    Column("scoring_id", Integer),
    Column("created_at", Moment, nullable=False),
    # When every item first had an outcome and a score.
    Column("finished_at", Moment),
)

# One row for each case and repeat: the truth about what is left to do.
items = Table(
    "items",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("case_id", Text, nullable=False),
    Column("repeat", Integer, nullable=False),
    Column("question", Text, nullable=False),
    Column("reply_key", Text, nullable=False),
    # Null until asked. An `error` has no reply, only this detail.
    Column("outcome", Text),
    Column("detail", Text),
    UniqueConstraint("run_id", "case_id", "repeat"),
    sqlite_with_rowid=False,
)

# Every run that asks the same question shares one reply, unless it asks afresh.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    Column("question", Text, nullable=False, index=True),
    Column("patient", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    # Always encrypted: a later check may find an identifier that an earlier one missed.
    Column("sealed", LargeBinary, nullable=False),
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
    Column("created_at", Moment, nullable=False),
)

# Every stretch of a reply that any check has flagged as an identifier.
masks = Table(
    "masks",
    metadata,
    Column("reply_key", ForeignKey("replies.key"), primary_key=True),
    Column("span_start", Integer, primary_key=True),
    Column("span_end", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

# A reply's flags once a second judge has seen it, so that it is asked once.
judgements = Table(
    "judgements",
    metadata,
    Column("reply_key", ForeignKey("replies.key"), primary_key=True),
    Column("judge_version", Text, primary_key=True),
    Column("flags", Text, nullable=False),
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
    Column("cost", Double),
    Column("currency", Text),
    sqlite_with_rowid=False,
)
