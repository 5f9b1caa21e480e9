"""Tables with a header: delimited text and workbooks, with whatever surrounds the data."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec import Struct

from cxreval.domain.errors import InputError
from cxreval.files.columns import Column, NoColumnError, Row, as_text, locate, missing
from cxreval.files.text import MAX_FILE_BYTES

MAX_CELL_CHARACTERS = 10_000_000
MAX_SHEET_CELLS = 50_000_000
HEADER_SEARCH_ROWS = 50

_SEPARATORS = ",\t;|"
_COUNT = r"[\d\s.,:：-]*(?:条|例|人次?|项|份|行|rows?|records?|cases?|studies)?(?:记录)?"
_TOTAL = re.compile(rf"(?i)(?:(?:grand |sub)?totals?|sum|[合总共小]\s*计|总数|共){_COUNT}")
_FIGURE = re.compile(rf"(?i)(?:[^\W\d]{{1,8}}[:：])?{_COUNT}%?")
_FOOTER = re.compile(r"(?:(?:制表|打印|导出)(?:人|者|时间|日期)|\w{0,6}签[字名章])\s*[:：]|```")
_UNITS = re.compile(r"[(\[（][^()\[\]（）]{0,12}[)\]）]|\W+")
_LAST_CELL = re.compile(r'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_ESCAPED_RETURN = re.compile(r"(?:_x000[dD]_|\r)+\n?")

_Cells = tuple[int, list[str] | str]
"""A row's number, and its cells or what is wrong with it."""


class _Header(Struct, frozen=True):
    index: int
    cells: list[str]
    found: dict[str, list[int]]
    absent: list[str]

    @property
    def merit(self) -> tuple[int, int, int]:
        return -len(self.absent), len(self.found), sum(map(bool, self.cells))


