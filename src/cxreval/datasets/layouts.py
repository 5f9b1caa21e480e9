"""Recognising what a source holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

from cxreval.datasets import films
from cxreval.datasets.readers import cases, labelled, reported
from cxreval.datasets.readers.sheet_columns import REPORT_COLUMNS, sheet_columns
from cxreval.datasets.sources.base import SourceFile
from cxreval.domain.errors import InputError, UsageError
from cxreval.files.columns import NoColumnError
from cxreval.files.rows import ID, Column, Row, parse_rows

_JSON = (".json", ".json5", ".jsonc")
_JSON_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")
DOCUMENTS = (*_JSON, *_JSON_LINES, *_TABLES)


class Layout(StrEnum):
    CASES = "cases"
    SHEET = "sheet"
    GOLD = "gold"
    OPENI = "openi"
    MIMIC = "mimic"
    CHEXPERT = "chexpert"
    NIH = "nih"
    NIH_BOXES = "nih-boxes"
    RSNA = "rsna"


_LABEL_FILES = {
    Layout.CHEXPERT: labelled.CHEXPERT,
    Layout.NIH: labelled.NIH,
    Layout.NIH_BOXES: labelled.NIH_BOXES,
    Layout.RSNA: labelled.RSNA,
}
_TELLTALES = {
    "No Finding": Layout.CHEXPERT,
    "Bbox [x": Layout.NIH_BOXES,
    "Image Index": Layout.NIH,
    "Target": Layout.RSNA,
}


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    source: str
    """Where the references are. Films may lie among them."""
    images: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    tags: Sequence[str] = ()


def recognise(files: Sequence[SourceFile], request: Request) -> tuple[Layout, list[SourceFile]]:
    """The layout, and the files that hold its references."""
    if reports := [file for file in files if reported.MIMIC_REPORT.search(file.name)]:
        return Layout.MIMIC, reports
    documents = [file for file in files if file.suffix == ".xml"]
    if any(map(reported.is_openi, documents[:20])):
        return Layout.OPENI, documents
    if files[0].name == request.source:
        return _layout_of(files[0], request) or _likeliest(files[0]), [files[0]]
    found = defaultdict(list)
    for file in files:
        if file.suffix in DOCUMENTS:
            with suppress(InputError):
                found[_layout_of(file, request)].append(file)
    return _the_one(found, files, request)


def _likeliest(file: SourceFile) -> Layout:
    """For a file that fits nothing: the reader whose message will help most."""
    if file.suffix in films.DICOM_SUFFIXES + films.PICTURE_SUFFIXES:
        raise _no_reports(file.base)
    if (row := _first_row(file, [Column(header) for header in _TELLTALES])) and row.values:
        return _TELLTALES[next(iter(row.values))]
    return Layout.SHEET if file.suffix in _TABLES else Layout.CASES


def _the_one(
    found: Mapping[Layout | None, list[SourceFile]], files: Sequence[SourceFile], request: Request
) -> tuple[Layout, list[SourceFile]]:
    layouts = {layout for layout, members in found.items() if layout and members}
    if Layout.NIH in layouts:
        layouts.discard(Layout.NIH_BOXES)
    if not layouts:
        # The sheet's reader tries harder, and can say which headers it saw.
        if tables := [f for f in files if f.suffix in _TABLES and f.suffix != ".txt"]:
            return Layout.SHEET, tables
        raise _no_reports(request.source)
    layout = min(layouts)
    chosen = found[layout]
    if len(layouts) > 1 or (len(chosen) > 1 and layout in (Layout.CASES, Layout.NIH)):
        raise UsageError(
            f"{request.source} holds several sources of references ({', '.join(sorted(layouts))}). "
            "Give one of them as the source, and this folder as --images."
        )
    # A damaged file must be reported, and not mistaken for one that belongs to a viewer.
    if layout is Layout.GOLD:
        return layout, [file for file in files if file.suffix in _JSON + _JSON_LINES]
    opened = {file for members in found.values() for file in members}
    kinds = {file.suffix for file in chosen} - {".txt"} if layout is Layout.SHEET else set()
    return layout, chosen + [f for f in files if f.suffix in kinds and f not in opened]


def _no_reports(source: str) -> InputError:
    return InputError(
        f"{source}: holds no reports. Give a cases file, a RIS sheet or gold files as the source, "
        "and the films as --images."
    )


def _layout_of(file: SourceFile, request: Request) -> Layout | None:
    """By the headers of a table, or the keys of the first object."""
    named = [column for column in sheet_columns(request.columns) if column.exact]
    marks = [column for columns in _LABEL_FILES.values() for column in columns]
    columns = (*named, *REPORT_COLUMNS, cases.REFERENCE, ID, *marks)
    optional = {c.name: Column(c.name, c.aliases, exact=c.exact) for c in reversed(columns)}
    row = _first_row(file, list(reversed(optional.values())))
    if row is None:
        return None
    keys = row.values.keys()
    for layout, wanted in _LABEL_FILES.items():
        if all(column.name in keys for column in wanted):
            return layout
    if any(column.name in keys for column in named):
        return Layout.SHEET
    has_sections = "findings" in keys or "impression" in keys
    if "reference" in keys and ("id" in keys or not has_sections):
        return Layout.CASES
    if keys >= {"id", "report"} and not has_sections and file.suffix in _JSON + _JSON_LINES:
        return Layout.CASES
    if isinstance(row.values.get("findings"), list):
        return Layout.GOLD
    if file.suffix not in _JSON and any(column.name in keys for column in REPORT_COLUMNS):
        return Layout.SHEET
    return Layout.GOLD if "findings" in keys else None


def _first_row(file: SourceFile, columns: Sequence[Column]) -> Row | None:
    try:
        return next(parse_rows(file.read(), file.name, columns, on_error=lambda _: None), None)
    except NoColumnError:
        return None
