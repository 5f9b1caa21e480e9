"""`cxreval serve`."""

from pathlib import Path
from typing import Annotated

import typer

from cxreval.domain.errors import UsageError

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an account.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8470, or any that is free")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--allow-host", help="A name by which others call this machine. Repeatable."),
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="A PEM file, to speak HTTPS.")] = None,
    private_key: Annotated[
        Path | None, typer.Option(help="The certificate's key, unless its file holds it.")
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
) -> None:
    """Serve the dashboard and the REST API."""
    from cxreval.cli.serving import run_server
    from cxreval.web.server import Server, load_certificate
    from cxreval.workspace import Workspace

    if private_key and not certificate:
        raise UsageError("--private-key needs --certificate.")
    tls = load_certificate(certificate, private_key) if certificate else None
    with Workspace() as workspace:
        run_server(Server(workspace, host, port, names or (), tls), open_browser=open_browser)
