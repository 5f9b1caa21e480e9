"""Accounts, and their tokens and browser sessions. The caller owns the transaction."""

from collections.abc import Mapping
from datetime import datetime

import msgspec
import sqlalchemy as sa

from cxreval.domain.accounts import Account, Token
from cxreval.store.tables.accounts import accounts, api_tokens, browser_sessions


def add(connection: sa.Connection, account: Account, password_hash: str) -> None:
    row = msgspec.structs.asdict(account) | {"password_hash": password_hash}
    connection.execute(accounts.insert(), row)


def listing(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Account]:
    query = sa.select(accounts).where(*conditions).order_by(accounts.c.name)
    return [msgspec.convert(row, Account) for row in connection.execute(query).mappings()]


def find(connection: sa.Connection, name: str) -> Account | None:
    return next(iter(listing(connection, accounts.c.name == name)), None)


def any_exist(connection: sa.Connection) -> bool:
    return connection.execute(sa.select(accounts.c.name).limit(1)).first() is not None


def password_hash(connection: sa.Connection, name: str) -> str | None:
    """None unless the account may sign in."""
    query = sa.select(accounts.c.password_hash).where(accounts.c.name == name, ~accounts.c.disabled)
    found: str | None = connection.scalar(query)
    return found


def update(connection: sa.Connection, name: str, values: Mapping[str, object]) -> None:
    connection.execute(accounts.update().where(accounts.c.name == name).values(dict(values)))


def add_token(connection: sa.Connection, token: Token, secret_hash: str) -> None:
    row = msgspec.structs.asdict(token) | {"secret_hash": secret_hash}
    connection.execute(api_tokens.insert(), row)


def tokens(connection: sa.Connection, account: str | None = None) -> list[Token]:
    """Oldest first, of one account or of all."""
    return _tokens(connection, sa.true() if account is None else api_tokens.c.account == account)


def token_with(connection: sa.Connection, secret_hash: str) -> Token | None:
    return next(iter(_tokens(connection, api_tokens.c.secret_hash == secret_hash)), None)


def _tokens(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Token]:
    query = sa.select(api_tokens).where(condition).order_by(api_tokens.c.created_at)
    return [msgspec.convert(row, Token) for row in connection.execute(query).mappings()]


def touch_token(connection: sa.Connection, token: Token, at: datetime) -> None:
    connection.execute(api_tokens.update().where(api_tokens.c.id == token.id).values(used_at=at))


def remove_token(connection: sa.Connection, token: Token) -> None:
    connection.execute(api_tokens.delete().where(api_tokens.c.id == token.id))


class Session(msgspec.Struct, frozen=True):
    secret_hash: str
    account: str
    expires_at: datetime
    used_at: datetime


def add_session(connection: sa.Connection, session: Session) -> None:
    expired = browser_sessions.c.expires_at < session.used_at
    connection.execute(browser_sessions.delete().where(expired))
    connection.execute(browser_sessions.insert(), msgspec.structs.asdict(session))


def session_with(connection: sa.Connection, secret_hash: str) -> Session | None:
    query = sa.select(browser_sessions).where(browser_sessions.c.secret_hash == secret_hash)
    row = connection.execute(query).first()
    return None if row is None else Session(*row)


def touch_session(connection: sa.Connection, session: Session, at: datetime) -> None:
    same = browser_sessions.c.secret_hash == session.secret_hash
    connection.execute(browser_sessions.update().where(same).values(used_at=at))


def end_session(connection: sa.Connection, session: Session) -> None:
    same = browser_sessions.c.secret_hash == session.secret_hash
    connection.execute(browser_sessions.delete().where(same))


def end_sessions_of(connection: sa.Connection, account: str) -> None:
    connection.execute(browser_sessions.delete().where(browser_sessions.c.account == account))
