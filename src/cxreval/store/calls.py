"""The record of calls and their replies, written many at a time."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.store.items import Item
from cxreval.store.sealing import Sealer
from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables import now
from cxreval.store.tables.runs import attempts, items, replies


class Charge(msgspec.Struct, frozen=True):
    amount: float
    currency: str
    price_version: str


class Started(msgspec.Struct, frozen=True):
    """A request is about to be sent."""

    item: Item
    attempt: str
    at: datetime


class Ended(msgspec.Struct, frozen=True):
    """A request has come back, well or badly."""

    item: Item
    attempt: str
    result: str
    detail: str
    charge: Charge | None = None


class Settled(msgspec.Struct, frozen=True):
    """An item has its outcome."""

    item: Item
    reply: Reply
    charge: Charge | None = None


Event = Started | Ended | Settled

_THE_ITEM = (items.c.run_id == sa.bindparam("run")) & (items.c.position == sa.bindparam("at"))
# A reply that is stored stands, whatever a second delivery of the same item ends in.
_SETTLE = items.update().where(
    _THE_ITEM, items.c.outcome.is_(None) | (items.c.outcome == Outcome.ERROR.value)
)
_END = attempts.update().where(
    attempts.c.run_id == sa.bindparam("run"),
    attempts.c.position == sa.bindparam("at"),
    attempts.c.id == sa.bindparam("attempt"),
)
_STORED = sa.select(replies.c.key, replies.c.outcome).where(
    replies.c.key.in_(sa.bindparam("keys", expanding=True))
)


def record(connection: sa.Connection, sealer: Sealer, events: Sequence[Event]) -> set[str]:
    """Write the events, and give those of their items' reply keys that now have a reply.

    A `Started` whose reply is there already settles its item instead, and must not be sent.
    """
    settled = [event for event in events if isinstance(event, Settled)]
    started = [event for event in events if isinstance(event, Started)]
    kept = [_reply_row(sealer, e) for e in settled if e.reply.outcome is not Outcome.ERROR]
    insert_or_ignore(connection, replies, kept)
    keys = [event.item.reply_key for event in events if not isinstance(event, Ended)]
    stored = {row.key: row.outcome for row in connection.execute(_STORED, {"keys": keys})}
    outcomes = [
        *(_outcome_row(event.item, stored, event.reply.detail) for event in settled),
        *(_outcome_row(event.item, stored) for event in started if event.item.reply_key in stored),
    ]
    begun = [_attempt_row(event) for event in started if event.item.reply_key not in stored]
    ended = [_result_row(event) for event in events if isinstance(event, Ended)]
    insert_or_ignore(connection, attempts, begun)
    for statement, rows in ((_END, ended), (_SETTLE, outcomes)):
        if rows:
            connection.execute(statement, rows)
    return set(stored)


def _outcome_row(item: Item, stored: Mapping[str, str], failure: str = "") -> dict[str, Any]:
    outcome = stored.get(item.reply_key)
    return {
        "run": item.run_id,
        "at": item.position,
        "outcome": outcome or Outcome.ERROR.value,
        "detail": None if outcome else _storable(failure),
    }


def _attempt_row(event: Started) -> dict[str, Any]:
    return {
        "run_id": event.item.run_id,
        "position": event.item.position,
        "id": event.attempt,
        "started_at": event.at,
    }


def _result_row(event: Ended) -> dict[str, Any]:
    return {
        "run": event.item.run_id,
        "at": event.item.position,
        "attempt": event.attempt,
        "result": str(event.result),
        "detail": _storable(event.detail),
        "cost": event.charge and event.charge.amount,
        "currency": event.charge and event.charge.currency,
    }


def _reply_row(sealer: Sealer, event: Settled) -> dict[str, Any]:
    item, reply, charge = event.item, event.reply, event.charge
    return {
        "key": item.reply_key,
        "question": item.question,
        "patient": item.case.patient,
        "outcome": reply.outcome.value,
        "sealed": sealer.seal(reply.text),
        "detail": _storable(reply.detail),
        "served_model": reply.served_model and _storable(reply.served_model),
        "latency_s": reply.latency_s,
        **{name: reply.usage and getattr(reply.usage, name) for name in Usage.__struct_fields__},
        "cost": charge and charge.amount,
        "currency": charge and charge.currency,
        "price_version": charge and charge.price_version,
        "created_at": now(),
    }


def _storable(text: str) -> str:
    """A server may send a NUL, which PostgreSQL refuses, or half of a surrogate pair."""
    return text.replace("\0", " ").encode("utf-8", "replace").decode()
