"""`cxreval export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, tell
from cxreval.cli.runs import RunArgument
from cxreval.domain.errors import UsageError
from cxreval.files.tables import TableFormat

app = typer.Typer()


@app.command()
def export(
    run: RunArgument,
    form: Annotated[
        TableFormat | None,
        typer.Option("--format", case_sensitive=False, help="By default as --out ends, or jsonl."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A file, in place of standard output.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run's answers and scores, a row a case, with identifiers masked."""
    from cxreval.workspace import Workspace

    if as_json and not out and form not in (None, TableFormat.JSONL):
        raise UsageError(f"--json and --format {form} contradict each other. Give one of them.")
    if form is TableFormat.XLSX and not out and sys.stdout.isatty():
        raise UsageError("A workbook cannot be shown here. Name a file with --out results.xlsx.")
    with Workspace() as workspace:
        status = workspace.runs.status(run)
        count = workspace.runs.export(status.run.name, out or sys.stdout.buffer, form)
    if out:
        tell(f"Wrote {count:,} rows to {out}.")
    if count < status.items:
        tell(
            f"Only {count:,} of the {status.items:,} items of run {status.run.name} have a score. "
            f"{status.run.message}"
        )
