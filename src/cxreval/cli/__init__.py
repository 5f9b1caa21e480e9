"""The `cxreval` command."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from cxreval.cli import commands
from cxreval.cli.contents import Contents
from cxreval.domain.errors import CxrevalError, explained


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cxreval {version('cxreval')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Those that stand before any command."""


def build_app() -> typer.Typer:
    """Every module in `commands` gives an `app`, and imports its heavy parts only when run."""
    app = typer.Typer(
        cls=Contents,
        callback=_options,
        help="Tells you whether a model that writes chest X-ray reports may ship, and why not.",
        no_args_is_help=True,
        context_settings={"help_option_names": ["--help", "-h"]},
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    # Collecting the libraries' long-lived objects, often and again at exit, took a tenth of a run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build_app()()
    except CxrevalError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"error: {explained(error)}", file=sys.stderr)
        sys.exit(1)
