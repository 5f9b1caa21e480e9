"""A study as its source gives it: still identified, and never stored."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.sources.base import SourceFile
from cxreval.domain.cases import GoldStatus
from cxreval.domain.identifiers import Identifier
from cxreval.domain.references import Reference, Sex
from cxreval.files.rows import Column, Row, parse_rows
from cxreval.imaging.header import Header


class Signature(IntEnum):
    """How far a report has come. Of two reports on one study, the later stage counts."""

    UNSIGNED = 0
    SIGNED = 1
    AMENDED = 2
    ADDENDUM = 3


@dataclass(frozen=True, slots=True, repr=False)
class Film:
    file: SourceFile
    view: str | None = None
    header: Header | None = None

    @property
    def is_frontal(self) -> bool:
        """A film of unknown view is taken for one."""
        return self.view not in ("LATERAL", "OBLIQUE")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Study:
    file: str
    place: str = ""
    """Where in the file, as `, line 3`."""
    id: str
    reference: Reference
    source_report: str | None = None
    gold_status: GoldStatus = GoldStatus.GIVEN
    patient: str = ""
    films: tuple[Film, ...] = ()
    view: str | None = None
    age: float | None = None
    sex: Sex | None = None
    indication: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    identifiers: tuple[Identifier, ...] = ()
    public: bool = False
    """Its publisher has already replaced the patient's numbers, so its id can stay."""
    has_own_id: bool = False
    """The user chose its id and patient, so its films do not overrule them."""
    study_uid: str = ""
    numbers: dict[str, str] = field(default_factory=dict)
    """Each column that may hold the accession number, best first."""
    signature: Signature = Signature.SIGNED
    signed_at: str = ""

    @property
    def where(self) -> str:
        return self.file + self.place

    def exclude(self, ledger: Ledger, reason: Reason, advice: str = "") -> None:
        ledger.exclude(reason, f"{self.where}: {reason}. {advice}".strip(), self.file)


def report_text(findings: str, impression: str) -> str:
    """One report from its two sections, under headings in their language."""
    chinese = re.search(r"[\u4e00-\u9fff]", findings + impression)
    headings = ("检查所见：", "诊断意见：") if chinese else ("FINDINGS: ", "IMPRESSION: ")
    sections = zip(headings, (findings, impression), strict=True)
    return "\n".join(heading + text for heading, text in sections if text)


def place_of(row: Row, file: SourceFile) -> str:
    return row.where.removeprefix(file.name)


def rows_of(file: SourceFile, columns: Sequence[Column], ledger: Ledger) -> Iterator[Row]:
    """The rows that can be read. The others go in the ledger."""
    return parse_rows(
        file.read(),
        file.name,
        columns,
        on_error=lambda error: ledger.exclude(Reason.UNREADABLE_ROW, str(error), file.name),
    )
