"""Passwords: what is accepted, and Argon2id at the library's defaults, which follow RFC 9106."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from cxreval.domain.errors import UsageError

SHORTEST = 12
LONGEST = 256

_FEWEST_DISTINCT = 5
_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a burst of sign-ins must queue.
_at_once = threading.BoundedSemaphore(2)


def hash_new(password: str, name: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise UsageError(f"A password must have {SHORTEST} to {LONGEST} characters.")
    if len(set(password.casefold().replace(name, ""))) < _FEWEST_DISTINCT:
        raise UsageError("That password is too easy to guess. A few unrelated words do well.")
    with _at_once:
        return _hasher.hash(_encoded(password))


def matches(stored: str | None, password: str) -> bool:
    """With no stored hash it takes as long, so that timing does not tell which names exist."""
    with _at_once:
        try:
            return _hasher.verify(stored or _decoy(), _encoded(password))
        except VerificationError, InvalidHashError:
            return False


def _encoded(password: str) -> bytes:
    """A Chinese input method may type full-width letters on one machine and not on another."""
    return unicodedata.normalize("NFKC", password).encode("utf-8", "surrogatepass")


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())
