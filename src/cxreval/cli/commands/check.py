"""`cxreval check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, printable
from cxreval.domain.errors import UsageError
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
    from cxreval.cli.batches import Batch
    from cxreval.files.rows import TEXT
    from cxreval.workspace import Workspace

    if (text is None) == (source is None):
        raise UsageError("Give either a text or --input FILE.")
    batch: Batch[str] = Batch()
    texts = (
        batch.rows(source, [TEXT], lambda row: row.text("text"))
        if source
        else batch.one(text or "")
    )
    with Workspace() as workspace:
        for name, report, flags in batch.results(workspace.compliance.check(texts)):
            if as_json:
                emit({"id": name, "flags": flags})
            else:
                _show("" if name is None else f"{name}: ", report, flags)


def _show(prefix: str, report: str, flags: Sequence[Flag]) -> None:
    from cxreval.compliance import mask

    shown = mask(report, flags)
    lines = [
        f'{flag.kind} {start}-{end} "{shown[start:end]}" {flag.reason} ({flag.rule})'
        for flag in flags
        for start, end in [flag.span]
    ]
    for line in lines or ["no flags"]:
        print(printable(prefix + line))
