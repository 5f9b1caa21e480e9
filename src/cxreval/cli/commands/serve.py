"""`cxreval serve`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8470, or any that is free")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--allow-host", help="A name by which others call this machine. Repeatable."),
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
) -> None:
    """Serve the dashboard and the REST API."""
    from cxreval.cli.serving import run_server
    from cxreval.web.server import Server
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        run_server(Server(workspace, host, port, names or ()), open_browser=open_browser)
