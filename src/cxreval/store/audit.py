"""The audit trail. Each event's seal is a keyed hash of the event and of the seal before it."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import msgspec
import sqlalchemy as sa

from cxreval.domain.keys import WorkspaceKey
from cxreval.store.database import take_turns
from cxreval.store.tables import now
from cxreval.store.tables.workspace import audit_events


class AuditEvent(msgspec.Struct, frozen=True):
    number: int
    at: datetime
    actor: str
    action: str
    detail: str
    """A JSON object, as it was sealed."""
    seal: str = ""


def append(
    connection: sa.Connection,
    key: WorkspaceKey,
    actor: str,
    action: str,
    detail: Mapping[str, object],
) -> None:
    take_turns(connection, "audit")
    newest = sa.select(audit_events.c.number, audit_events.c.seal).order_by(sa.desc("number"))
    number, previous = connection.execute(newest.limit(1)).first() or (0, "")
    text = msgspec.json.encode(detail, order="sorted").decode()
    event = AuditEvent(number + 1, now(), actor, action, text)
    row = msgspec.structs.asdict(event) | {"seal": _seal(key, previous, event)}
    connection.execute(audit_events.insert(), row)


def events(connection: sa.Connection) -> Iterator[AuditEvent]:
    """Oldest first."""
    query = sa.select(audit_events).order_by(audit_events.c.number)
    for row in connection.execute(query.execution_options(yield_per=1000)):
        yield AuditEvent(*row)


def first_broken(connection: sa.Connection, key: WorkspaceKey) -> int | None:
    """The number of the first event that was edited, or that follows a removed one."""
    previous = ""
    for event in events(connection):
        if event.seal != _seal(key, previous, event):
            return event.number
        previous = event.seal
    return None


def _seal(key: WorkspaceKey, previous: str, event: AuditEvent) -> str:
    fields = (previous, event.number, event.at, event.actor, event.action, event.detail)
    return key.digest("audit", msgspec.json.encode(fields).decode()).hex()
