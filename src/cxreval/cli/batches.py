"""Commands that take one text, or a file of rows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import typer

from cxreval.cli.output import tell
from cxreval.domain.errors import InputError
from cxreval.files.rows import ID, Column, Row, read_rows


class Batch[Item]:
    """A bad row is reported and skipped, and the command ends with status 1."""

    def __init__(self) -> None:
        self._failed = False
        self._waiting: deque[tuple[object, str, Item]] = deque()

    def one(self, item: Item) -> list[Item]:
        self._waiting.append((None, "", item))
        return [item]

    def rows(
        self, source: Path, columns: Sequence[Column], parse: Callable[[Row], Item]
    ) -> Iterator[Item]:
        for row in read_rows(source, (ID, *columns), on_error=self._fail):
            try:
                item = parse(row)
            except InputError as error:
                self._fail(error)
            else:
                self._waiting.append((row.values.get("id", row.number), f"{row.where}: ", item))
                yield item

    def results[Result](
        self, results: Iterable[Result | InputError]
    ) -> Iterator[tuple[object, Item, Result]]:
        """Each result with its row's id and its input."""
        for result in results:
            name, where, item = self._waiting.popleft()
            if isinstance(result, InputError):
                self._fail(InputError(f"{where}{result}"))
            else:
                yield name, item, result
        if self._failed:
            raise typer.Exit(1)

    def _fail(self, error: InputError) -> None:
        self._failed = True
        tell(f"error: {error}")
