"""`cxreval run`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, emit, progress_bars, tell
from cxreval.cli.runs import RubricOption, status_row
from cxreval.domain.errors import CxrevalError

if TYPE_CHECKING:
    from cxreval.domain.runs import Estimate, Run, RunStatus
    from cxreval.workspace import Workspace

app = typer.Typer()

_INTERRUPTED = 130
_LEFT = "Interrupted. Every reply so far is stored, and the same command resumes."
_LEFT_QUEUE = (
    "The workers go on. The same command follows again, and `cxreval runs stop RUN` stops."
)

_Work = Callable[..., "RunStatus"]


@app.command()
def run(
    dataset: Annotated[str, typer.Option(help="A test set: NAME, or NAME@2 for one version.")],
    model: Annotated[list[str], typer.Option(help="A model in cxreval.toml. May be repeated.")],
    prompt: Annotated[
        str | None, typer.Option(help="A prompt's name or file. By default zh or en, as the gold.")
    ] = None,
    rubric: RubricOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask again, reusing no reply.")] = False,
    repeats: Annotated[int, typer.Option(help="Ask each case this many times.")] = 1,
    limit: Annotated[int | None, typer.Option(help="Only the first N cases.")] = None,
    budget: Annotated[
        float | None, typer.Option(help="The most that each model's run may cost in all.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate calls and cost, and send nothing.")
    ] = False,
    queue: Annotated[
        bool, typer.Option("--queue", help="Let workers do it, and wait. Leaving stops nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Ask models about a test set and score their reports. The same command again resumes."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        runs = workspace.runs
        if dry_run:
            for estimate in runs.estimate(
                dataset, model, prompt=prompt, fresh=fresh, repeats=repeats, limit=limit
            ):
                (emit if as_json else _print_estimate)(estimate)
            return
        scorer = runs.scorer(rubric)
        planned = runs.prepare(
            dataset,
            model,
            prompt=prompt,
            fresh=fresh,
            repeats=repeats,
            limit=limit,
            budget=budget,
            queue=queue,
        )
        work: _Work = partial(runs.resume, rubric=scorer, budget=budget)
        if queue:
            work = runs.follow
            for each in planned:
                runs.enqueue(each.name, rubric=scorer, budget=budget)
        try:
            faults = [_finish(workspace, each, work, as_json) for each in planned]
        except KeyboardInterrupt:
            tell(_LEFT_QUEUE if queue else _LEFT)
            raise typer.Exit(_INTERRUPTED) from None
        scored = [each.name for each in planned if runs.get(each.name).scoring_id is not None]
        if scored and not as_json:
            from cxreval.cli.summary import show_runs

            show_runs(workspace, scored)
    # Last, where the table cannot push them out of sight.
    for message, _ in filter(None, faults):
        tell(message)
    raise typer.Exit(max((status for _, status in filter(None, faults)), default=0))


def _finish(workspace: Workspace, run: Run, work: _Work, as_json: bool) -> tuple[str, int] | None:
    """Gives a message and an exit status if the run fell short. Other models still get theirs."""
    fault = None
    try:
        with progress_bars() as progress:
            status = work(run.name, progress=progress)
    except CxrevalError as error:
        fault = (f"error: {run.model}, run {run.name}: {error}", error.exit_status)
        status = workspace.runs.status(run.name)
    if as_json:
        emit(status_row(status))
    if fault is None and status.run.message:
        fault = (f"{run.model}, run {run.name}, is {status.run.state}. {status.run.message}", 1)
    return fault


def _print_estimate(estimate: Estimate) -> None:
    from cxreval.analysis.figures import money

    cost = "unknown" if estimate.cost is None else money(estimate.cost, estimate.currency)
    stored = estimate.items - estimate.calls
    basis = f"from {estimate.measured_on} stored replies"
    if not estimate.measured_on:
        basis = "a rough guess; try --limit 5 first for a measured one"
    print(
        f"{estimate.model}: {estimate.calls:,} calls ({stored:,} replies are stored already), "
        f"about {estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out, "
        f"cost {cost} ({basis})."
    )
