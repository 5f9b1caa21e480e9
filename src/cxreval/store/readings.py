"""The cache of a model's readings, so that a text is paid for once and always read alike."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from cxreval.domain.facts import Reading
from cxreval.domain.keys import WorkspaceKey
from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables.readings import readings

_KEYS_A_QUERY = 500


def text_key(key: WorkspaceKey, text: str) -> str:
    """How the key of every reader's reading of the text begins."""
    return key.digest("reading", text)[:16].hex()


def load(connection: sa.Connection, keys: Sequence[str]) -> dict[str, Reading]:
    found = {}
    for start in range(0, len(keys), _KEYS_A_QUERY):
        wanted = readings.c.key.in_(keys[start : start + _KEYS_A_QUERY])
        for key, text in connection.execute(sa.select(readings).where(wanted)):
            found[key] = msgspec.json.decode(text, type=Reading)
    return found


def save(connection: sa.Connection, key: str, reading: Reading) -> None:
    """The first reading under a key stays."""
    row = {"key": key, "reading": msgspec.json.encode(reading).decode()}
    insert_or_ignore(connection, readings, [row])
