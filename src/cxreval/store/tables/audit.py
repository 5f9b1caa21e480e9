"""The audit trail."""

from sqlalchemy import Column, Integer, Table, Text

from cxreval.store.tables import Moment, metadata

audit_events = Table(
    "audit_events",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("seal", Text, nullable=False),
)

# Events name a case, patient or picture by an alias, a keyed hash, and this table turns it back.
# Erasing a patient deletes rows here, and leaves the chain of events whole.
audit_subjects = Table(
    "audit_subjects",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
