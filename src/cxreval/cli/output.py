"""What commands share: results on standard output, everything else on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cxreval.domain.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def emit(row: object) -> None:
    """Write one JSON line."""
    sys.stdout.buffer.write(msgspec.json.encode(row) + b"\n")


def console(*, stderr: bool = False) -> Console:
    """A console on which users' and models' text is never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """At the same length, with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\u3000" else " " for c in text)


def tell(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar a stage, on standard error."""
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=console(stderr=True), redirect_stdout=False) as bars:

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done, total=total)

        yield show
