"""One writer for every table that users take away."""

import codecs
import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import msgspec

from cxreval.domain.errors import InputError, UsageError

EXCEL_ROWS = 1_048_576
EXCEL_CELL_CHARACTERS = 32_767

_CUT = " [cut at Excel's limit]"
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")

Rows = Iterable[Mapping[str, object]]


class TableFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"

    @classmethod
    def of(cls, path: Path) -> TableFormat:
        try:
            return cls(path.suffix.lower().lstrip("."))
        except ValueError:
            raise UsageError(f"{path}: the name must end in .jsonl, .csv or .xlsx.") from None


class Field(msgspec.Struct, frozen=True):
    """A workbook's column that people will fill in. Its text wraps, and stays text."""

    width: int
    choices: tuple[str, ...] = ()


def write_table(
    rows: Rows,
    columns: Sequence[str] | Mapping[str, Field],
    out: Path | BinaryIO,
    form: TableFormat | None = None,
) -> int:
    """Write the rows and count them. JSON lines keep every key; the other forms, `columns`."""
    if isinstance(out, Path):
        form = form or TableFormat.of(out)
        with replacing(out) as stream:
            return write_table(rows, columns, stream, form)
    if form is TableFormat.CSV:
        return _write_csv(rows, list(columns), out)
    if form is TableFormat.XLSX:
        return _write_xlsx(rows, columns, out)
    count = 0
    for row in rows:
        out.write(msgspec.json.encode(row) + b"\n")
        count += 1
    return count


def write_private_table(rows: Rows, columns: Sequence[str], path: Path) -> None:
    """For a table that identifies patients: only its owner may read it."""
    with replacing(path) as stream:
        Path(stream.name).chmod(0o600)
        write_table(rows, columns, stream, TableFormat.of(path))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    except PermissionError:
        raise InputError(
            f"{path}: cannot be written. Close it if it is open, or choose another place."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()


def _cell(value: object) -> str | float | None:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, str):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    plain = msgspec.to_builtins(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def _inert(value: object) -> str | float | None:
    """CSV has no types, so text that a spreadsheet would run gets a leading apostrophe."""
    cell = _cell(value)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_csv(rows: Rows, columns: Sequence[str], out: BinaryIO) -> int:
    # Without the byte-order mark, Excel reads Chinese in the locale's encoding.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(out))
    writer.writerow(map(_inert, columns))
    count = 0
    for row in rows:
        writer.writerow([_inert(row.get(column)) for column in columns])
        count += 1
    return count


def _write_xlsx(rows: Rows, columns: Sequence[str] | Mapping[str, Field], out: BinaryIO) -> int:
    """Through memory and a folder of its own, so that a full disk leaves no report behind."""
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            count = _fill_workbook(rows, columns, packed, scratch)
    except FileCreateError as error:
        raise error.args[0] from None
    out.write(packed.getbuffer())
    return count


def _fill_workbook(
    rows: Rows, columns: Sequence[str] | Mapping[str, Field], out: BinaryIO, scratch: str
) -> int:
    import xlsxwriter

    with xlsxwriter.Workbook(out, {"constant_memory": True, "tmpdir": scratch}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 20)
        fillable = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        for at, field in enumerate(columns.values() if isinstance(columns, Mapping) else ()):
            sheet.set_column(at, at, field.width, fillable)
            if field.choices:
                rule = {"validate": "list", "source": list(field.choices)}
                sheet.data_validation(1, at, EXCEL_ROWS - 1, at, rule)
        bold = book.add_format({"bold": True})
        for at, column in enumerate(columns):
            sheet.write_string(0, at, column, bold)
        count = 0
        for count, row in enumerate(rows, 1):
            if count >= EXCEL_ROWS:
                raise InputError(f"Excel holds {EXCEL_ROWS - 1:,} rows. Use CSV or JSON lines.")
            for at, cell in enumerate(_cell(row.get(column)) for column in columns):
                if isinstance(cell, str):
                    sheet.write_string(count, at, _fitted(cell))
                elif cell is not None:
                    sheet.write(count, at, cell)
        sheet.autofilter(0, 0, count, len(columns) - 1)
    return count


def _fitted(text: str) -> str:
    if len(text) > EXCEL_CELL_CHARACTERS:
        text = text[: EXCEL_CELL_CHARACTERS - len(_CUT)] + _CUT
    # XlsxWriter would copy text of the form <r>...</r> into the sheet as XML.
    return f"{text[: EXCEL_CELL_CHARACTERS - 1]} " if text.endswith("</r>") else text
