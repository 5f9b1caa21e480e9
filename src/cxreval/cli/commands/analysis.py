"""`cxreval compare`, `weaknesses`, `gate`, `report` and `validate`."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from cxreval.analysis.records import Facet, Metric
from cxreval.cli.output import JsonOption, console, emit, progress_bars, tell
from cxreval.cli.runs import RUN_HELP, RubricOption
from cxreval.domain.errors import UsageError

app = typer.Typer()

Runs = Annotated[list[str], typer.Argument(metavar="RUN...", help=RUN_HELP)]
Against = Annotated[str | None, typer.Option(help="A run that it must be no worse than.")]
Rescoring = Annotated[
    str | None, typer.Option("--rubric", help="Rescore under this rubric, for this result only.")
]
Sheet = Annotated[Path | None, typer.Option(help="Also write a .csv, .xlsx or .jsonl table.")]


@app.command()
def compare(
    runs: Runs,
    rubric: Rescoring = None,
    out: Sheet = None,
    differences: Annotated[
        Path | None, typer.Option(help="As --out, for the paired differences.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Set runs side by side with two baselines, and test their differences."""
    from cxreval.analysis import tables
    from cxreval.cli.decisions import show_comparison
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        with progress_bars() as progress:
            comparison = workspace.analysis.compare(runs, rubric, progress)
        names = workspace.analysis.names()
        if out:
            workspace.analysis.export(tables.comparison_table(comparison), out)
        if differences:
            workspace.analysis.export(tables.difference_table(comparison), differences)
    if not as_json:
        show_comparison(console(), names, comparison)
        return
    for row in comparison.rows:
        total = row.metrics[Metric.TOTAL]
        lead = {"run": row.subject.run, "model": row.subject.model, "total": total and total.value}
        emit({"type": "summary", **lead, **msgspec.structs.asdict(row)})
    for pair in comparison.pairs:
        emit({"type": "pair", **msgspec.structs.asdict(pair)})
    for note in comparison.notes:
        emit({"type": "note", **msgspec.structs.asdict(note), "text": names.note(note)})


@app.command()
def weaknesses(
    runs: Runs,
    by: Annotated[
        list[Facet] | None, typer.Option(help="Only slices of this kind. May be repeated.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many slices the terminal shows.")] = 12,
    out: Sheet = None,
    as_json: JsonOption = False,
) -> None:
    """Rank where each run is weak: by disease, region, priority, age, sex, view and tag."""
    from cxreval.analysis import tables
    from cxreval.cli.decisions import show_weaknesses
    from cxreval.workspace import Workspace

    # Concepts mostly repeat their categories, which would fill the screen twice.
    facets = by or [facet for facet in Facet if facet is not Facet.CONCEPT or out or as_json]
    with Workspace() as workspace:
        found = [
            msgspec.structs.replace(one, slices=tuple(s for s in one.slices if s.facet in facets))
            for one in map(workspace.analysis.weaknesses, runs)
        ]
        if out:
            workspace.analysis.export(tables.weakness_table(found), out)
        for one in found:
            if as_json:
                emit({"run": one.summary.subject.run, **msgspec.structs.asdict(one)})
            else:
                show_weaknesses(console(), workspace.analysis.names(), one, top)


@app.command()
def gate(
    run: Annotated[str, typer.Argument(help=RUN_HELP)],
    against: Against = None,
    rubric: Rescoring = None,
    out: Sheet = None,
    as_json: JsonOption = False,
) -> None:
    """Decide whether a run may ship. Exits 0 for pass, 1 for fail, 3 for insufficient evidence."""
    from cxreval.analysis import tables
    from cxreval.cli.decisions import show_gate
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        with progress_bars() as progress:
            result = workspace.analysis.gate(run, against, rubric, progress)
        names = workspace.analysis.names()
        if out:
            workspace.analysis.export(tables.gate_table(result), out)
    if as_json:
        emit(result)
    else:
        show_gate(console(), names, result)
    raise typer.Exit(result.decision.exit_status)


@app.command()
def report(
    runs: Runs,
    out: Annotated[Path, typer.Option(help="The .html file to write.")],
    language: Annotated[
        Literal["en", "zh"], typer.Option("--language", "--lang", case_sensitive=False)
    ] = "en",
    against: Against = None,
    rubric: Rescoring = None,
) -> None:
    """Write the evidence for a release as one printable file that needs no network."""
    from cxreval.analysis.names import Language
    from cxreval.files.tables import replacing
    from cxreval.workspace import Workspace

    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(
            f"{out}: the name must end in .html. Print it from a browser for a PDF; for a "
            "spreadsheet, give --out to `compare`, `weaknesses` or `gate`."
        )
    with Workspace() as workspace, progress_bars() as progress:
        page = workspace.analysis.report(runs, Language(language), against, rubric, progress)
    with replacing(out) as stream:
        stream.write(page.encode())
    tell(f"Wrote {out}.")


@app.command()
def validate(
    table: Annotated[Path, typer.Argument(help="Rows of reference, candidate and the marks.")],
    rating: Annotated[
        list[str] | None, typer.Option(help="A column of ratings, higher better. May be repeated.")
    ] = None,
    errors: Annotated[
        list[str] | None, typer.Option(help="A column of error counts. May be repeated.")
    ] = None,
    rubric: RubricOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the scorer's agreement with your radiologists, as Kendall's tau."""
    from cxreval.cli.decisions import show_validation
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        result = workspace.analysis.validate(table, rating or (), errors or (), rubric, progress)
    if not as_json:
        show_validation(console(), result)
        return
    for agreement in result.agreements:
        emit({**msgspec.structs.asdict(agreement), "rubric": result.rubric})
