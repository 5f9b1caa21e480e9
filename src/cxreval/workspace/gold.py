"""Structured references: drafting them, having them corrected, and approving them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from cxreval.domain.cases import Case, DatasetVersion, GoldStatus
from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.extraction import Extractor
from cxreval.store import datasets as stored
from cxreval.store.sql import take_turns
from cxreval.workspace import revising
from cxreval.workspace.datasets import Datasets
from cxreval.workspace.home import Home
from cxreval.workspace.texts import configured_scorer

if TYPE_CHECKING:
    from cxreval.datasets.gold.agreement import Agreement

Location = str | os.PathLike[str]


class GoldChange(Struct, frozen=True):
    version: DatasetVersion
    changed: int
    """Cases. With none, `version` is the one that was asked for."""
    statuses: dict[GoldStatus, int]
    """Of all the version's cases."""
    unread: tuple[str, ...]
    """Changed cases with a finding that the extractor cannot interpret."""


class GoldStandards:
    """Every change makes a new version of the test set."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._datasets = Datasets(home)

    def draft(self, label: str, *, progress: Progress = no_progress) -> GoldChange:
        """Draft gold for each case that has only a free-text report. The report is kept."""
        from cxreval.datasets.gold.drafting import Drafter

        version, drafter = self._datasets.get(label), Drafter(configured_scorer(self._home, None))
        drafted = []
        for done, case in enumerate(self._datasets.cases(version.label), 1):
            if isinstance(case.reference, str):
                gold = drafter.draft(case.reference, case.context)
                drafted.append(structs.replace(case, gold=gold, gold_status=GoldStatus.DRAFT))
            progress("Drafting", done, version.size)
        return self._saved(version, drafted, "Gold drafted")

    def export(self, label: str, path: Location, *, only_drafts: bool = False) -> int:
        """Write a workbook for a radiologist to correct, and count its cases."""
        from cxreval.datasets.gold.workbook import write_workbook

        target, version = Path(path), self._datasets.get(label)
        if target.suffix.lower() != ".xlsx":
            raise UsageError(f"{target}: the name must end in .xlsx.")
        if target.exists():
            raise UsageError(f"{target} exists, and may hold someone's corrections. Name another.")
        cases = [
            case
            for case in self._datasets.cases(version.label)
            if case.gold and (case.gold_status is GoldStatus.DRAFT or not only_drafts)
        ]
        if not cases:
            what = "draft gold" if only_drafts else "gold objects"
            raise UsageError(f"{version.label} has no {what}. See `cxreval gold draft`.")
        write_workbook(cases, target, self._home.images.location)
        self._home.audit("gold.export", dataset=version.label, cases=len(cases))
        return len(cases)

    def import_(self, label: str, path: Location) -> GoldChange:
        """Take a workbook's corrections and approvals: all of them, or none."""
        from cxreval.datasets.gold.corrections import corrected
        from cxreval.datasets.gold.workbook import read_workbook

        reviewed = read_workbook(Path(path))
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            version = stored.find_version(connection, label)
            cases = stored.get_cases(connection, version.id, reviewed)
            changed = corrected(cases, reviewed, self._home.key)
            return self._saved(version, changed, "Gold reviewed in a workbook")

    def approve(self, label: str, case_ids: Iterable[str] | None = None) -> GoldChange:
        """Approve the references of these cases as they stand; by default, of every draft."""
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            version = stored.find_version(connection, label)
            if case_ids is None:
                every = stored.iter_cases(connection, version.id)
                cases = [case for case in every if case.gold_status is GoldStatus.DRAFT]
            else:
                cases = [
                    stored.get_case(connection, version.id, i) for i in dict.fromkeys(case_ids)
                ]
            changed = [
                structs.replace(case, gold_status=GoldStatus.APPROVED)
                for case in cases
                if case.gold_status is not GoldStatus.APPROVED
            ]
            return self._saved(version, changed, "Gold approved")

    def agreement(self, first: Location, second: Location) -> Agreement:
        """Kappa by finding between two readers' workbooks, and where they differ."""
        from cxreval.datasets.gold.agreement import agreement
        from cxreval.datasets.gold.workbook import read_workbook

        return agreement(read_workbook(Path(first)), read_workbook(Path(second)), self._reader.read)

    @property
    def _reader(self) -> Extractor:
        return configured_scorer(self._home, None).extractor

    def _saved(self, version: DatasetVersion, changed: Sequence[Case], what: str) -> GoldChange:
        if changed:
            note = f"{what} by {self._home.actor}: {len(changed):,} case(s)."
            version = revising.revise(self._home, version, changed, note)
        read = self._reader.read
        unread = tuple(
            case.id
            for case in changed
            if case.gold and not all(read(finding.line).facts for finding in case.gold.findings)
        )
        with self._home.database.write() as connection:
            statuses = stored.gold_status_counts(connection, version.id)
        return GoldChange(version, len(changed), statuses, unread)
