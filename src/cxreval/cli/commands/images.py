"""`render` and `deidentify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, emit, progress_bars, tell

if TYPE_CHECKING:
    from cxreval.workspace.images import Outputs

app = typer.Typer()

Out = Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")]
NoMasking = Annotated[
    bool, typer.Option("--no-masking", help="Leave burned-in text: for data known to be clean.")
]


@app.command()
def render(
    files: Annotated[list[Path], typer.Argument(help="DICOM, PNG, JPEG, TIFF or BMP files.")],
    out: Out,
    size: Annotated[
        int | None, typer.Option(help="The most pixels on the long side (1024); 0 is full size.")
    ] = None,
    no_masking: NoMasking = False,
    as_json: JsonOption = False,
) -> None:
    """Write the picture that a model would be sent for each file."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        outputs = workspace.images.render(
            files, out, size=size, masking=not no_masking, progress=progress
        )
    _report(outputs, f"Pictures written to {out}", as_json)


@app.command()
def deidentify(
    source: Annotated[str, typer.Argument(help="A DICOM file, a folder or a zip file.")],
    out: Out,
    no_masking: NoMasking = False,
    pseudonyms: Annotated[
        Path | None,
        typer.Option(help="Also write the table that leads back to the originals (.csv, .xlsx)."),
    ] = None,
    exclusions: Annotated[
        Path | None,
        typer.Option(help="Write every file left out, with its full path, to this file."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write de-identified DICOM copies, and contact sheets of what was masked."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        outputs = workspace.images.deidentify(
            source,
            out,
            masking=not no_masking,
            pseudonyms=pseudonyms,
            exclusions=exclusions,
            progress=progress,
        )
    _report(outputs, f"Copies written to {out}", as_json)


def _report(outputs: Outputs, heading: str, as_json: bool) -> None:
    for written in outputs.written if as_json else ():
        emit(written)
    masked = sum(written.masked > 0 for written in outputs.written)
    tell(f"{heading}: {len(outputs.written)}, of which {masked} had text masked.")
    for reason, count in outputs.skipped.items():
        tell(f"Left out, {reason}: {count}.")
    if outputs.contact_sheets:
        tell(f"Check {Path(outputs.contact_sheets[0]).parent} before you share the copies.")
    for refusal in outputs.refused:
        tell(f"error: {refusal.message}")
    if outputs.refused:
        raise typer.Exit(1)
