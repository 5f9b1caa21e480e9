"""Commands that take one text, or a file of rows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import typer

from cxreval.cli.output import tell
from cxreval.domain.errors import InputError, UsageError
from cxreval.files.rows import ID, TEXT, Column, Row, read_rows


class Batch[Item]:
    """A bad row is reported and skipped, and the command ends with status 1."""

    def __init__(self) -> None:
        self._failed = False
        self._waiting: deque[tuple[object, str, Item]] = deque()

    def one(self, item: Item) -> list[Item]:
        self._waiting.append((None, "", item))
        return [item]

    def texts(self: Batch[str], text: str | None, source: Path | None) -> Iterable[str]:
        """From a command's `TextArgument` and `TextsOption`."""
        if text is not None and source is None:
            return self.one(text)
        if source is not None and text is None:
            return self.rows(source, [TEXT], lambda row: row.text("text"))
        raise UsageError("Give either a text or --input FILE.")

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
