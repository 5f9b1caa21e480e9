"""`cxreval compliance`."""

from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, tell

app = typer.Typer(name="compliance", help="Adapt the checks of wording.", no_args_is_help=True)


@app.command()
def train(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Tables with the columns text and flags, a sentence a row."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Refit the classifiers on the built-in sentences, your own and the reviewed flags."""
    from cxreval.compliance.examples import read_examples
    from cxreval.workspace import Workspace

    examples = [example for path in files or () for example in read_examples(path)]
    with Workspace() as workspace:
        reviewed = workspace.review.examples()
        refit = workspace.compliance.train([*examples, *reviewed])
        path = workspace.compliance.weights_path
    if as_json:
        counts = {"right_before": refit.right_before, "right_after": refit.right_after}
        emit(
            {"weights": str(path), "examples": refit.examples, "reviewed": len(reviewed), **counts}
        )
        return
    tell(
        f"Of your {refit.examples} sentences ({len(reviewed)} from reviews), "
        f"the checker now agrees with {refit.right_after}; "
        f"the built-in one agrees with {refit.right_before}.\n"
        f"Wrote {path}. Delete it to go back. `cxreval rescore` applies it to an earlier run."
    )
