"""The limit on guessing passwords. It is kept in the database, so that all servers share it."""

import math
import secrets
from datetime import datetime, timedelta

import sqlalchemy as sa

from cxreval.domain.accounts import ThrottledError
from cxreval.store.sql import take_turns
from cxreval.store.tables.accounts import sign_in_attempts

WINDOW = timedelta(minutes=15)
# The tightest limit needs both, so that one machine cannot lock a colleague out everywhere.
PER_NAME_AND_ADDRESS = 5
PER_NAME = 25
PER_ADDRESS = 50

_attempts = sign_in_attempts.c


def count_attempt(connection: sa.Connection, name_hash: str, address: str, at: datetime) -> None:
    """Count it as failed from the start, or parallel guesses would all pass the limit."""
    take_turns(connection, "sign-in")
    connection.execute(sign_in_attempts.delete().where(_attempts.at <= at - WINDOW))
    name, place = _attempts.name_hash == name_hash, _attempts.address == address
    limits = ((name & place, PER_NAME_AND_ADDRESS), (name, PER_NAME), (place, PER_ADDRESS))
    newest = sa.select(_attempts.at).order_by(_attempts.at.desc()).limit(1)
    blocking = (connection.scalar(newest.where(same).offset(most - 1)) for same, most in limits)
    if since := max(filter(None, blocking), default=None):
        raise ThrottledError(math.ceil((since + WINDOW - at).total_seconds()))
    row = {"id": secrets.token_hex(8), "name_hash": name_hash, "address": address, "at": at}
    connection.execute(sign_in_attempts.insert(), row)


def forgive(connection: sa.Connection, name_hash: str, address: str | None = None) -> None:
    """Forget the attempts at a name, from one address or from all."""
    place = sa.true() if address is None else _attempts.address == address
    connection.execute(sign_in_attempts.delete().where(_attempts.name_hash == name_hash, place))
