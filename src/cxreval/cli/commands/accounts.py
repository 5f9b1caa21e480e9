"""`cxreval account` and `cxreval token`: who may use the server."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cxreval.cli.output import JsonOption, console, emit, tell
from cxreval.domain.accounts import TOKEN_DAYS, Role
from cxreval.domain.errors import UsageError

if TYPE_CHECKING:
    from cxreval.workspace.accounts import Accounts

app = typer.Typer()
account = typer.Typer(help="Manage the people who may use the server.", no_args_is_help=True)
token = typer.Typer(help="Manage API tokens.", no_args_is_help=True)
app.add_typer(account, name="account")
app.add_typer(token, name="token")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The account.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]

_LONGEST_LINE = 4096


@account.command()
def add(
    name: Name,
    role: Annotated[
        Role | None,
        typer.Option(case_sensitive=False, show_default="admin for the first, then viewer"),
    ] = None,
    from_stdin: FromStdin = False,
) -> None:
    """Add an account. From the first one on, the server asks everyone to sign in."""
    with _accounts() as accounts:
        added = accounts.add(name, _password(from_stdin), role)
    tell(f"Added {added.name} as {added.role}.")


@account.command("list")
def list_accounts(as_json: JsonOption = False) -> None:
    """Every account."""
    with _accounts() as accounts:
        found = accounts.list()
    rows = [(a.name, a.role, "disabled" if a.disabled else "", _day(a.created_at)) for a in found]
    _show(found, ("account", "role", "", "added"), rows, as_json, "cxreval account add NAME")


@account.command()
def password(name: Name, from_stdin: FromStdin = False) -> None:
    """Set a new password. It ends the account's browser sessions and lifts its throttle."""
    with _accounts() as accounts:
        accounts.set_password(accounts.get(name).name, _password(from_stdin))
    tell("The password is changed. The account's API tokens still work.")


@account.command("role")
def set_role(name: Name, role: Annotated[Role, typer.Argument(case_sensitive=False)]) -> None:
    """Give an account another role."""
    with _accounts() as accounts:
        changed = accounts.set_role(name, role)
    tell(f"{changed.name} is now {changed.role}.")


@account.command()
def disable(name: Name) -> None:
    """Shut an account out, and revoke its tokens. Its name stays in the records."""
    with _accounts() as accounts:
        tell(f"{accounts.disable(name).name} is disabled.")


@account.command()
def enable(name: Name) -> None:
    """Let a disabled account sign in again."""
    with _accounts() as accounts:
        tell(f"{accounts.enable(name).name} is enabled.")


@token.command()
def create(
    name: Name,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    role: Annotated[
        Role | None, typer.Option(case_sensitive=False, help="A role below the account's.")
    ] = None,
    days: Annotated[int, typer.Option(help="How long it lasts.")] = TOKEN_DAYS,
    as_json: JsonOption = False,
) -> None:
    """Print a new token for an account. It cannot be shown again."""
    with _accounts() as accounts:
        made, secret = accounts.create_token(name, label, role=role, days=days)
    if as_json:
        emit(msgspec.structs.asdict(made) | {"token": secret})
    else:
        print(secret)
    tell(f"Token {made.id} acts as {made.account} ({made.role}) until {_day(made.expires_at)}.")


@token.command("list")
def list_tokens(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only its tokens.")] = None,
    as_json: JsonOption = False,
) -> None:
    """The tokens that have not been revoked."""
    with _accounts() as accounts:
        found = accounts.tokens(name)
    rows = [(t.id, t.account, t.role, t.label, _day(t.expires_at), _day(t.used_at)) for t in found]
    headers = ("id", "account", "role", "label", "expires", "last used")
    _show(found, headers, rows, as_json, "cxreval token create NAME")


@token.command()
def revoke(token_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a token at once."""
    with _accounts() as accounts:
        accounts.revoke_token(token_id)
    tell("The token is revoked.")


@contextmanager
def _accounts() -> Iterator[Accounts]:
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        yield workspace.accounts


def _password(from_stdin: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if from_stdin:
        try:
            return sys.stdin.buffer.readline(_LONGEST_LINE).decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise UsageError("The password on standard input must be in UTF-8.") from None
    if not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask for a password on. Use --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _day(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d}" if moment else "never"


def _show(
    records: Sequence[object],
    headers: Sequence[str],
    rows: Sequence[Sequence[str]],
    as_json: bool,
    to_add: str,
) -> None:
    from rich.table import Table

    if as_json:
        for record in records:
            emit(record)
    elif rows:
        table = Table(*headers, box=None)
        for row in rows:
            table.add_row(*row)
        console().print(table)
    else:
        tell(f"There are none yet. Add one with `{to_add}`.")
