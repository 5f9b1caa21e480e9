"""`cxreval gold`: draft, correct, approve and compare structured references."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.commands.dataset import Label
from cxreval.cli.output import JsonOption, console, emit, printable, progress_bars, tell
from cxreval.domain.errors import UsageError

if TYPE_CHECKING:
    from cxreval.workspace.gold import GoldChange

app = typer.Typer(name="gold", help="Draft, correct and approve gold.", no_args_is_help=True)

Workbook = Annotated[Path, typer.Argument(dir_okay=False, help="An .xlsx workbook.")]

_MOST_IDS_SHOWN = 20


@app.command()
def draft(name: Label, json: JsonOption = False) -> None:
    """Draft gold objects from free-text reports. They stay drafts until a person approves them."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        change = workspace.gold.draft(name, progress=progress)
    _show(change, json)


@app.command()
def export(
    name: Label,
    workbook: Workbook,
    drafts: Annotated[bool, typer.Option("--drafts", help="Only the unreviewed cases.")] = False,
) -> None:
    """Write the gold to a workbook, for a radiologist to correct."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        count = workspace.gold.export(name, workbook, only_drafts=drafts)
    tell(
        f"Wrote {count:,} case(s) to {workbook}. Write yes under 'approved' for each that is right."
    )


@app.command("import")
def import_(name: Label, workbook: Workbook, json: JsonOption = False) -> None:
    """Take a workbook's corrections and approvals into a new version."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        _show(workspace.gold.import_(name, workbook), json)


@app.command()
def approve(
    name: Label,
    cases: Annotated[list[str] | None, typer.Argument(help="The ids of the cases.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every draft.")] = False,
    json: JsonOption = False,
) -> None:
    """Record that a person has checked these references."""
    from cxreval.workspace import Workspace

    if every == bool(cases):
        raise UsageError("Name the cases to approve, or give --all.")
    with Workspace() as workspace:
        _show(workspace.gold.approve(name, cases or None), json)


def _show(change: GoldChange, json: bool) -> None:
    if change.unread:
        ids = ", ".join(change.unread[:_MOST_IDS_SHOWN])
        tell(
            f"{len(change.unread):,} case(s) have a finding in words that the lexicon lacks, which "
            f"is scored by its wording alone. Reword it, or extend the lexicon: {ids}"
        )
    version = change.version
    if json:
        counts = {"changed": change.changed, "gold": change.statuses, "unread": change.unread}
        emit({"name": version.name, "version": version.number} | counts)
    else:
        statuses = ", ".join(f"{count:,} {status}" for status, count in change.statuses.items())
        console().print(f"{version.label}: {change.changed:,} case(s) changed. Gold: {statuses}.")


@app.command()
def agreement(
    first: Workbook,
    second: Workbook,
    out: Annotated[
        Path | None, typer.Option(help="Write the disagreements to this .xlsx or .csv file.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Kappa by finding between two readers' workbooks, and their disagreements."""
    from msgspec.structs import asdict
    from rich.table import Table

    from cxreval.files.tables import write_table
    from cxreval.workspace import Workspace

    if out and out.resolve() in (first.resolve(), second.resolve()):
        raise UsageError(f"{out} is a reader's workbook. Name a new file.")
    with Workspace() as workspace:
        result = workspace.gold.agreement(first, second)
    columns = ("case", "category", "about", "first", "second")
    if out:
        write_table(map(asdict, result.disagreements), columns, out)
    if json:
        emit(result)
        return
    kappas = Table("finding", "both", "first only", "second only", "neither", "kappa", box=None)
    for row in result.findings:
        counts = (row.both, row.only_first, row.only_second, row.neither)
        kappa = "-" if row.kappa is None else f"{row.kappa:.2f}"
        kappas.add_row(row.category, *map(str, counts), kappa)
    differences = Table(*columns, box=None)
    for one in result.disagreements:
        differences.add_row(*map(printable, asdict(one).values()))
    console().print(
        f"{result.cases:,} case(s) approved by both readers; {result.left_out:,} left out.",
        kappas,
        f"\n{len(result.disagreements):,} disagreement(s).",
        differences if result.disagreements else "",
    )
