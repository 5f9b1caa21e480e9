"""`cxreval demo`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import console, progress_bars, tell

app = typer.Typer()


@app.command()
def demo(
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Open nothing afterwards.")] = False,
    folder: Annotated[Path, typer.Option(file_okay=False, help="The demo's own workspace.")] = Path(
        "cxreval-demo"
    ),
) -> None:
    """Run the whole job offline, on drawn films and three simulated models."""
    from cxreval.cli.demonstration import show_loops, show_verdicts
    from cxreval.cli.summary import show_runs
    from cxreval.demo.building import build_demo
    from cxreval.demo.loops import close_loops
    from cxreval.files.tables import replacing
    from cxreval.workspace import Workspace

    # A shell that is set up for a team's database must not put simulated runs into it.
    for variable in ("CXREVAL_DATABASE_URL", "CXREVAL_KEY"):
        os.environ.pop(variable, None)
    tell("Demo: the films are drawn and the models are simulated. The scores are computed.")
    with Workspace(folder) as workspace:
        with progress_bars() as progress:
            runs = build_demo(workspace, progress)
            loops = close_loops(workspace, runs, progress)
        show_runs(workspace, runs)
        names = workspace.analysis.names()
        show_loops(console(), names, loops)
        show_verdicts(console(), names, [workspace.analysis.gate(run) for run in runs])
        report = workspace.root / "report.html"
        with replacing(report) as file:
            file.write(workspace.analysis.report(runs).encode())
        tell(f"The full report is {report}. In that folder, try:")
        tell("  cxreval weaknesses sim-terse\n  cxreval gate sim-mirrored\n  cxreval serve")
        if not no_serve:
            from cxreval.cli.serving import run_server
            from cxreval.web.server import Server

            run_server(Server(workspace), open_browser=True)
