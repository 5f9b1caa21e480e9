"""The two ways in which an attempt ends without a reply."""

from enum import StrEnum

from cxreval.domain.errors import CxrevalError, UsageError


class ModelUnusableError(UsageError):
    """No case can succeed until someone acts: a wrong key, a dead quota, a forbidden host."""


class Setback(StrEnum):
    THROTTLED = "throttled"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    FAILED = "failed"


class TransientError(CxrevalError):
    """The same request may succeed later."""

    def __init__(
        self, detail: str, kind: Setback = Setback.FAILED, retry_after: float | None = None
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after
