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
