"""What came back from a model."""

from enum import StrEnum

from msgspec import Struct


class Outcome(StrEnum):
    OK = "ok"
    TRUNCATED = "truncated"
    EMPTY = "empty"
    REFUSED = "refused"
    BLOCKED = "blocked"
    ERROR = "error"

    @property
    def answered(self) -> bool:
        """Whether there is a report to read. Every other outcome scores 0."""
        return self in (Outcome.OK, Outcome.TRUNCATED)


class Usage(Struct, frozen=True, gc=False):
    """Cached tokens are inside `input_tokens`, and reasoning tokens inside `output_tokens`."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    reasoning_tokens: int = 0


class Reply(Struct, frozen=True, gc=False):
    outcome: Outcome
    text: str = ""
    detail: str = ""
    """Why the outcome is not `ok`."""
    usage: Usage | None = None
    served_model: str | None = None
    latency_s: float | None = None
