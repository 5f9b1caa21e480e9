"""The people who use a served workspace, and what each may do."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.errors import CxrevalError

TOKEN_DAYS = 90
"""How long a token lasts unless its maker says otherwise."""


class Role(StrEnum):
    """Each role may do all that the one before it may."""

    VIEWER = "viewer"
    """Reads results and sees films."""
    REVIEWER = "reviewer"
    """Also reviews cases and corrects gold."""
    ADMIN = "admin"
    """Also starts and stops runs, manages accounts and reads the audit trail."""

    def covers(self, other: Role) -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class Account(Struct, frozen=True):
    name: str
    role: Role
    disabled: bool
    created_at: datetime


class Caller(Struct, frozen=True):
    """Whoever presented a valid session or token."""

    name: str
    role: Role


class Token(Struct, frozen=True):
    """An API token, less its secret, which is shown once and never stored."""

    id: str
    account: str
    label: str
    role: Role
    """The most that it may do. It never does more than its account may."""
    created_at: datetime
    expires_at: datetime
    used_at: datetime | None


class SignInError(CxrevalError):
    """A name or password is wrong. It never says which."""


class ThrottledError(SignInError):
    def __init__(self, wait_s: int) -> None:
        super().__init__(wait_s)
        self.wait_s = wait_s

    def __str__(self) -> str:
        return f"Too many failed attempts. Try again in {self.wait_s} seconds."
