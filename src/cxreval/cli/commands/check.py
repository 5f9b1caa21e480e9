"""`cxreval check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, tell
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.flags import Flag

app = typer.Typer()


@app.command()
def check(
    text: Annotated[str | None, typer.Argument(help="A report, in Chinese or English.")] = None,
    source: Annotated[
        Path | None, typer.Option("--input", help="Rows with id and text, or - for standard input.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Flag leaked identifiers, improper wording and false certainty."""
    from cxreval.files.rows import ID, TEXT, read_rows
    from cxreval.workspace import Workspace

    if (text is None) == (source is None):
        raise UsageError("Give either a text or --input FILE.")
    problems: list[InputError] = []
    rows: list[tuple[object, str]] = [] if text is None else [(None, text)]
    for row in read_rows(source, (ID, TEXT), on_error=problems.append) if source else ():
        try:
            rows.append((row.values.get("id", row.number), row.text("text")))
        except InputError as error:
            problems.append(error)
    with Workspace() as workspace:
        results = workspace.compliance.check([report for _, report in rows])
    for (name, report), flags in zip(rows, results, strict=True):
        if isinstance(flags, InputError):
            problems.append(flags if name is None else InputError(f"{name}: {flags}"))
        elif as_json:
            emit({"id": name, "flags": flags})
        else:
            _show("" if name is None else f"{name}: ", report, flags)
    for problem in problems:
        tell(f"error: {problem}")
    if problems:
        raise typer.Exit(1)


def _show(prefix: str, report: str, flags: Sequence[Flag]) -> None:
    from cxreval.compliance import mask

    shown = mask(report, flags)
    lines = [
        f'{flag.kind} {start}-{end} "{shown[start:end]}" {flag.reason} ({flag.rule})'
        for flag in flags
        for start, end in [flag.span]
    ]
    for line in lines or ["no flags"]:
        print("".join(c if c.isprintable() else " " for c in prefix + line))
