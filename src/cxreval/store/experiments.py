"""The results of variants, controls and prompt searches. The caller owns the transaction."""

import msgspec
import sqlalchemy as sa

from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables import now
from cxreval.store.tables.improve import experiments


def put(connection: sa.Connection, request: str, result: object) -> None:
    connection.execute(experiments.delete().where(experiments.c.request == request))
    text = msgspec.json.encode(result).decode()
    row = {"kind": type(result).__name__, "request": request, "at": now(), "result": text}
    insert_or_ignore(connection, experiments, [row])


def get[T](connection: sa.Connection, request: str, shape: type[T]) -> T | None:
    text = connection.scalar(
        sa.select(experiments.c.result).where(experiments.c.request == request)
    )
    return None if text is None else msgspec.json.decode(text, type=shape)


def listing[T](connection: sa.Connection, shape: type[T]) -> list[T]:
    """Newest first."""
    query = sa.select(experiments.c.result).where(experiments.c.kind == shape.__name__)
    texts = connection.scalars(query.order_by(experiments.c.id.desc()))
    return [msgspec.json.decode(text, type=shape) for text in texts]
