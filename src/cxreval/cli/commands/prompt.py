"""`cxreval prompt`."""

from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli import coaching
from cxreval.cli.output import JsonOption, console, emit, tell

app = typer.Typer(name="prompt", help="Manage versioned prompts.", no_args_is_help=True)
app.add_typer(coaching.app)

_SHOWN_DIGITS = 8


@app.command("list")
def list_prompts(
    every_version: Annotated[
        bool, typer.Option("--all", help="Also the earlier versions that were added or run.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show each prompt and its current version."""
    from rich.table import Table

    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        prompts = workspace.prompts
        rows = [(prompt.name, prompt.version, True) for prompt in prompts.list()]
        current = {version for _, version, _ in rows}
        history = prompts.history() if every_version else ()
    rows += [(old.name, old.version, False) for old in history if old.version not in current]
    if as_json:
        for name, version, is_current in rows:
            emit({"name": name, "version": version, "current": is_current})
        return
    table = Table("Prompt", "Version", "", box=None)
    for name, version, is_current in rows:
        table.add_row(name, version[:_SHOWN_DIGITS], "" if is_current else "earlier")
    console().print(table)


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="NAME, NAME@VERSION, or a file.")],
    as_json: JsonOption = False,
) -> None:
    """Print a prompt, in the form that `prompt add` takes."""
    import msgspec

    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        prompt = workspace.prompts.find(name)
    if as_json:
        emit({**msgspec.structs.asdict(prompt), "version": prompt.version})
    else:
        print(prompt.source)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="The name to give to --prompt.")],
    file: Annotated[Path, typer.Argument(help="A text file, or - for standard input.")],
) -> None:
    """Add a prompt, or a new version of one."""
    from cxreval.files.text import read_text
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        prompt = workspace.prompts.add(name, read_text(file))
    tell(f"Added {name}@{prompt.version[:_SHOWN_DIGITS]}. Use it with: --prompt {name}")
