"""What workers share while they work. None of it means anything in a copy of the database."""

from sqlalchemy import Column, Double, ForeignKey, Integer, Table, Text

from cxreval.store.tables import TRANSIENT, Moment, metadata

# A run belongs to the workers until its ticket's stage is `done`.
tickets = Table(
    "tickets",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    # New each time that the run is queued, so that a late job cannot pass for a current one.
    Column("name", Text, nullable=False, unique=True),
    Column("scoring_id", Integer, nullable=False),
    Column("stage", Text, nullable=False),
    # The position of the last item that was made a job.
    Column("fed", Integer, nullable=False),
    Column("spent", Double, nullable=False),
    Column("dearest", Double),
    # Why a worker ended the asking early, and for a fault the exit status that it calls for.
    Column("reason", Text, nullable=False),
    Column("exit_status", Integer, nullable=False),
    Column("queued_at", Moment, nullable=False),
    Column("attended_at", Moment),
    info={TRANSIENT: True},
)

# The calls in flight that a budget has admitted.
holds = Table(
    "holds",
    metadata,
    Column("ticket", ForeignKey("tickets.name", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    info={TRANSIENT: True},
)

# In seconds since 1970.
paces = Table(
    "paces",
    metadata,
    Column("model", Text, primary_key=True),
    Column("last_start", Double, nullable=False),
    Column("paused_until", Double, nullable=False),
    info={TRANSIENT: True},
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", Moment, nullable=False),
    info={TRANSIENT: True},
)
