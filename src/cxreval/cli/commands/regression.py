"""`cxreval regression`."""

from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, printable, tell
from cxreval.cli.runs import RunArgument

app = typer.Typer(
    name="regression", help="Keep cases that `gate --against` guards.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The test set that it guards.")]


@app.command()
def add(
    run: RunArgument,
    cases: Annotated[list[str] | None, typer.Argument(metavar="[CASE]...")] = None,
    reviewed: Annotated[bool, typer.Option("--reviewed", help="The run's reviewed cases.")] = False,
    weak: Annotated[
        bool, typer.Option("--weak", help="Its cases with a low score or a critical miss.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Promote cases of a run's test set to its regression set."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        done = workspace.regression.promote(run, cases or (), reviewed=reviewed, weak=weak)
    if as_json:
        emit({"dataset": done.dataset.label, "cases": done.dataset.size, "added": done.added})
    else:
        tell(
            f"Promoted {len(done.added):,}. {done.dataset.label} has {done.dataset.size:,} case(s)."
        )


@app.command("list")
def list_cases(dataset: Name, as_json: JsonOption = False) -> None:
    """Print the ids of the promoted cases."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        cases = workspace.regression.cases(dataset)
    if not cases:
        tell(f"No case of {dataset} has been promoted.")
    for case in cases:
        if as_json:
            emit({"case": case.id})
        else:
            print(printable(case.id))


@app.command()
def remove(dataset: Name, cases: Annotated[list[str], typer.Argument(metavar="CASE...")]) -> None:
    """Stop guarding these cases. Earlier versions of the regression set keep them."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        version = workspace.regression.remove(dataset, cases)
    tell(f"{version.label} has {version.size:,} case(s).")
