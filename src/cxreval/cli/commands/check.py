"""`cxreval check`."""

from collections.abc import Sequence

import typer

from cxreval.cli.output import JsonOption, TextArgument, TextsOption, emit, printable
from cxreval.domain.flags import Flag

app = typer.Typer()


@app.command()
def check(
    text: TextArgument = None, source: TextsOption = None, as_json: JsonOption = False
) -> None:
    """Flag leaked identifiers, improper wording and false certainty."""
    from cxreval.cli.batches import Batch
    from cxreval.workspace import Workspace

    batch: Batch[str] = Batch()
    texts = batch.texts(text, source)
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
