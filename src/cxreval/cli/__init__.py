"""The `cxreval` command."""

import importlib
import io
import pkgutil
import sys

import typer

from cxreval.cli import commands
from cxreval.domain.errors import CxrevalError


def build_app() -> typer.Typer:
    """Every module in `commands` gives an `app`, and imports its heavy parts only when run."""
    app = typer.Typer(
        help="Tells you whether a model that writes chest X-ray reports may ship, and why not.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build_app()()
    except (CxrevalError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, CxrevalError) else 1)
