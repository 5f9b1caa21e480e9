"""Draft gold that waits for a reviewer's approval."""

from collections.abc import Mapping

from msgspec import Struct

from cxreval.domain.cases import Case, DatasetVersion, GoldStatus
from cxreval.domain.errors import ConflictError, UsageError
from cxreval.domain.references import Reference
from cxreval.store import datasets, reviews
from cxreval.store.sql import take_turns
from cxreval.workspace import revising
from cxreval.workspace.home import Home


class DraftPage(Struct, frozen=True):
    dataset: DatasetVersion
    cases: tuple[Case, ...]
    count: int
    offset: int


class Drafts:
    def __init__(self, home: Home) -> None:
        self._home = home

    def counts(self) -> dict[str, int]:
        """The test sets that have draft gold, each with how much."""
        with self._home.database.read() as connection:
            newest = {version.name: version for version in datasets.list_versions(connection)}
            counts = {
                name: datasets.gold_status_counts(connection, version.id)[GoldStatus.DRAFT]
                for name, version in newest.items()
            }
        return {name: count for name, count in counts.items() if count}

    def page(self, dataset: str, offset: int = 0, limit: int | None = None) -> DraftPage:
        with self._home.database.read() as connection:
            version = datasets.find_version(connection, dataset)
            ids = reviews.draft_ids(connection, version.id)
            cases = datasets.get_cases(connection, version.id, wanted := ids[offset:][:limit])
        return DraftPage(version, tuple(cases[case] for case in wanted), len(ids), offset)

    def approve(self, dataset: str, cases: Mapping[str, Reference | None]) -> DatasetVersion:
        """Approve each draft with its corrected reference, or with None as it stands.

        `dataset` names the version that the reviewer saw, such as `chest@2`.
        """
        if not cases:
            raise UsageError("Choose the cases to approve.")
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            seen = datasets.find_version(connection, dataset)
            newest = datasets.find_version(connection, seen.name)
            for case in datasets.get_cases(connection, newest.id, cases).values():
                _check_draft(case, newest)
            return revising.correct(self._home, seen, cases)


def _check_draft(case: Case, version: DatasetVersion) -> None:
    if case.gold_status is GoldStatus.APPROVED:
        raise ConflictError(
            f"Case {case.id} is approved already in {version.label}, so nothing was saved."
        )
    if case.gold_status is not GoldStatus.DRAFT:
        raise UsageError(f"Case {case.id} has no draft gold. See `cxreval review drafts`.")
