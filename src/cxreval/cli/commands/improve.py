"""`cxreval preview`, `draw`, `variants` and `controls`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from cxreval.cli.output import JsonOption, console, emit, progress_bars, tell
from cxreval.cli.runs import RUN_HELP, RubricOption, RunArgument
from cxreval.domain.experiments import PROBE_CASES, Variant

app = typer.Typer()

Seed = Annotated[int, typer.Option(help="The same seed gives the same cases and films.")]
Cases = Annotated[int, typer.Option(min=1, help="How many of the test set's cases to change.")]
Budget = Annotated[float | None, typer.Option(help="Stop before spending more than this.")]


@app.command()
def preview(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help=RUN_HELP)],
    rubric: RubricOption = None,
    lexicon: Annotated[
        list[Path] | None, typer.Option(help="A lexicon to try on top of the configured ones.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many cases the terminal shows.")] = 15,
    as_json: JsonOption = False,
) -> None:
    """See what other rules would change: cases, ranking, and agreement with your reviewers."""
    from cxreval.cli.experiments import show_preview
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        result = workspace.rule_changes.preview(runs, rubric, lexicon or (), progress)
    if as_json:
        emit(result)
    else:
        show_preview(console(), result, top)


@app.command()
def draw(
    run: RunArgument,
    pool: Annotated[str, typer.Option(help="The larger test set to draw from.")],
    slices: Annotated[
        list[str] | None,
        typer.Option(
            "--slice",
            metavar="KIND=VALUE",
            help="Such as category=nodule or tag=site=B. Repeat it to narrow the draw. "
            "By default, the slice in which the run misses most.",
        ),
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="The most cases to draw.")] = 100,
    name: Annotated[str | None, typer.Option(help="By default the run's, with -more.")] = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Make a test set of new patients from a slice in which a run is weak."""
    from cxreval.cli.experiments import draw_in_words
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        drawn = workspace.regression.draw(
            run, pool, slices=slices or (), count=count, name=name, seed=seed
        )
    version = drawn.dataset
    if as_json:
        emit({"dataset": version.label, "cases": version.size, "slices": [*map(str, drawn.slices)]})
        return
    tell(draw_in_words(drawn) + (" The pool has no more." if version.size < count else ""))


@app.command()
def variants(
    run: RunArgument,
    kind: Annotated[
        list[Variant] | None, typer.Option(help="May be repeated. By default, every kind.")
    ] = None,
    cases: Cases = PROBE_CASES,
    seed: Seed = 0,
    budget: Budget = None,
    as_json: JsonOption = False,
) -> None:
    """Measure what a run's model loses on poorer films. It costs a call for each case and kind."""
    from cxreval.cli.experiments import show_probe
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        probe = workspace.probes.variants(
            run, kind or (), cases=cases, seed=seed, budget=budget, progress=progress
        )
    if not as_json:
        show_probe(console(), probe)
        return
    for loss in probe.losses:
        lead = {"run": probe.run, "dataset": probe.dataset, "trial": probe.trial}
        emit(lead | msgspec.structs.asdict(loss))


@app.command()
def controls(
    run: RunArgument,
    cases: Cases = PROBE_CASES,
    seed: Seed = 0,
    budget: Budget = None,
    as_json: JsonOption = False,
) -> None:
    """Test whether a run's model looks at the film. Exits 0 if so, 1 if not, 3 if unclear.

    It is shown a blank image and another patient's film, which costs two calls a case.
    """
    from cxreval.cli.experiments import show_probe
    from cxreval.workspace import Workspace

    with Workspace() as workspace, progress_bars() as progress:
        probe = workspace.probes.controls(
            run, cases=cases, seed=seed, budget=budget, progress=progress
        )
    if as_json:
        emit(probe)
    else:
        show_probe(console(), probe)
    raise typer.Exit(probe.sight.exit_status if probe.sight else 0)
