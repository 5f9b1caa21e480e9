"""`cxreval dataset`: import, list, show, export and split test sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, console, emit, printable, progress_bars, tell
from cxreval.cli.purging import purge
from cxreval.domain.errors import UsageError

if TYPE_CHECKING:
    from cxreval.datasets.importing import ImportResult
    from cxreval.domain.cases import DatasetVersion

app = typer.Typer(name="dataset", help="Import and inspect test sets.", no_args_is_help=True)

Label = Annotated[str, typer.Argument(metavar="NAME", help="A test set, or NAME@2 for a version.")]

_MOST_VALUES_SHOWN = 40


@app.command("import")
def import_(
    source: Annotated[
        str,
        typer.Argument(
            help="A cases file, RIS sheet or public label file; or a folder, zip file or s3:// "
            "address with reports or gold files, and perhaps their films."
        ),
    ],
    name: Annotated[str, typer.Option(help="The test set to make, or to add a version to.")],
    images: Annotated[
        str | None, typer.Option(help="The films: a folder, zip file, s3:// or DICOMweb address.")
    ] = None,
    masking: Annotated[
        bool, typer.Option(help="Mask burned-in text. Turn it off only for data known to be clean.")
    ] = True,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADER", help="Name a sheet's column: findings=描述."),
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="Keep a sheet's column as a tag.")
    ] = None,
    pseudonyms: Annotated[
        Path | None, typer.Option(help="Write the table that maps pseudonyms back to this file.")
    ] = None,
    exclusions: Annotated[
        Path | None, typer.Option(help="Write every exclusion, with its full path, to this file.")
    ] = None,
    contact_sheet: Annotated[
        Path | None, typer.Option(help="Draw what was masked, on pages in this folder.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """De-identify a source, and freeze it as a new version of a test set."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        result = workspace.datasets.import_(
            source,
            name,
            images=images,
            masking=masking,
            columns=_pairs(column or [], "--column findings=描述"),
            tags=tag or (),
            pseudonyms=pseudonyms,
            exclusions=exclusions,
            contact_sheet=contact_sheet,
            progress=progress,
        )
    _account_for(result)
    if result.origin.masked:
        where = f"See {contact_sheet}." if contact_sheet else "--contact-sheet DIR shows them all."
        tell(f"Pictures with text masked: {result.masked_pictures:,}. {where}")
    if result.replaced_ids and not pseudonyms:
        tell("Pseudonyms stand for the ids. --pseudonyms FILE writes the table that leads back.")
    if json:
        counts = {"exclusions": result.origin.exclusions, "notes": result.origin.notes}
        details = {"new": result.is_new, "listed": result.exclusions, "columns": result.columns}
        emit(_row(result.version) | counts | details | {"masked": result.masked_pictures})
    else:
        state = "Imported" if result.is_new else "Nothing has changed since"
        size = result.version.size
        console().print(f"{state} {result.version.label}: {size:,} case{'s' * (size != 1)}.")
    raise typer.Exit(1 if result.has_faults else 0)


def _account_for(result: ImportResult) -> None:
    from cxreval.datasets.importing import listing

    for line in (*result.columns.lines(), *listing(result.exclusions)):
        tell(line)
    for title, counts in (("Left out:", result.origin.exclusions), ("Check:", result.origin.notes)):
        if counts:
            tell("\n".join([title, *(f"{n:>8,}  {reason}" for reason, n in counts.items())]))
    if not result.origin.render:
        tell("No case has a picture, so only recorded answers can be scored. See --images.")


def _pairs(items: list[str], example: str) -> dict[str, str]:
    parts = [item.replace("＝", "=").partition("=") for item in items]
    pairs = {key.strip(): value.strip() for key, sign, value in parts if key.strip() and sign}
    if len(pairs) < len(items):
        raise UsageError(f"Give each name once, with its value, as in: {example}")
    return pairs


def _row(version: DatasetVersion) -> dict[str, object]:
    return {
        "name": version.name,
        "version": version.number,
        "cases": version.size,
        "hash": version.hash,
    }


@app.command("list")
def list_(json: JsonOption = False) -> None:
    """Every version of every test set."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        _print_versions(workspace.datasets.list(), json)


def _print_versions(versions: list[DatasetVersion], json: bool) -> None:
    from rich.table import Table

    table = Table("test set", "cases", "made", "from", "hash", "note", box=None)
    for version in versions:
        kind, made = version.origin.kind, version.created_at
        if json:
            emit(_row(version) | {"created_at": made, "kind": kind, "note": version.note})
        when = f"{made.astimezone():%Y-%m-%d %H:%M}"
        table.add_row(
            version.label, f"{version.size:,}", when, kind, version.hash[:8], version.note
        )
    if not versions:
        tell("There is no test set yet. Add one with `cxreval dataset import`.")
    elif not json:
        console().print(table)


@app.command()
def export(name: Label) -> None:
    """Print the de-identified cases, in the format of a cases file."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        for row in workspace.datasets.export(name):
            emit(row)


@app.command()
def show(name: Label, json: JsonOption = False) -> None:
    """What a test set is made of: findings, views, ages, tags and the state of its gold."""
    from rich.table import Table

    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        made_of = workspace.datasets.show(name)
    version = made_of.version
    if json:
        counts = {key: getattr(made_of, key) for key in made_of.__struct_fields__[1:]}
        emit(_row(version) | counts | {"origin": version.origin})
        return
    table = Table("", "", "cases", "share", box=None)
    for group, values in (made_of.groups | {"left out": version.origin.exclusions}).items():
        for at, (value, count) in enumerate(list(values.items())[:_MOST_VALUES_SHOWN]):
            share = "" if group == "left out" else f"{count / version.size:.0%}"
            table.add_row("" if at else printable(group), printable(value), f"{count:,}", share)
    console().print(
        f"{version.label}: {version.size:,} cases of {made_of.patients:,} patients, with "
        f"{made_of.pictures:,} pictures. {made_of.without_pictures:,} cases have none.",
        table,
    )


@app.command()
def split(
    name: Label,
    parts: Annotated[
        list[str] | None,
        typer.Argument(metavar="PART=SHARE...", help="By default, dev=0.3 test=0.7."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another division.")] = 0,
    json: JsonOption = False,
) -> None:
    """Divide a test set by patient, into test sets called NAME-PART."""
    from cxreval.workspace import Workspace

    pairs = _pairs(parts or ["dev=0.3", "test=0.7"], "dev=0.3 test=0.7")
    try:
        shares = {part: float(share.removesuffix("%")) for part, share in pairs.items()}
    except ValueError:
        raise UsageError("A share is a number, as in: dev=0.3 test=0.7") from None
    with Workspace() as workspace:
        _print_versions(workspace.datasets.split(name, shares, seed=seed), json)


app.command()(purge)
