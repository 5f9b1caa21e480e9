"""Gold to Excel and back. A case has a row of its own, and then a row a finding."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from cxreval.domain.cases import Case, GoldStatus
from cxreval.domain.errors import InputError
from cxreval.domain.facts import Priority
from cxreval.domain.references import Gold, GoldFinding
from cxreval.domain.versions import content_hash
from cxreval.files.rows import Column, Row, read_rows
from cxreval.files.tables import Field, TableFormat, write_table
from cxreval.files.values import parse_finding, parse_yes

_YES_OR_NO = ("yes", "no")
_FIELDS = {
    "case (病例)": Field(24),
    "report (原报告)": Field(60),
    "anatomy (部位)": Field(18),
    "appearance (征象)": Field(26),
    "characteristics (特征)": Field(24),
    "impression (诊断)": Field(22),
    "priority (优先级)": Field(12, tuple(reversed(Priority))),
    "bbox (位置框)": Field(14),
    "overall_impression (总体印象)": Field(40),
    "critical_findings_present (危急值)": Field(12, _YES_OR_NO),
    "approved (已审核)": Field(12, _YES_OR_NO),
    "picture (图像)": Field(20),
    "stamp (勿改)": Field(12),
}
_HEADERS = {header.split()[0]: header for header in _FIELDS}
_OF_A_FINDING = ("anatomy", "appearance", "characteristics", "impression", "priority", "bbox")
_OF_A_CASE = ("overall_impression", "critical_findings_present", "approved", "stamp")
_COLUMNS = [Column(name, required=True) for name in ("case", *_OF_A_FINDING, *_OF_A_CASE)]
_MOST_PROBLEMS = 20


class Reviewed(Struct, frozen=True):
    """One case, as a reader left it."""

    where: str
    gold: Gold
    approved: bool
    stamp: str
    """Of the case as it was sent out."""


def stamp_of(gold: Gold, approved: bool) -> str:
    """Ignores what a trip through Excel changes. The letter stops Excel from seeing a number."""
    cells = [*map(_finding_cells, gold.findings), gold.overall_impression]
    words = re.sub(r"(?:\s|\\[nrt]|[;；])+", "", unicodedata.normalize("NFC", repr(cells)))
    return "s" + content_hash((words, gold.critical_findings_present, approved))[:10]


def write_workbook(cases: Iterable[Case], path: Path, picture_path: Callable[[str], str]) -> None:
    def rows() -> Iterator[dict[str, object]]:
        for case in cases:
            assert case.gold is not None
            picture = picture_path(case.pictures[0].name) if case.pictures else None
            own = _case_cells(case.gold, case.gold_status is GoldStatus.APPROVED)
            first = own | {"report": case.report, "picture": picture}
            for cells in (first, *map(_finding_cells, case.gold.findings)):
                yield {_HEADERS[name]: cell for name, cell in (cells | {"case": case.id}).items()}

    write_table(rows(), _FIELDS, path, TableFormat.XLSX)


def _case_cells(gold: Gold, approved: bool) -> dict[str, str | None]:
    return {
        "overall_impression": gold.overall_impression,
        "critical_findings_present": "yes" if gold.critical_findings_present else "no",
        "approved": "yes" if approved else "no",
        "stamp": stamp_of(gold, approved),
    }


def _finding_cells(finding: GoldFinding) -> dict[str, str | None]:
    return {
        "anatomy": finding.anatomy,
        "appearance": finding.appearance,
        "characteristics": "; ".join(finding.characteristics),
        "impression": finding.impression,
        "priority": finding.priority.value if finding.priority else None,
        "bbox": ", ".join(map(str, finding.bbox or ())),
    }


def read_workbook(path: Path) -> dict[str, Reviewed]:
    """By case. The rows may have been sorted. Any bad row refuses the whole workbook."""
    problems: list[InputError] = []
    rows = defaultdict(list)
    for row in read_rows(path, _COLUMNS, on_error=problems.append):
        if case_id := row.text("case"):
            rows[case_id].append(row)
        else:
            problems.append(row.error("the case is empty. Copy it from the case's other rows."))
    reviewed = {}
    for case_id, group in rows.items():
        try:
            reviewed[case_id] = _reviewed(group)
        except InputError as error:
            problems.append(error)
    refuse_if_any([str(problem) for problem in problems])
    return reviewed


def refuse_if_any(problems: Sequence[str]) -> None:
    if problems:
        summary = f"Nothing was changed. The workbook has {len(problems):,} problem(s):"
        raise InputError("\n  ".join([summary, *problems[:_MOST_PROBLEMS]]))


def _reviewed(rows: Sequence[Row]) -> Reviewed:
    own = {name: _said_once(rows, name) for name in _OF_A_CASE}
    if not own["stamp"].text("stamp"):
        raise rows[0].error("the case's own row, with its stamp, is gone. Put it back.")
    findings = tuple(_finding(row) for row in rows if any(map(row.text, _OF_A_FINDING)))
    gold = Gold(
        findings,
        own["overall_impression"].text("overall_impression"),
        own["critical_findings_present"].parse("critical_findings_present", parse_yes),
    )
    approved = own["approved"].parse("approved", parse_yes)
    return Reviewed(own["stamp"].where, gold, approved, own["stamp"].text("stamp").lower())


def _said_once(rows: Sequence[Row], name: str) -> Row:
    """People fill a value down a case's rows, which is fine while it is the same in each."""
    filled = [row for row in rows if row.text(name)] or rows[:1]
    for row in filled:
        if row.text(name).casefold() != filled[0].text(name).casefold():
            raise row.error(f"{name}: differs from the same case's {row.unit} {filled[0].number}.")
    return filled[0]


def _finding(row: Row) -> GoldFinding:
    traits = re.split(r"[;；\n]", row.text("characteristics"))
    try:
        return parse_finding(row.values | {"characteristics": traits})
    except InputError as error:
        raise row.error(str(error)) from None
