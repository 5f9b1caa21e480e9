"""Who may use the served workspace. No secret is stored, only hashes."""

from sqlalchemy import Boolean, Column, ForeignKey, Table, Text

from cxreval.store.tables import TRANSIENT, Moment, metadata

# Never deleted, so that a name in the audit trail always means one person.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
)

api_tokens = Table(
    "api_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret_hash", Text, nullable=False, unique=True),
    Column("account", ForeignKey("accounts.name"), nullable=False),
    Column("label", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("used_at", Moment),
)

browser_sessions = Table(
    "browser_sessions",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("account", ForeignKey("accounts.name"), nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("used_at", Moment, nullable=False),
    info={TRANSIENT: True},
)

# Written before the password is checked, and deleted if it was right.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", Text, primary_key=True),
    # Keyed, because people type their password into the wrong box.
    Column("name_hash", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("at", Moment, nullable=False),
    info={TRANSIENT: True},
)
