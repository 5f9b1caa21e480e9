"""Adding to the audit trail, and reading it. The caller owns the transaction."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.audit import ERASED, AuditEvent, AuditFilter
from cxreval.domain.errors import InputError
from cxreval.domain.keys import WorkspaceKey
from cxreval.store import audit_chain
from cxreval.store.sql import insert_or_ignore, take_turns
from cxreval.store.tables import now
from cxreval.store.tables.audit import audit_events, audit_subjects

_SUBJECTS = ("case", "patient", "picture")
"""The details that point to a patient. An event holds only their aliases."""


def begin(connection: sa.Connection, key: WorkspaceKey) -> None:
    """Start a new workspace's trail, so that an emptied one can be told from an unused one."""
    if not _last_number(connection):
        audit_chain.set_head(connection, key, audit_chain.START)


def append(
    connection: sa.Connection,
    key: WorkspaceKey,
    actor: str,
    action: str,
    detail: Mapping[str, object],
) -> None:
    take_turns(connection, "audit")
    # Chained to the head, not to the newest row, so that a new event never mends a cut trail.
    head = audit_chain.head(connection, key) or audit_chain.Link(0, "lost")
    named = {name: str(detail[name]) for name in _SUBJECTS if detail.get(name)}
    aliases = {name: alias(key, value) for name, value in named.items()}
    subjects = [{"alias": aliases[name], "value": value} for name, value in named.items()]
    text = msgspec.json.encode({**detail, **aliases}, order="sorted").decode()
    number = max(head.number, _last_number(connection)) + 1
    fields = (number, now(), actor, action, text)
    seal = audit_chain.seal(key, head.seal, fields)
    row = dict(zip(audit_events.c.keys(), (*fields, seal), strict=True))
    connection.execute(audit_events.insert(), row)
    insert_or_ignore(connection, audit_subjects, subjects)
    audit_chain.set_head(connection, key, audit_chain.Link(number, seal))


def _last_number(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(audit_events.c.number))) or 0


def alias(key: WorkspaceKey, value: str) -> str:
    return key.digest("audit subject", value)[:16].hex()


def newest(
    connection: sa.Connection,
    key: WorkspaceKey,
    wanted: AuditFilter,
    before: int | None,
    limit: int,
) -> list[AuditEvent]:
    """Newest first, and only those numbered below `before`."""
    query = sa.select(*audit_events.c["number", "at", "actor", "action", "detail"])
    query = query.where(*_conditions(key, wanted)).order_by(audit_events.c.number.desc())
    if before is not None:
        query = query.where(audit_events.c.number < sa.literal(before, sa.BigInteger))
    try:
        events = [
            AuditEvent(number, at, actor, action, msgspec.json.decode(text, type=dict[str, Any]))
            for number, at, actor, action, text in connection.execute(query.limit(limit))
        ]
    except ValueError, TypeError, msgspec.DecodeError:
        raise InputError("An audit event cannot be read. Run `cxreval audit verify`.") from None
    used = {str(e.detail[name]) for e in events for name in _SUBJECTS if e.detail.get(name)}
    values = _values(connection, key, used)
    for event in events:
        for name in filter(event.detail.get, _SUBJECTS):
            event.detail[name] = values.get(str(event.detail[name]), ERASED)
    return events


def _values(connection: sa.Connection, key: WorkspaceKey, aliases: Iterable[str]) -> dict[str, str]:
    """Hashed again, since no seal covers this table."""
    query = sa.select(audit_subjects.c.value).where(audit_subjects.c.alias.in_(aliases))
    return {alias(key, str(value)): value for value in connection.scalars(query)}


def _conditions(key: WorkspaceKey, wanted: AuditFilter) -> Iterable[sa.ColumnElement[bool]]:
    event = audit_events.c
    if wanted.actor:
        yield event.actor == wanted.actor
    if noun := wanted.action:
        yield (event.action == noun) | event.action.startswith(f"{noun}.", autoescape=True)
    for subject in filter(None, (wanted.case, wanted.patient)):
        yield event.detail.contains(alias(key, subject))
    if wanted.since:
        yield event.at >= wanted.since


def forbid_changes(connection: sa.Connection) -> None:
    """Have the database itself refuse to change an event, whichever program asks."""
    refusal = "'The audit trail is append-only.'"
    if connection.dialect.name == "postgresql":
        statements = [
            "CREATE OR REPLACE FUNCTION audit_events_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$",
            "DROP TRIGGER IF EXISTS audit_events_append_only ON audit_events",
            "CREATE TRIGGER audit_events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE "
            "ON audit_events EXECUTE FUNCTION audit_events_refuse()",
        ]
    else:
        statements = [
            f"CREATE TRIGGER IF NOT EXISTS audit_events_no_{change} BEFORE {change} "
            f"ON audit_events BEGIN SELECT RAISE(ABORT, {refusal}); END"
            for change in ("update", "delete")
        ]
    for statement in statements:
        connection.exec_driver_sql(statement)
