"""`cxreval backup` and `cxreval restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, emit, progress_bars, tell

if TYPE_CHECKING:
    from cxreval.workspace.backups import Backup

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new zip file.")], as_json: JsonOption = False
) -> None:
    """Save the workspace's database, pictures and settings in one file, without its key."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        saved = workspace.backups.create(file, progress)
    _report(f"Saved {file}", saved, as_json)
    tell(
        "It cannot be restored without the key. Keep .cxreval/key, or CXREVAL_KEY, somewhere else."
    )
    raise typer.Exit(1 if saved.left_out else 0)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file made by `cxreval backup`.")],
    key: Annotated[
        Path | None, typer.Option(help="The old workspace's key file, unless CXREVAL_KEY is set.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the backup.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Fill a new workspace from a backup."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        read = workspace.backups.check if dry_run else workspace.backups.restore
        found = read(file, key, progress)
    _report(f"{file} is whole" if dry_run else f"Restored {file}", found, as_json)
    if not dry_run:
        tell("Repeat any purge, account change or token revocation that was made since then.")


def _report(headline: str, described: Backup, as_json: bool) -> None:
    if as_json:
        emit(described)
    for line in described.left_out:
        tell(f"Left out: {line}")
    parts = ("the database", f"{described.pictures:,} pictures", *described.settings)
    tell(
        f"{headline}: {', '.join(parts)}, as of {described.created_at.astimezone():%Y-%m-%d %H:%M}."
    )
