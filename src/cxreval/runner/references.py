"""Whether a run's replies can be scored against another version of the test set."""

import sqlalchemy as sa

from cxreval.domain.cases import DatasetVersion
from cxreval.domain.errors import UsageError
from cxreval.domain.runs import Run
from cxreval.store import items


def check_references(connection: sa.Connection, run: Run, references: DatasetVersion) -> None:
    """Labels may have been corrected, and cases added or removed. The studies must be the same."""
    if references.id == run.dataset_id:
        return
    if not items.shares_cases(connection, run, references.id):
        raise UsageError(f"{references.label} has none of the cases of run {run.name}.")
    for seen, revised in items.revised_cases(connection, run, references.id):
        if seen.pictures != revised.pictures:
            raise UsageError(
                f"Case {seen.id} has other images in {references.label} than run {run.name} was "
                f"shown. Run the model on {references.label}, or rescore with "
                f"--dataset {run.dataset}."
            )
