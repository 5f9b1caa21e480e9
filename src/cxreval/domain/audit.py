"""What the audit trail shows."""

from datetime import datetime
from typing import Any

from msgspec import Struct

ERASED = "[erased]"


class AuditEvent(Struct, frozen=True):
    number: int
    at: datetime
    actor: str
    action: str
    detail: dict[str, Any]

    @property
    def summary(self) -> str:
        """The details on one line, less those that are empty."""
        given = ((name, value) for name, value in self.detail.items() if value is not None)
        return ", ".join(f"{name}: {_plain(value)}" for name, value in given)


def _plain(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


class AuditFilter(Struct, frozen=True, kw_only=True):
    """An empty field lets every event through."""

    actor: str = ""
    action: str = ""
    """An action such as `run.ask`, or its noun alone: `run`."""
    case: str = ""
    patient: str = ""
    since: datetime | None = None


class Verification(Struct, frozen=True):
    events: int
    checkpoint: str
    """Names the newest event. Kept elsewhere, it later proves that nothing up to it was lost."""
    problems: tuple[str, ...]

    @property
    def intact(self) -> bool:
        return not self.problems
