"""What commands share: results on standard output, everything else on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from cxreval.domain.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console


def as_typed(text: str | None) -> str | None:
    """Under an ASCII locale, Python hands over each byte of a Chinese argument as a surrogate."""
    try:
        return text and text.encode("utf-8", "surrogateescape").decode("utf-8")
    except UnicodeError:
        raise typer.BadParameter("not UTF-8. Set the terminal to UTF-8, or use --input.") from None


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
TextArgument = Annotated[
    str | None, typer.Argument(callback=as_typed, help="A report, in Chinese or English.")
]
TextsOption = Annotated[
    Path | None, typer.Option("--input", help="Rows with id and text, or - for standard input.")
]

_LOG_EVERY_S = 10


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


class ProgressLog:
    """A line when a stage ends, and now and then before, so that a CI job does not look hung."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._due = clock() + _LOG_EVERY_S
        self._ended: set[str] = set()

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if done == total and stage not in self._ended:
            self._ended.add(stage)
        elif self._clock() < self._due:
            return
        self._due = self._clock() + _LOG_EVERY_S
        count = f"{done:,}" if total is None else f"{done:,}/{total:,}"
        tell(f"{printable(stage)}: {count}")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar a stage on standard error, or lines where that is no terminal."""
    if not sys.stderr.isatty():
        yield ProgressLog()
        return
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