def delimited_rows(
    lines: Iterator[str], source: str, columns: Sequence[Column]
) -> Iterator[Row | InputError]:
    """The separator is the one under which the wanted headers appear."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    if "".join(head).lstrip().startswith("<"):
        raise InputError(f"{source}: a web page or XML, not a table. Save it from Excel as .xlsx.")
    headers = {sep: _find_header(_split(iter(head), sep), columns) for sep in _SEPARATORS}
    separator = max(headers, key=lambda sep: headers[sep].merit)
    rows = _split(chain(head, lines), separator)
    return _table(rows, headers[separator], source, "line", columns)


def _split(lines: Iterator[str], separator: str) -> Iterator[_Cells]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            yield number, [_clean(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                yield number, f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters."
            else:
                yield number, 'a quote is not closed, or stands inside a cell. Double it: "".'


def _clean(cell: str) -> str:
    if "_x000" in cell or "\r" in cell:
        cell = _ESCAPED_RETURN.sub("\n", cell)
    return unicodedata.normalize("NFC", cell.strip("\0").strip())


def workbook_rows(
    data: bytes, source: str, columns: Sequence[Column]
) -> Iterator[Row | InputError]:
    """The rows of every visible sheet that has the wanted headers."""
    sheets = _sheets(data, source)
    headers = {name: _find_header(_sheet_cells(sheet), columns) for name, sheet in sheets.items()}
    if not headers:
        return
    best = max(headers.values(), key=lambda header: header.merit)
    for name, header in headers.items():
        # A long export continues on further sheets, under the same headers.
        if header.found.keys() == best.found.keys():
            place = f"{source}, sheet {name}" if len(sheets) > 1 else source
            yield from _table(_sheet_cells(sheets[name]), header, place, "row", columns)


def _sheets(data: bytes, source: str) -> dict[str, Any]:
    import python_calamine as calamine

    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), source)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    except calamine.CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError:
        raise InputError(
            f"{source}: damaged, protected by a password, or not a workbook. "
            "Save it again from Excel, without a password."
        ) from None
    return {name: sheet for name, sheet in sheets.items() if sheet.start is not None}


def _check_size(book: zipfile.ZipFile, source: str) -> None:
    """The reader allocates the whole rectangle between a sheet's first and last cells."""
    if sum(member.file_size for member in book.filelist) > MAX_FILE_BYTES:
        raise InputError(f"{source}: unpacks to more than 1 GiB. Split the workbook.")
    for member in book.filelist:
        with book.open(member) as stream:
            corner = _LAST_CELL.search(stream.read(4096).decode("latin-1"))
        if corner:
            width = reduce(lambda left, letter: 26 * left + int(letter, 36) - 9, corner[1], 0)
            if width * int(corner[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{source}: a sheet reaches to cell {corner[1]}{corner[2]}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the data."
                )


def _sheet_cells(sheet: Any) -> Iterator[_Cells]:
    from python_calamine import CellError

    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        filled = () if cells.count("") == len(cells) else cells
        yield number, [c.value if isinstance(c, CellError) else _clean(as_text(c)) for c in filled]


def _find_header(rows: Iterable[_Cells], columns: Sequence[Column]) -> _Header:
    best = _Header(0, [], {}, missing((), columns))
    above: list[str] = []
    for index, (_, row) in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
        own = row if isinstance(row, list) else []
        # In a header of two rows, a cell merged downwards has its text in the upper one.
        for cells in (own, [low or high for low, high in zip_longest(own, above, fillvalue="")]):
            found = locate(cells, columns)
            header = _Header(index, cells, found, missing(found, columns))
            if header.merit[:2] > best.merit[:2]:
                best = header
        above = own
    return best


def _table(
    rows: Iterator[_Cells], header: _Header, source: str, unit: str, columns: Sequence[Column]
) -> Iterator[Row | InputError]:
    _check_header(header, source, columns)
    wanted = [(name, positions[0]) for name, positions in header.found.items()]
    written = {name: header.cells[at] for name, at in wanted}
    taken = {position for _, position in wanted}
    others = _other_columns(header.cells, taken).items()
    width, needed = len(header.cells), max(taken) + 1
    for number, cells in islice(rows, header.index + 1, None):
        if isinstance(cells, str):
            yield InputError(f"{source}, {unit} {number}: {cells}")
        elif cells == header.cells or _is_decoration(cells):
            continue
        elif len(cells) < needed or any(cells[width:]):
            yield InputError(
                f"{source}, {unit} {number}: {len(cells)} cells under {width} headers. Give every "
                "column a cell, and put quotes around text that holds a separator or line break."
            )
        else:
            values = {name: cells[at] for name, at in wanted}
            extra = {name: cells[at] for name, at in others if at < len(cells)}
            yield Row(source, unit, number, values, extra, written)


def _other_columns(headers: list[str], taken: set[int]) -> dict[str, int]:
    """A column with no header, or a repeated one, may still hold names that must be scrubbed."""
    others: dict[str, int] = {}
    for at, name in enumerate(headers):
        if at not in taken:
            others[name if name and name not in others else f"{name} (#{at + 1})".lstrip()] = at
    return others


def _check_header(header: _Header, source: str, columns: Sequence[Column]) -> None:
    if header.absent or not header.found:
        names = " and ".join(map(repr, header.absent)) or " or ".join(c.name for c in columns)
        raise NoColumnError(
            f"{source}: found no column named {names} in the first {HEADER_SEARCH_ROWS} rows. "
            "Add or rename the header."
        )
    for name, positions in header.found.items():
        if len(positions) > 1:
            raise InputError(f"{source}: two columns mean {name!r}. Rename or remove one.")


def _is_decoration(cells: list[str]) -> bool:
    """An empty row, a row of units, a total or a signature line."""
    filled = [cell for cell in cells if cell]
    if not filled or _FOOTER.match(filled[0]):
        return True
    if _TOTAL.fullmatch(filled[0]):
        return all(map(_FIGURE.fullmatch, filled[1:]))
    return len(cells) > 1 and all(map(_UNITS.fullmatch, filled))
