"""`cxreval rescore`."""

from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, progress_bars, tell
from cxreval.cli.runs import RUN_HELP, RubricOption, status_row

app = typer.Typer()


@app.command()
def rescore(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help=RUN_HELP)],
    rubric: RubricOption = None,
    dataset: Annotated[
        str | None,
        typer.Option(help="The references, as NAME@2. By default the test set's newest version."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score stored replies again, under other rules or corrected labels, with no new answers."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        scorer = workspace.runs.scorer(rubric)
        earlier = {status.run.name: status for status in map(workspace.runs.status, runs)}
        for name, before in earlier.items():
            # Without --rubric a run goes back to the configured one, so both are named.
            was = before.run.scoring_id and workspace.runs.scoring(name).rubric
            with progress_bars() as progress:
                scoring = workspace.runs.rescore(
                    name, rubric=scorer, dataset=dataset, progress=progress
                )
            after = workspace.runs.status(name)
            if as_json:
                emit(status_row(after) | {"rubric": scoring.rubric, "previous_total": before.total})
            elif before.total is not None:
                tell(
                    f"{after.run.model}, run {name}: the mean total was {before.total:.3f} "
                    f"under {was}, and is {after.total:.3f} under {scoring.rubric}."
                )
        if not as_json:
            from cxreval.cli.summary import show_runs

            show_runs(workspace, list(earlier))
