"""What makes the audit trail hard to alter: seals, the signed head, and their verification.

Each event's seal is a keyed hash of the event and of the seal before it, which shows edits and
removals. The head is signed apart from the events, which shows a trail that was cut short.
"""

import hmac
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, Self

import msgspec
import sqlalchemy as sa

from cxreval.domain.audit import Verification
from cxreval.domain.errors import UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.store import properties
from cxreval.store.tables.audit import audit_events

_HEAD = "audit_head"
_MOST_PROBLEMS = 100
_SEAL_DIGITS = 64


class Link(NamedTuple):
    """A place in the chain."""

    number: int
    seal: str

    def __str__(self) -> str:
        return f"{self.number}:{self.seal}"

    @classmethod
    def parse(cls, text: str) -> Self:
        number, _, seal = text.strip().lower().partition(":")
        if not (number.isdecimal() and len(number) < 19 and len(seal) == _SEAL_DIGITS):
            raise UsageError(
                f"{text!r} is no checkpoint. Give the whole of one that `cxreval audit verify` "
                f"printed: a number, a colon and {_SEAL_DIGITS} hexadecimal digits."
            )
        return cls(int(number), seal)


START = Link(0, "0" * _SEAL_DIGITS)


def seal(key: WorkspaceKey, previous: str, fields: Sequence[int | str | datetime]) -> str:
    return key.digest("audit", msgspec.json.encode((previous, *fields)).decode()).hex()


def head(connection: sa.Connection, key: WorkspaceKey) -> Link | None:
    """None if it was removed or altered."""
    link, _, signature = str(properties.get(connection, _HEAD)).partition(" ")
    genuine = hmac.compare_digest(signature.encode(), _signature(key, link).encode())
    return Link.parse(link) if genuine else None


def set_head(connection: sa.Connection, key: WorkspaceKey, link: Link) -> None:
    properties.put(connection, _HEAD, f"{link} {_signature(key, str(link))}")


def _signature(key: WorkspaceKey, link: str) -> str:
    return key.digest("audit head", link).hex()


def verify(
    connection: sa.Connection, key: WorkspaceKey, checkpoints: Sequence[Link] = ()
) -> Verification:
    # The head is read first, so that events added meanwhile can only lie beyond it.
    newest = head(connection, key)
    problems = list(islice(_breaks(connection, key), _MOST_PROBLEMS))
    if newest is None:
        problems.append("The record of the newest event was removed or altered.")
    elif not _holds(connection, newest):
        problems.append(f"The trail had reached event {newest.number}, which is no longer there.")
    problems += [
        f"Event {link.number} is not the one in the checkpoint: the trail was cut or replaced."
        for link in checkpoints
        if not _holds(connection, link)
    ]
    count = connection.execute(sa.select(sa.func.count()).select_from(audit_events)).scalar_one()
    return Verification(count, str(newest or ""), tuple(problems))


def _holds(connection: sa.Connection, link: Link) -> bool:
    number = sa.literal(link.number, sa.BigInteger)
    query = sa.select(audit_events.c.seal).where(audit_events.c.number == number)
    return link == START or connection.scalar(query) == link.seal


def _breaks(connection: sa.Connection, key: WorkspaceKey) -> Iterator[str]:
    """It goes on past a break, so that an old one cannot hide a new one."""
    last = START
    query = sa.select(audit_events).order_by(audit_events.c.number)
    with connection.execute(query.execution_options(yield_per=1000)) as rows:
        try:
            for *fields, stored in rows:
                number = fields[0]
                if number == last.number + 2:
                    yield f"Event {number - 1} was removed."
                elif number > last.number + 2:
                    yield f"Events {last.number + 1} to {number - 1} were removed."
                elif stored != seal(key, last.seal, fields):
                    yield f"Event {number} was edited, or does not follow from the one before it."
                last = Link(number, stored)
        except ValueError, TypeError:  # SQLite lets any value into any column.
            yield f"An event after number {last.number} was edited, and no longer has a time."
