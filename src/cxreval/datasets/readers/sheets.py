"""A RIS sheet. Only the known columns are kept; the others just tell what to scrub."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.identifying import (
    ACCESSION,
    PATIENT,
    STUDY_UID,
    columns_of_names,
    identifiers_in,
    suspects_in,
)
from cxreval.datasets.readers import sheet_columns as known
from cxreval.datasets.readers.cases import IMAGES, listed_films, optional_text
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.sources.listing import Finder
from cxreval.datasets.studies import Signature, Study, place_of, report_text, rows_of
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.versions import content_hash
from cxreval.files.columns import Column, NoColumnError, Row, as_text, header_key, means
from cxreval.files.rows import ID, INDICATION, SEX
from cxreval.files.values import AGE_UNIT, is_unknown, parse_sex, row_age
from cxreval.imaging.header import names_other_part

_SAMPLE_ROWS = 5000
_OTHER_MODALITY = re.compile(
    r"(?i)(?<![a-z])((HR|LD)?CTA?|MRI?|US|PET|NM|MG)(?![a-z])|磁共振|超声|彩超|钼靶|平扫|增强扫描"
)
# The single letters are HL7's codes for the status of a result.
_SIGNATURES = {
    Signature.UNSIGNED: re.compile(
        r"草稿|暂存|初稿|初步|[未待]审|未签|已书写|作废|取消|删除|驳回|"
        r"draft|prelim|pending|unsigned|unverified|cancel|void|deleted|^[prx]$"
    ),
    Signature.ADDENDUM: re.compile(r"补充|追加|addend"),
    Signature.AMENDED: re.compile(r"修订|修改|修正|更正|amend|correct|revis|^c$"),
}
_DIAGNOSIS = re.compile(r"(?i)^\W*(?:诊断|diagnos[ie]s)\W*$")
_ROUNDED = re.compile(r"(?i)\d(?:[.,]\d+)?e\+\d+")
_GROUPED = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.0+)?")


def read_sheet(
    file: SourceFile, named: Mapping[str, str], tags: Sequence[str], find: Finder, ledger: Ledger
) -> Iterator[Study]:
    rows = _checked_rows(file, named, tags, ledger)
    sample = list(islice(rows, _SAMPLE_ROWS))
    people = columns_of_names(map(_unexplained, sample))
    for row in chain(sample, rows):
        cells = row.values | {"exam id": row.values.get(ID.name)}
        identifiers = (
            *identifiers_in(cells),
            *identifiers_in(row.extra),
            *suspects_in(_unexplained(row), people),
        )
        ledger.learn(identifiers)
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            if _is_other_exam(row):
                ledger.exclude(Reason.OTHER_EXAM, f"{row.where}: {Reason.OTHER_EXAM}.", file.name)
                continue
            study = _study(row, file, tags, rivals=ACCESSION.name not in named)
            if not study.reference:
                study.exclude(ledger, Reason.NO_TEXT)
            elif (films := listed_films(row, file, find, ledger)) is not None:
                yield replace(study, films=films, identifiers=identifiers)


def _unexplained(row: Row) -> dict[str, object]:
    """A column called "Patient" holds a number in one sheet, and a name in the next."""
    return row.extra | {PATIENT.name: row.values.get(PATIENT.name)}


def _checked_rows(
    file: SourceFile, named: Mapping[str, str], tags: Sequence[str], ledger: Ledger
) -> Iterator[Row]:
    rows = rows_of(file, known.sheet_columns(named), ledger)
    no_report = InputError(
        f"{file.name}: found no column with the report, such as 检查所见 or Findings. "
        "Name it with --column findings=HEADER or --column impression=HEADER."
    )
    try:
        first = next(rows, None)
    except NoColumnError as error:
        raise (error if any(named.values()) else no_report) from None
    if first is None:
        return rows
    if guessed := _further_sections(first, file, named, tags):
        return _checked_rows(file, {**named, **guessed}, tags, ledger)
    ledger.saw_columns(first.headers, _unused(first, tags))
    if not any(column.name in first.values for column in known.REPORT_COLUMNS):
        raise no_report
    for tag in tags:
        if _cell(first, tag) is None:
            raise UsageError(f"--tag {tag} names none of the sheet's other columns.")
    return chain([first], rows)


def _further_sections(
    row: Row, file: SourceFile, named: Mapping[str, str], tags: Collection[str]
) -> dict[str, str]:
    """Half a report would score every answer wrongly, and so would the referrer's guess."""
    if known.REPORT.name in row.values:
        return {}
    for section in (known.FINDINGS, known.IMPRESSION):
        likely = known.likely_sections(section, _unused(row, tags))
        if section.name in (*row.values, *named) or not likely:
            continue
        is_doubtful = _DIAGNOSIS.search(likely[0]) and INDICATION.name not in row.values
        if len(likely) == 1 and not is_doubtful:
            return {section.name: likely[0]}
        raise InputError(
            f"{file.name}: {' or '.join(map(repr, likely))} may be the radiologist's "
            f"{section.name}. Say which with --column {section.name}=HEADER, or that none is with "
            f"--column {section.name}=. The referrer's diagnosis is --column indication=HEADER."
        )
    return {}


