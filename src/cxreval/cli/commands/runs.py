"""`cxreval runs`: list runs, and stop one."""

from typing import TYPE_CHECKING

import typer

from cxreval.cli.output import JsonOption, console, emit, tell
from cxreval.cli.runs import RunArgument, status_row

if TYPE_CHECKING:
    from cxreval.domain.runs import RunStatus

app = typer.Typer()
runs = typer.Typer()
app.add_typer(runs, name="runs")


@runs.callback(invoke_without_command=True)
def list_runs(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the runs, newest first, or stop one."""
    if context.invoked_subcommand:
        return
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        statuses = [workspace.runs.status(run.name) for run in workspace.runs.list()]
    if as_json:
        for status in statuses:
            emit(status_row(status))
    elif statuses:
        _print_table(statuses)
    else:
        tell("There are no runs yet. Start one with `cxreval run --dataset NAME --model NAME`.")


@runs.command()
def stop(run: RunArgument) -> None:
    """Stop a run that another command or the dashboard is working on. It can be resumed."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        found = workspace.runs.get(run)
        if not found.state.live:
            tell(f"Run {found.name} is not going: it is {found.state}.")
            return
        workspace.runs.stop(found.name)
    tell(f"Run {found.name} will stop once its calls in flight are stored.")


def _print_table(statuses: list[RunStatus]) -> None:
    from rich import box
    from rich.table import Column, Table

    from cxreval.analysis.figures import money

    wrapped = ("model", "test set", "prompt", "state", "asked", "total", "spent", "started")
    columns = (Column(name, overflow="fold") for name in wrapped)
    table = Table(
        Column("run", no_wrap=True), *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=0
    )
    for status in statuses:
        run = status.run
        table.add_row(
            run.name,
            f"{run.model} (simulated)" if run.simulated else run.model,
            run.dataset,
            run.prompt,
            run.state,
            f"{status.items - status.pending}/{status.items}",
            "" if status.total is None else f"{status.total:.3f}",
            money(status.spent, status.currency),
            f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
        )
    console().print(table)
