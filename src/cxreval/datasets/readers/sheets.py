"""A RIS sheet. Only the columns named here are kept; the others just tell what to scrub."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.identifying import (
    ACCESSION,
    PATIENT,
    STUDY_UID,
    identifiers_in,
    keys_of,
)
from cxreval.datasets.readers.cases import IMAGES, listed_films, optional_text
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.sources.listing import Finder
from cxreval.datasets.studies import Signature, Study, place_of, report_text, rows_of
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.versions import content_hash
from cxreval.files.columns import Column, NoColumnError, Row, as_text, header_key
from cxreval.files.rows import AGE, ID, INDICATION, SEX
from cxreval.files.values import is_unknown, parse_age, parse_sex
from cxreval.imaging.header import names_other_part

FINDINGS = Column(
    "findings",
    (
        *("finding", "检查所见", "影像所见", "影像表现", "X线表现", "X线所见", "影像学表现"),
        *("影像学所见", "影像描述", "报告所见", "所见"),
    ),
)
IMPRESSION = Column(
    "impression",
    (
        *("impressions", "conclusion", "诊断意见", "检查结论", "影像诊断", "诊断结论", "印象"),
        *("影像学诊断", "X线诊断", "诊断印象", "报告结论", "结论"),
    ),
)
REPORT = Column("report", ("report text", "报告", "报告内容", "报告全文"))
REPORT_COLUMNS = (FINDINGS, IMPRESSION, REPORT)

_EXAM = Column(
    "exam",
    ("检查部位", "检查项目", "检查名称", "body part", "exam description", "study description"),
)
_MODALITY = Column("modality", ("检查类型", "设备类型", "检查类别"))
_STATUS = Column("status", ("report status", "报告状态", "审核状态", "状态"))
_SIGNED = Column(
    "report_time",
    ("修改时间", "审核时间", "报告时间", "审核日期", "报告日期", "report date", "signed date"),
)
_NAME = Column("name", ("patient name", "姓名", "患者姓名", "病人姓名"))
COLUMNS = (
    *(ACCESSION, STUDY_UID, PATIENT, _NAME, FINDINGS, IMPRESSION, REPORT, INDICATION, AGE, SEX),
    *(_EXAM, _MODALITY, _STATUS, _SIGNED, IMAGES, ID),
)

_OTHER_MODALITY = re.compile(
    r"(?i)(?<![a-z])((HR)?CTA?|MRI?|US|PET|NM|MG)(?![a-z])|磁共振|超声|彩超|钼靶"
)
_SIGNATURES = {
    Signature.UNSIGNED: re.compile(
        r"草稿|暂存|初稿|初步|[未待]审|未签|已书写|作废|取消|删除|驳回|"
        r"draft|prelim|pending|unsigned|unverified|cancel|void|deleted"
    ),
    Signature.ADDENDUM: re.compile(r"补充|追加|addend"),
    Signature.AMENDED: re.compile(r"修订|修改|修正|更正|amend|correct|revis"),
}
_ROUNDED = re.compile(r"(?i)\d(?:[.,]\d+)?e\+\d+")


def sheet_columns(named: Mapping[str, str]) -> list[Column]:
    """`named` maps our name for a column to the sheet's header. An empty header ignores it."""
    ours = {column.name: column for column in COLUMNS}
    if unknown := named.keys() - ours.keys():
        raise UsageError(f"No column is called {min(unknown)!r}. Choose from: {', '.join(ours)}.")
    chosen = [Column(name, (h,), required=True, exact=True) for name, h in named.items() if h]
    return [*chosen, *(column for name, column in ours.items() if name not in named)]


def read_sheet(
    file: SourceFile, named: Mapping[str, str], tags: Sequence[str], find: Finder, ledger: Ledger
) -> Iterator[Study]:
    for row in _checked_rows(file, named, tags, ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            if _is_other_exam(row):
                ledger.exclude(Reason.OTHER_EXAM, f"{row.where}: {Reason.OTHER_EXAM}.", file.name)
                continue
            study = _study(row, file, tags, rivals=ACCESSION.name not in named)
            ledger.learn(study.identifiers)
            if not study.reference:
                study.exclude(ledger, Reason.NO_TEXT)
            elif (films := listed_films(row, file, find, ledger)) is not None:
                yield replace(study, films=films)


def _checked_rows(
    file: SourceFile, named: Mapping[str, str], tags: Sequence[str], ledger: Ledger
) -> Iterator[Row]:
    rows = rows_of(file, sheet_columns(named), ledger)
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
    if not any(column.name in first.values for column in REPORT_COLUMNS):
        raise no_report
    for tag in tags:
        if _cell(first, tag) is None:
            raise UsageError(f"--tag {tag} names none of the sheet's other columns.")
    return chain([first], rows)


def _cell(row: Row, header: str) -> str | None:
    key = header_key(header)
    return next((as_text(v) for h, v in row.extra.items() if header_key(h) == key), None)


def _is_other_exam(row: Row) -> bool:
    exam = row.text(_EXAM.name)
    return names_other_part(exam) or bool(_OTHER_MODALITY.search(f"{exam} {row.text('modality')}"))


def _study(row: Row, file: SourceFile, tags: Sequence[str], *, rivals: bool) -> Study:
    numbers = {"": row.parse(ACCESSION.name, _number)}
    if rivals:
        numbers |= _others(row, ACCESSION)
    uid = optional_text(row, STUDY_UID.name)
    patients = (optional_text(row, PATIENT.name), *_others(row, PATIENT).values())
    patient = next(filter(None, (*patients, optional_text(row, _NAME.name))), "")
    reference = _report(row)
    # A sheet's "ID" may be the row's or the patient's, so it only serves as a last resort.
    own = optional_text(row, ID.name)
    ids = (*numbers.values(), uid, own, content_hash((patient, reference, row.text(IMAGES.name))))
    times = (row.text(_SIGNED.name), *_others(row, _SIGNED).values())
    status = row.text(_STATUS.name).lower()
    return Study(
        file=file.name,
        place=place_of(row, file),
        id=next(filter(None, ids)),
        reference=reference,
        patient=patient,
        age=row.parse(AGE.name, parse_age),
        sex=row.parse(SEX.name, parse_sex),
        indication=optional_text(row, INDICATION.name),
        tags={tag: value for tag in tags if (value := _cell(row, tag))},
        identifiers=(*identifiers_in(row.values | {"exam id": own}), *identifiers_in(row.extra)),
        study_uid=uid,
        numbers=numbers,
        signature=next((s for s, p in _SIGNATURES.items() if p.search(status)), Signature.SIGNED),
        signed_at=next(filter(None, times), ""),
    )


def _report(row: Row) -> str:
    """Beside an impression, a column called "report" may hold all of it, or just the findings."""
    findings, impression, whole = (optional_text(row, column.name) for column in REPORT_COLUMNS)
    if whole and not findings and impression in whole:
        return whole
    return report_text(findings or whole, impression)


def _number(value: object) -> str:
    text = "" if is_unknown(value) else as_text(value).strip()
    if _ROUNDED.fullmatch(text):
        raise InputError("Excel has rounded this number. Export it again, with the column as text.")
    # Exports keep leading zeros from Excel by writing ="00123" or '00123.
    return re.sub(r"""^(?:="|')|"$""", "", text).removesuffix(".0")


def _others(row: Row, column: Column) -> dict[str, str]:
    """The further columns that mean the same, such as 申请单号 beside 检查号."""
    keys = keys_of(column)
    return {
        header: as_text(value).strip()
        for header, value in row.extra.items()
        if header_key(header) in keys and not is_unknown(value)
    }
