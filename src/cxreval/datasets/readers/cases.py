"""The cases file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.identifying import ACCESSION, PATIENT, STUDY_UID, identifiers_in
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.sources.listing import Finder
from cxreval.datasets.studies import Film, Study, place_of, rows_of
from cxreval.domain.cases import GoldStatus
from cxreval.domain.errors import InputError
from cxreval.domain.references import Gold
from cxreval.files.columns import Column, Row, as_text
from cxreval.files.rows import AGE, ID, INDICATION, SEX
from cxreval.files.text import parse_json5
from cxreval.files.values import (
    is_unknown,
    parse_id,
    parse_reference,
    parse_sex,
    parse_view,
    row_age,
)

MAX_FILMS = 32

REFERENCE = Column("reference", ("gold", "ground truth", "参考报告", "金标准", "report"))
IMAGES = Column("images", ("image", "image path", "image paths", "图像", "图像路径"))
VIEW = Column("view", ("view position", "projection", "体位", "投照体位"))

_COLUMNS = (
    *(ID.needed(), REFERENCE.needed(), IMAGES, PATIENT, VIEW, AGE, SEX, INDICATION),
    *(ACCESSION, STUDY_UID, Column("tags"), Column("source_report"), Column("gold_status")),
)


def read_cases(file: SourceFile, find: Finder, ledger: Ledger) -> Iterator[Study]:
    for row in rows_of(file, _COLUMNS, ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            study = _study(row, file)
            ledger.learn(study.identifiers)
            yield replace(study, films=listed_films(row, file, find, ledger) or ())


def listed_films(
    row: Row, file: SourceFile, find: Finder, ledger: Ledger
) -> tuple[Film, ...] | None:
    """The films that the row gives the paths of. None if one of them is missing."""
    files = {path: find(path) for path in row.parse(IMAGES.name, _paths)}
    missing = [path for path, found in files.items() if found is None]
    for path in missing:
        advice = "Paths are relative to the file that lists them, or to --images."
        message = f"{row.where}: {path}: {Reason.MISSING}. {advice}"
        ledger.exclude(Reason.MISSING, message, file.name, path)
    return None if missing else tuple(Film(found) for found in files.values() if found)


def _study(row: Row, file: SourceFile) -> Study:
    reference = row.parse("reference", parse_reference)
    uid = row.text("study_uid") or (isinstance(reference, Gold) and reference.study_uid) or ""
    tags = row.parse("tags", _tags)
    case_id = row.parse("id", parse_id)
    named = (row.values | {"study_uid": uid}, row.extra, tags)
    return Study(
        file=file.name,
        place=place_of(row, file),
        id=case_id,
        reference=reference,
        source_report=row.text("source_report") or None,
        gold_status=row.parse("gold_status", _gold_status),
        patient=optional_text(row, "patient"),
        view=row.parse("view", parse_view),
        age=row_age(row),
        sex=row.parse("sex", parse_sex),
        indication=optional_text(row, "indication"),
        tags=tags,
        identifiers=tuple(found for cells in named for found in identifiers_in(cells)),
        has_own_id=True,
        study_uid=uid,
        numbers={"accession": optional_text(row, "accession"), "id": case_id},
    )


def optional_text(row: Row, name: str) -> str:
    text = row.text(name).strip()
    return "" if is_unknown(text) else text


def _paths(value: object) -> list[str]:
    if isinstance(value, str):
        is_list = re.match(r"""\s*\[\s*["'\]]""", value)
        value = parse_json5(value) if is_list else re.split(r"[;|\n]", value)
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(path, str) for path in value):
        raise InputError('expected a list of paths, such as ["c1.dcm"].')
    if len(value) > MAX_FILMS:
        raise InputError(f"a case holds at most {MAX_FILMS} images.")
    return [path.strip() for path in value if path.strip()]


def _tags(value: object) -> dict[str, str]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_json5(value)
    if value in (None, "", []):
        return {}
    if not isinstance(value, dict):
        raise InputError('expected an object, such as {"site": "A"}.')
    tags = {
        name.strip(): ", ".join(map(as_text, item)) if isinstance(item, list) else as_text(item)
        for name, item in value.items()
    }
    return {name: text.strip() for name, text in tags.items() if text.strip()}


def _gold_status(value: object) -> GoldStatus:
    try:
        return GoldStatus(as_text(value).strip().lower() or GoldStatus.GIVEN)
    except ValueError:
        raise InputError(f"expected one of {', '.join(GoldStatus)}.") from None
