"""New references for some cases, in a test set and in its regression set alike."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import ConflictError
from cxreval.domain.references import Reference
from cxreval.domain.regression import guarded_name
from cxreval.improve import corrections
from cxreval.store import datasets, regression_sets
from cxreval.store.sql import take_turns
from cxreval.workspace.datasets import Datasets
from cxreval.workspace.home import Home
from cxreval.workspace.texts import configured_scorer


def correct(
    home: Home, seen: DatasetVersion, references: Mapping[str, Reference | None]
) -> DatasetVersion:
    """Give each case its reference, or with None approve the one that it has.

    `seen` is the version that the reviewer looked at. Other cases may have changed since.
    """
    scorer, changed = configured_scorer(home, None), []
    with home.database.write() as connection:
        take_turns(connection, "datasets")
        newest = datasets.find_version(connection, seen.name)
        for case_id, reference in references.items():
            case = datasets.get_case(connection, newest.id, case_id)
            before = datasets.get_case(connection, seen.id, case_id)
            if (case.reference, case.pictures) != (before.reference, before.pictures):
                raise ConflictError(
                    f"Case {case_id} has been changed since {seen.label}, so nothing was saved. "
                    f"Look at it in {newest.label} first."
                )
            if reference is None:
                changed.append(corrections.approved(case))
            else:
                scorer.findings(reference)  # Refuses what could never be scored.
                changed.append(corrections.corrected(case, reference, home.key))
        verb = "approved" if all(one is None for one in references.values()) else "corrected"
        note = f"Gold {verb} in review by {home.actor}: {len(changed):,} case(s)."
        return revise(home, newest, changed, note)


def revise(
    home: Home, version: DatasetVersion, changed: Sequence[Case], note: str
) -> DatasetVersion:
    """As `Datasets.revise`, but a test set and its regression set never disagree about a case."""
    with home.database.write() as connection:
        revised = Datasets(home).revise(version.label, changed, note=note)
        if (twin := regression_sets.newest(connection, version)) is None:
            return revised
        if twin.name == version.name:
            twin = datasets.find_version(connection, guarded_name(twin.name))
        by_id = {case.id: case for case in changed}
        copies = [
            _with_reference_of(copy, by_id[copy.id])
            for copy in datasets.get_cases(connection, twin.id, by_id).values()
            if copy.patient == by_id[copy.id].patient
        ]
        if copies:
            Datasets(home).revise(twin.label, copies, note=note)
    return revised


def _with_reference_of(copy: Case, case: Case) -> Case:
    return structs.replace(
        copy, report=case.report, gold=case.gold, labels=case.labels, gold_status=case.gold_status
    )
