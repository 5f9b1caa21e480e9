"""Telling who is calling: by password, browser session or API token."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta

from cxreval.domain.accounts import Caller, SignInError
from cxreval.domain.errors import DatabaseError
from cxreval.store import accounts as stored
from cxreval.store import throttle
from cxreval.store.sql import take_turns
from cxreval.store.tables import now
from cxreval.workspace import passwords
from cxreval.workspace.accounts import Accounts, account_name, secret_hash
from cxreval.workspace.home import Home

SESSION_LIFE = timedelta(hours=12)
SESSION_IDLE = timedelta(hours=1)

# Noting every use would make a writer of every request. On a full disk, reading goes on without.
_USE_NOTED_EVERY = timedelta(minutes=1)
_WRONG = "The name or the password is wrong."


class SignIn:
    """`address` is where a request came from. Nothing is cached, so a change binds at once."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def with_password(self, name: str, password: str, address: str) -> str:
        """The secret of a new browser session."""
        name, checked = self._check(name, password, address)
        secret, moment = secrets.token_urlsafe(32), now()
        session = stored.Session(self._hash(secret), name, moment + SESSION_LIFE, moment)
        with self._home.database.write() as connection:
            take_turns(connection, "accounts")
            if stored.password_hash(connection, name) != checked:  # It was reset meanwhile.
                raise SignInError(_WRONG)
            stored.add_session(connection, session)
            self._home.acting_as(name).audit("login.success", address=address)
        return secret

    def change_password(self, name: str, current: str, new: str, address: str) -> None:
        """The current one is asked for, and throttled, in case a browser was left open."""
        name, _ = self._check(name, current, address)
        Accounts(self._home).set_password(name, new)

    def sign_out(self, secret: str) -> None:
        with self._home.database.write() as connection:
            if session := stored.session_with(connection, self._hash(secret)):
                stored.end_session(connection, session)
                self._home.acting_as(session.account).audit("login.end")

    def by_session(self, secret: str) -> Caller | None:
        database, moment = self._home.database, now()
        with database.read() as connection:
            session = stored.session_with(connection, self._hash(secret))
            if session is None or moment >= min(session.expires_at, session.used_at + SESSION_IDLE):
                return None
            account = stored.find(connection, session.account)
        if account is None or account.disabled:
            return None
        if _is_stale(session.used_at, moment):
            with suppress(DatabaseError), database.write() as connection:
                stored.touch_session(connection, session, moment)
        return Caller(account.name, account.role)

    def by_token(self, secret: str) -> Caller | None:
        database, moment = self._home.database, now()
        with database.read() as connection:
            token = stored.token_with(connection, self._hash(secret))
            if token is None or moment >= token.expires_at:
                return None
            account = stored.find(connection, token.account)
        if account is None or account.disabled:
            return None
        if _is_stale(token.used_at, moment):
            with suppress(DatabaseError), database.write() as connection:
                stored.touch_token(connection, token, moment)
        return Caller(account.name, token.role if account.role.covers(token.role) else account.role)

    def _check(self, typed: str, password: str, address: str) -> tuple[str, str]:
        """The account's name and the hash that the password matched."""
        database, name = self._home.database, account_name(typed) or ""
        with database.write() as connection:
            throttle.count_attempt(connection, self._hash(name), address, now())
            expected = stored.password_hash(connection, name)
            known = stored.find(connection, name) is not None
        if not passwords.matches(expected, password) or expected is None:
            # What was typed for an unknown name may be a password, so it is not recorded.
            self._home.acting_as("(nobody)").audit(
                "login.failure", account=name if known else None, address=address
            )
            raise SignInError(_WRONG)
        with database.write() as connection:
            throttle.forgive(connection, self._hash(name), address)
        return name, expected

    def _hash(self, text: str) -> str:
        return secret_hash(self._home.key, text)


def _is_stale(used_at: datetime | None, moment: datetime) -> bool:
    return used_at is None or moment - used_at >= _USE_NOTED_EVERY
