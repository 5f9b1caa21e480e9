"""Managing accounts and their API tokens. Every change is in the audit trail."""

import builtins
import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa

from cxreval.domain.accounts import TOKEN_DAYS, Account, Role, Token
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.store import accounts as stored
from cxreval.store import throttle
from cxreval.store.sql import take_turns
from cxreval.store.tables import now
from cxreval.workspace import passwords
from cxreval.workspace.home import Home

MOST_TOKEN_DAYS = 3650
MOST_TOKENS = 100
"""For one account."""

_NAME = re.compile(r"\w[\w.@-]{0,63}")
_LONGEST_LABEL = 100


def account_name(typed: str) -> str | None:
    """The one spelling of a name, whatever its case and width. None if nobody can have it."""
    name = unicodedata.normalize("NFKC", typed).strip().casefold()
    return name if _NAME.fullmatch(name) else None


def secret_hash(key: WorkspaceKey, secret: str) -> str:
    """Keyed, so that nobody can let themselves in by writing a token into the database."""
    return key.digest("credential", secret).hex()


class Accounts:
    """Roles bind those who come through the server. Whoever can open the workspace may do all."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def exist(self) -> bool:
        with self._home.database.read() as connection:
            return stored.any_exist(connection)

    def list(self) -> builtins.list[Account]:
        with self._home.database.read() as connection:
            return stored.listing(connection)

    def get(self, name: str) -> Account:
        with self._home.database.read() as connection:
            return _require(connection, name)

    def add(self, name: str, password: str, role: Role | None = None) -> Account:
        """By default the first account is an admin, and every later one a viewer."""
        spelt = account_name(name)
        if spelt is None:
            raise UsageError(
                f"{name[:80]!r} cannot name an account. Use up to 64 letters, digits, '.', '@', "
                "'-' and '_', starting with a letter or digit."
            )
        hashed = passwords.hash_new(password, spelt)
        with self._changing() as connection:
            if stored.find(connection, spelt):
                raise UsageError(f"There is an account named {spelt} already.")
            usual = Role.VIEWER if stored.any_exist(connection) else Role.ADMIN
            account = Account(spelt, Role(role or usual), False, now())
            stored.add(connection, account, hashed)
            self._home.audit("account.add", account=spelt, role=account.role)
        return account

    def set_password(self, name: str, password: str) -> None:
        """It signs the account out of every browser, and lifts a throttle on its name."""
        name = self.get(name).name
        hashed = passwords.hash_new(password, name)
        with self._changing() as connection:
            stored.update(connection, name, {"password_hash": hashed})
            stored.end_sessions_of(connection, name)
            throttle.forgive(connection, secret_hash(self._home.key, name))
            self._home.audit("account.password", account=name)

    def set_role(self, name: str, role: Role) -> Account:
        with self._changing() as connection:
            account = _require(connection, name)
            if Role(role) is not Role.ADMIN:
                _keep_an_admin(connection, account)
            stored.update(connection, account.name, {"role": Role(role)})
            self._home.audit("account.role", account=account.name, was=account.role, role=role)
            return _require(connection, name)

    def disable(self, name: str) -> Account:
        """Its sessions and tokens end at once, and do not come back if it is enabled again."""
        with self._changing() as connection:
            account = _require(connection, name)
            _keep_an_admin(connection, account)
            stored.update(connection, account.name, {"disabled": True})
            stored.end_sessions_of(connection, account.name)
            self._home.audit("account.disable", account=account.name)
            for token in stored.tokens(connection, account.name):
                self._revoke(connection, token)
            return _require(connection, name)

    def enable(self, name: str) -> Account:
        with self._changing() as connection:
            account = _require(connection, name)
            stored.update(connection, account.name, {"disabled": False})
            self._home.audit("account.enable", account=account.name)
            return _require(connection, name)

    def create_token(
        self, name: str, label: str = "", *, role: Role | None = None, days: int = TOKEN_DAYS
    ) -> tuple[Token, str]:
        """The token and its secret, which cannot be had again. `role` can only lower its rights."""
        if not 1 <= days <= MOST_TOKEN_DAYS:
            raise UsageError(f"A token lasts from 1 to {MOST_TOKEN_DAYS} days, not {days}.")
        if len(label) > _LONGEST_LABEL or not label.replace("\u3000", " ").isprintable():
            raise UsageError(f"A token's label is one line of up to {_LONGEST_LABEL} characters.")
        token_id, moment = secrets.token_hex(6), now()
        secret = f"cxr_{token_id}_{secrets.token_urlsafe(32)}"
        with self._changing() as connection:
            account = _require(connection, name)
            role = Role(role or account.role)
            _check_may_have_token(connection, account, role)
            expiry = moment + timedelta(days)
            token = Token(token_id, account.name, label.strip(), role, moment, expiry, None)
            stored.add_token(connection, token, secret_hash(self._home.key, secret))
            self._home.audit(
                "token.create", account=account.name, token=token_id, role=role, days=days
            )
        return token, secret

    def tokens(self, name: str | None = None) -> builtins.list[Token]:
        """One account's, or everyone's. Expired ones stay until they are revoked."""
        with self._home.database.read() as connection:
            owner = None if name is None else _require(connection, name).name
            return stored.tokens(connection, owner)

    def revoke_token(self, token_id: str, owner: str | None = None) -> None:
        """With `owner`, another account's token is as good as unknown."""
        with self._changing() as connection:
            token = next((t for t in stored.tokens(connection, owner) if t.id == token_id), None)
            if token is None:
                raise NotFoundError("No token has that id. See `cxreval token list`.")
            self._revoke(connection, token)

    def _revoke(self, connection: sa.Connection, token: Token) -> None:
        stored.remove_token(connection, token)
        self._home.audit("token.revoke", account=token.account, token=token.id)

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        with self._home.database.write() as connection:
            take_turns(connection, "accounts")
            yield connection


def _require(connection: sa.Connection, name: str) -> Account:
    account = stored.find(connection, account_name(name) or "")
    if account is None:
        raise NotFoundError(f"No account is named {name[:80]!r}. See `cxreval account list`.")
    return account


def _keep_an_admin(connection: sa.Connection, leaving: Account) -> None:
    admins = [a for a in stored.listing(connection) if a.role is Role.ADMIN and not a.disabled]
    if admins == [leaving]:
        raise UsageError(f"{leaving.name} is the only admin. Make someone else one first.")


def _check_may_have_token(connection: sa.Connection, account: Account, role: Role) -> None:
    if account.disabled:
        raise UsageError(f"{account.name} is disabled. Enable the account first.")
    if not account.role.covers(role):
        raise UsageError(f"{account.name} is a {account.role}, so no token can be more.")
    if len(stored.tokens(connection, account.name)) >= MOST_TOKENS:
        raise UsageError(f"{account.name} has {MOST_TOKENS} tokens. Revoke one first.")
