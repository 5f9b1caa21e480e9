"""`cxreval init`."""

import typer

from cxreval.cli.output import tell

app = typer.Typer()


@app.command()
def init() -> None:
    """Write a commented cxreval.toml in the workspace."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        path = workspace.models.write_starter()
    tell(f"Wrote {path}. Name a model in it, then run: cxreval model test NAME")
