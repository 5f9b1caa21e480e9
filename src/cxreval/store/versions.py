"""Immutable versions of settings, kept so that a result can always say what made it."""

from datetime import datetime
from enum import StrEnum

import msgspec
import sqlalchemy as sa

from cxreval.domain.errors import NotFoundError
from cxreval.domain.versions import content_hash
from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables import now
from cxreval.store.tables.workspace import versions


class VersionKind(StrEnum):
    PROMPT = "prompt"
    RUBRIC = "rubric"
    LEXICON = "lexicon"
    MODEL = "model"
    PRICE = "price"


class StoredVersion(msgspec.Struct, frozen=True):
    version: str
    name: str
    created_at: datetime


def save(
    connection: sa.Connection,
    kind: VersionKind,
    name: str,
    content: object,
    version: str | None = None,
) -> str:
    """Keep `content` under `version`, by default its hash. Saving it again changes nothing."""
    version = version or content_hash(content)
    text = msgspec.json.encode(content).decode()
    row = {"kind": kind, "version": version, "name": name, "content": text, "created_at": now()}
    insert_or_ignore(connection, versions, [row])
    return version


def load[T](connection: sa.Connection, kind: VersionKind, version: str, shape: type[T]) -> T:
    text = connection.scalar(
        sa.select(versions.c.content).where(versions.c.kind == kind, versions.c.version == version)
    )
    if text is None:
        raise NotFoundError(f"This workspace has no {kind} of version {version}.")
    return msgspec.json.decode(text, type=shape)


def history(connection: sa.Connection, kind: VersionKind) -> list[StoredVersion]:
    """Oldest first."""
    query = sa.select(versions.c.version, versions.c.name, versions.c.created_at)
    rows = connection.execute(query.where(versions.c.kind == kind).order_by("created_at"))
    return [StoredVersion(*row) for row in rows]
