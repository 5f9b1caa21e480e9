"""A source's studies, through the reader for its layout, each with its films."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from cxreval.datasets import films, joining
from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.layouts import DOCUMENTS, Layout, Request, recognise
from cxreval.datasets.readers import cases, labelled, reported, sheets
from cxreval.datasets.readers.collections import Listed, with_pictures
from cxreval.datasets.readers.gold_files import read_gold
from cxreval.datasets.sources import pacs
from cxreval.datasets.sources.base import LocalFile, SourceFile
from cxreval.datasets.sources.listing import Finder, finder, list_files
from cxreval.datasets.studies import Study
from cxreval.datasets.superseding import one_report_each
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.progress import Progress


def read_studies(
    request: Request, ledger: Ledger, progress: Progress
) -> tuple[Layout, list[Study]]:
    files = list_files(request.source, ledger)
    layout, chosen = recognise(files, request)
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
        return layout, one_report_each(studies, ledger)
    pictures = list_files(request.images, ledger) if request.images else rest
    listed = list(_collection(layout, chosen, rest, pictures, ledger))
    return layout, list(with_pictures(listed, pictures, ledger, needed=bool(request.images)))


def _may_be_a_film(file: SourceFile) -> bool:
    return file.suffix not in (*DOCUMENTS, ".md", ".pdf", ".ini", ".db")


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
