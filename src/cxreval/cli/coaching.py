"""`cxreval prompt suggest` and `optimise`."""

from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, console, emit, progress_bars, tell
from cxreval.cli.runs import RubricOption, RunArgument
from cxreval.domain.experiments import SEARCH_CALLS

app = typer.Typer()


@app.command()
def suggest(
    run: RunArgument,
    top: Annotated[int, typer.Option(min=1, help="The most additions to suggest.")] = 8,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save the prompt with these additions.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a run's faults into additions to its prompt, with the evidence. No model is called."""
    from cxreval.cli.experiments import show_suggestions
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        found = workspace.coaching.suggest(run)[:top]
        if not found:
            tell("Nothing to suggest: no fault recurs that the prompt does not address already.")
            return
        if as_json:
            for suggestion in found:
                emit(suggestion)
        else:
            show_suggestions(console(), found)
        if save:
            workspace.coaching.adopt(run, found, save)
            tell(f"Saved. Try it by adding --prompt {save} to `cxreval run`.")
        else:
            tell("--save NAME keeps the prompt with these additions, for `run --prompt NAME`.")


@app.command()
def optimise(
    dataset: Annotated[str, typer.Option(help="A test set, or NAME@2 for a version.")],
    model: Annotated[str, typer.Option(help="The model whose prompt to improve.")],
    prompt: Annotated[
        str | None, typer.Option(help="The prompt to start from. By default, a built-in one.")
    ] = None,
    calls: Annotated[int, typer.Option(help="The budget, the final test included.")] = SEARCH_CALLS,
    writer: Annotated[
        str | None, typer.Option(help="A configured model that also proposes rewrites.")
    ] = None,
    rubric: RubricOption = None,
    save: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Save the prompt, if its gain is significant."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Search for a better prompt on half the patients, and test it once on the others."""
    from cxreval.cli.experiments import show_optimisation
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        with progress_bars() as progress:
            result = workspace.coaching.optimise(
                dataset,
                model,
                prompt=prompt,
                calls=calls,
                writer=writer,
                rubric=rubric,
                progress=progress,
            )
        if as_json:
            emit(result)
        else:
            show_optimisation(console(), result)
        if result.significant and save:
            workspace.prompts.add(save, result.prompt)
            tell(f"Saved. Use it with: --prompt {save}")
        elif result.significant:
            tell("To keep it, repeat the command with --save NAME. That costs no call.")
