"""One reader for every file of rows: JSON lines, JSON arrays, delimited text and workbooks."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from cxreval.domain.errors import InputError
from cxreval.files.columns import Column, Row, locate, missing
from cxreval.files.grids import delimited_rows, workbook_rows
from cxreval.files.text import MAX_FILE_BYTES, open_text, parse_json5, read_bytes, source_name

__all__ = [
    "AGE",
    "CANDIDATE",
    "ID",
    "INDICATION",
    "REFERENCE",
    "SEX",
    "TEXT",
    "Column",
    "Row",
    "parse_rows",
    "read_rows",
]

ID = Column("id", ("case", "case id", "编号", "病例编号"))
TEXT = Column("text", ("report", "answer", "output", "报告", "报告内容", "文本"), required=True)
REFERENCE = Column(
    "reference", ("reference report", "ground truth", "gold", "参考报告", "金标准"), True
)
CANDIDATE = Column(
    "candidate", ("candidate report", "prediction", "answer", "模型报告", "回答"), True
)
AGE = Column("age", ("patient age", "age at exam", "年龄", "患者年龄", "检查年龄"))
SEX = Column("sex", ("gender", "patient sex", "patient gender", "性别", "患者性别"))
INDICATION = Column(
    "indication",
    (
        *("临床诊断", "临床诊断及病史", "病史", "简要病史", "检查目的", "主诉", "history"),
        *("clinical history", "clinical indication", "indications", "reason for exam"),
        *("reason for study", "reason for examination", "clinical information", "临床印象"),
    ),
)

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP_MAGIC = b"\x1f\x8b"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json5")
_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|\]|//|$))")
_NOT_DATA = re.compile(r"\s*(//|```|$)")


def read_rows(
    path: Path,
    columns: Sequence[Column],
    *,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Row]:
    """The file's rows, one at a time. `-` is standard input.

    A bad row goes to `on_error`, or is raised if there is none. A bad file is always raised.
    """
    return parse_rows(read_bytes(path), source_name(path), columns, on_error=on_error)


def parse_rows(
    data: bytes,
    source: str,
    columns: Sequence[Column],
    *,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Row]:
    """As `read_rows`, for a file that came out of an archive or an object store."""
    empty = True
    for row in _any_rows(data, source, columns):
        empty = False
        if isinstance(row, Row):
            yield row
        elif on_error is None:
            raise row
        else:
            on_error(row)
    if empty:
        raise InputError(f"{source}: holds no rows. Check that the export finished.")


def _any_rows(data: bytes, source: str, columns: Sequence[Column]) -> Iterator[Row | InputError]:
    if data.startswith(_GZIP_MAGIC):
        data = _unpacked(data, source)
    if data.startswith(_WORKBOOK_MAGIC):
        return workbook_rows(data, source, columns)
    stream = open_text(data, source)
    head: list[str] = []
    for line in stream:
        head.append(line)
        if not _NOT_DATA.match(line):
            break
    else:
        return iter(())
    lines = chain(head, stream)
    first = head[-1].strip()
    if not (source.lower().endswith(_JSON_SUFFIXES) or _JSON_START.match(first)):
        return delimited_rows(lines, source, columns)
    if first.startswith("[") or first.partition("//")[0].strip() == "{":
        return _records(_document("".join(lines), source), source, "item", columns)
    return _records(_json_lines(lines), source, "line", columns)


def _unpacked(data: bytes, source: str) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except OSError, EOFError, zlib.error:
        raise InputError(f"{source}: a damaged gzip file. Copy it again.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source}: unpacks to more than 1 GiB. Split the file.")
    return data


def _document(text: str, source: str) -> Iterator[tuple[int, object]]:
    try:
        document = _parse(text)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return enumerate(document if isinstance(document, list) else [document], 1)


def _json_lines(lines: Iterator[str]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, 1):
        if line[0] != "{" and _NOT_DATA.match(line):
            continue
        try:
            yield number, _parse(line)
        except InputError as error:
            yield number, error


def _parse(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError, RecursionError:
        # Joining two files that each began with a byte-order mark leaves one in the middle.
        return parse_json5(text.lstrip("\ufeff").rstrip().removesuffix(","))


def _records(
    records: Iterator[tuple[int, object]], source: str, unit: str, columns: Sequence[Column]
) -> Iterator[Row | InputError]:
    keys: list[str] | None = None
    wanted: dict[str, str] = {}
    problem = ""
    for number, record in records:
        if not isinstance(record, dict):
            cause = record if isinstance(record, InputError) else "expected a JSON object, {...}."
            yield InputError(f"{source}, {unit} {number}: {cause}")
            continue
        if keys != list(record):
            keys = list(record)
            wanted, problem = _layout(keys, columns)
        if problem:
            yield InputError(f"{source}, {unit} {number}: {problem}")
        else:
            values: dict[str, Any] = {name: record.pop(key) for name, key in wanted.items()}
            yield Row(source, unit, number, values, record, wanted)


def _layout(keys: list[str], columns: Sequence[Column]) -> tuple[dict[str, str], str]:
    found = locate(keys, columns)
    wanted = {name: keys[positions[0]] for name, positions in found.items()}
    if absent := missing(found, columns):
        return wanted, f"the key {absent[0]!r} is missing. Add it."
    if repeated := [name for name, positions in found.items() if len(positions) > 1]:
        return wanted, f"two keys mean {repeated[0]!r}. Keep one."
    return wanted, ""
