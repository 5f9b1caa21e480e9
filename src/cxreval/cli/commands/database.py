"""`cxreval database copy`."""

import typer

from cxreval.cli.output import JsonOption, emit, progress_bars, tell

app = typer.Typer()
database = typer.Typer(help="Move the workspace to PostgreSQL.", no_args_is_help=True)
app.add_typer(database, name="database")


@database.command()
def copy(as_json: JsonOption = False) -> None:
    """Copy the SQLite workspace into CXREVAL_DATABASE_URL, and its pictures to CXREVAL_IMAGES."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        copied = workspace.storage.copy_to_postgres(progress)
        private = workspace.home.private
    if as_json:
        emit(copied)
    tell(
        f"Copied {copied.rows:,} rows to {copied.database}, and {copied.pictures:,} pictures.\n"
        f"Give the other machines the text of {private / 'key'} as CXREVAL_KEY.\n"
        f"The originals are still in {private}: delete them once you have checked the copy."
    )