def _unused(row: Row, tags: Collection[str]) -> list[str]:
    kept = set(map(header_key, tags))
    named = (header for header in row.extra if not header.startswith("(#"))
    return [h for h in named if header_key(h) not in kept and not means(h, AGE_UNIT)]


def _cell(row: Row, header: str) -> str | None:
    key = header_key(header)
    return next((as_text(v) for h, v in row.extra.items() if header_key(h) == key), None)


def _is_other_exam(row: Row) -> bool:
    exam = " ".join((row.text(known.EXAM.name), *_others(row, known.EXAM).values()))
    modality = row.text(known.MODALITY.name)
    return names_other_part(exam) or bool(_OTHER_MODALITY.search(f"{exam} {modality}"))


def _study(row: Row, file: SourceFile, tags: Sequence[str], *, rivals: bool) -> Study:
    uid = optional_text(row, STUDY_UID.name)
    if _ROUNDED.fullmatch(row.text(ACCESSION.name)) and not uid:
        raise row.error(
            "accession: Excel has rounded this number. Export it again, with the column as text."
        )
    numbers = {"": _number(row.text(ACCESSION.name))}
    if rivals:
        numbers |= {header: _number(cell) for header, cell in _others(row, ACCESSION).items()}
    patients = map(_number, (row.text(PATIENT.name), *_others(row, PATIENT).values()))
    # Two people can share a name, so a number comes first, whichever column holds it.
    numbered_first = sorted(patients, key=lambda cell: not any(map(str.isdecimal, cell)))
    patient = next(filter(None, (*numbered_first, optional_text(row, known.NAME.name))), "")
    reference = _report(row)
    # A sheet's "ID" may be the row's or the patient's, so it only serves as a last resort.
    own = _number(row.text(ID.name))
    ids = (*numbers.values(), uid, own, content_hash((patient, reference, row.text(IMAGES.name))))
    times = (row.text(known.SIGNED.name), *_others(row, known.SIGNED).values())
    status = row.text(known.STATUS.name).lower()
    return Study(
        file=file.name,
        place=place_of(row, file),
        id=next(filter(None, ids)),
        reference=reference,
        patient=patient,
        age=row_age(row),
        sex=row.parse(SEX.name, parse_sex),
        indication=optional_text(row, INDICATION.name),
        tags={tag: value for tag in tags if (value := _cell(row, tag))},
        study_uid=uid,
        numbers=numbers,
        signature=next((s for s, p in _SIGNATURES.items() if p.search(status)), Signature.SIGNED),
        signed_at=next(filter(None, times), ""),
    )


def _report(row: Row) -> str:
    """Beside an impression, a column called "report" may hold all of it, or just the findings."""
    findings, impression, whole = (optional_text(row, c.name) for c in known.REPORT_COLUMNS)
    if whole and findings in whole and impression in whole:
        return whole
    return report_text(findings or whole, impression)


def _number(cell: str) -> str:
    """Empty once Excel has rounded it, since it then stands for many studies or patients."""
    if is_unknown(cell) or _ROUNDED.fullmatch(cell):
        return ""
    # Exports keep leading zeros from Excel by writing ="00123" or '00123.
    bare = re.sub(r"""^(?:="|['`])|"$""", "", unicodedata.normalize("NFKC", cell).strip())
    return re.sub(r"\.0+$", "", bare.replace(",", "") if _GROUPED.fullmatch(bare) else bare)


def _others(row: Row, column: Column) -> dict[str, str]:
    """The further columns that mean the same, such as 申请单号 beside 检查号."""
    return {
        header: as_text(value).strip()
        for header, value in row.extra.items()
        if means(header, column) and not is_unknown(value)
    }
