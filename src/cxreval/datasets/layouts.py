"""Recognising what a source holds, and handing it to the right reader."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from cxreval.datasets import films, joining
from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.readers import cases, labelled, reported, sheets
from cxreval.datasets.readers.collections import Listed, with_pictures
from cxreval.datasets.readers.gold_files import read_gold
from cxreval.datasets.readers.sheet_columns import REPORT_COLUMNS, sheet_columns
from cxreval.datasets.sources import pacs
from cxreval.datasets.sources.base import LocalFile, SourceFile
from cxreval.datasets.sources.listing import Finder, finder, list_files
from cxreval.datasets.studies import Study
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.progress import Progress
from cxreval.files.columns import NoColumnError
from cxreval.files.rows import ID, Column, Row, parse_rows

_JSON = (".json", ".json5", ".jsonc")
_JSON_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")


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


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    source: str
    """Where the references are. Films may lie among them."""
    images: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    tags: Sequence[str] = ()


def read_studies(
    request: Request, ledger: Ledger, progress: Progress
) -> tuple[Layout, list[Study]]:
    files = list_files(request.source, ledger)
    layout, chosen = _recognise(files, request)
    if layout is not Layout.SHEET and (request.columns or request.tags):
        raise UsageError(f"--column and --tag are for RIS sheets, and this source is {layout}.")
    taken = set(chosen)
    rest = [file for file in files if file not in taken]
    if layout is Layout.CASES:
        return layout, _cases(chosen, rest, request, ledger, progress)
    if layout in (Layout.SHEET, Layout.GOLD):
        studies = _hospital_reports(layout, chosen, rest, request, ledger)
        has_paths = any(study.films for study in studies)
        if not has_paths and (request.images or any(map(_may_be_a_film, rest))):
            studies = _joined(studies, rest, request, ledger, progress)
        return layout, joining.one_report_each(studies, ledger)
    pictures = list_files(request.images, ledger) if request.images else rest
    listed = list(_collection(layout, chosen, rest, pictures, ledger))
    return layout, list(with_pictures(listed, pictures, ledger, needed=bool(request.images)))


def _may_be_a_film(file: SourceFile) -> bool:
    return file.suffix not in (*_JSON, *_JSON_LINES, *_TABLES, ".md", ".pdf", ".ini", ".db")


def _recognise(files: Sequence[SourceFile], request: Request) -> tuple[Layout, list[SourceFile]]:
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
        if file.suffix in (*_JSON, *_JSON_LINES, *_TABLES):
            with suppress(InputError):
                found[_layout_of(file, request)].append(file)
    return _the_one(found, files, request)


def _likeliest(file: SourceFile) -> Layout:
    """For a file that fits nothing: the reader whose message will help most."""
    if file.suffix in films.DICOM_SUFFIXES + films.PICTURE_SUFFIXES:
        raise _no_reports(file.base)
    return Layout.SHEET if file.suffix in _TABLES else Layout.CASES


def _the_one(
    found: Mapping[Layout | None, list[SourceFile]], files: Sequence[SourceFile], request: Request
) -> tuple[Layout, list[SourceFile]]:
    layouts = {layout for layout, members in found.items() if layout and members}
    if Layout.NIH in layouts:
        layouts.discard(Layout.NIH_BOXES)
    if not layouts:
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


def _cases(
    chosen: Sequence[SourceFile],
    rest: Sequence[SourceFile],
    request: Request,
    ledger: Ledger,
    progress: Progress,
) -> list[Study]:
    studies = list(cases.read_cases(chosen[0], _finder(chosen[0], rest, request, ledger), ledger))
    if not request.images or ledger.has_faults or any(study.films for study in studies):
        return studies
    joined = _joined(studies, rest, request, ledger, progress)
    matched = {study.where for study in joined}
    for study in studies:
        if study.where not in matched:
            study.exclude(ledger, Reason.MISSING, "List its images, or give its study_uid.")
    return joined


def _finder(
    file: SourceFile, rest: Sequence[SourceFile], request: Request, ledger: Ledger
) -> Finder:
    """For the paths that `file` lists."""
    folder = request.images or posixpath.dirname(file.name)
    return finder(folder, lambda: (not request.images and rest) or list_files(folder, ledger))


def _hospital_reports(
    layout: Layout,
    files: Sequence[SourceFile],
    rest: Sequence[SourceFile],
    request: Request,
    ledger: Ledger,
) -> list[Study]:
    def read(file: SourceFile) -> Iterator[Study]:
        if layout is Layout.GOLD:
            return read_gold(file, ledger)
        find = _finder(file, rest, request, ledger)
        return sheets.read_sheet(file, request.columns, request.tags, find, ledger)

    studies: list[Study] = []
    for file in files:
        with ledger.excluding(Reason.UNREADABLE_FILE, file.name):
            studies += read(file)
    return studies


def _joined(
    studies: Sequence[Study],
    rest: Sequence[SourceFile],
    request: Request,
    ledger: Ledger,
    progress: Progress,
) -> list[Study]:
    if not studies:
        return []
    if not any(study.study_uid or any(study.numbers.values()) for study in studies):
        problem = "No column holds the accession number or study UID that finds a report's films."
        advice = "Name it with --column accession=HEADER."
        raise InputError("\n".join([f"{problem} {advice}", *ledger.columns.lines()]))
    if request.images and request.images.startswith(pacs.SCHEMES):
        found = films.examinations_at(request.images, studies, ledger, progress)
    else:
        files = list_files(request.images, ledger) if request.images else rest
        found = films.examinations_in(files, ledger, progress)
    return list(joining.join(studies, found, ledger))


def _collection(
    layout: Layout,
    chosen: Sequence[SourceFile],
    rest: Sequence[SourceFile],
    pictures: Sequence[SourceFile],
    ledger: Ledger,
) -> Iterator[Listed]:
    if layout is Layout.OPENI:
        yield from reported.read_openi(chosen, ledger)
    elif layout is Layout.MIMIC:
        yield from reported.read_mimic([*chosen, *rest], pictures, ledger)
    elif layout is Layout.NIH:
        yield from labelled.read_nih(chosen[0], _box_lists(chosen[0], rest), ledger)
    else:
        readers = {
            Layout.CHEXPERT: labelled.read_chexpert,
            Layout.NIH_BOXES: labelled.read_nih_boxes,
            Layout.RSNA: labelled.read_rsna,
        }
        for file in chosen:
            yield from readers[layout](file, ledger)


def _box_lists(file: SourceFile, rest: Sequence[SourceFile]) -> list[SourceFile]:
    """NIH's boxes are in a file of their own, in the same source or beside it."""
    if not rest and isinstance(file, LocalFile):
        rest = [LocalFile.at(path) for path in Path(file.name).parent.glob("*BBox_List*")]
    return [other for other in rest if "BBox_List" in other.base][:1]
