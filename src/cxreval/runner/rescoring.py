"""Scoring a run's stored replies again, by other rules or against corrected references."""

import sqlalchemy as sa

from cxreval.domain.cases import DatasetVersion
from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress
from cxreval.domain.runs import Run, Scoring
from cxreval.runner.scoring import Rules, ScoringStage, open_scoring
from cxreval.runner.stores import Stores
from cxreval.store import datasets, items, runs, scorings


def rescore(
    stores: Stores, run: Run, rules: Rules, dataset: str | None, progress: Progress, *, adopt: bool
) -> Scoring:
    database = stores.database
    with database.read() as connection:
        if not runs.outcomes(connection, run)[0]:
            raise UsageError(f"Run {run.name} has no replies to score yet. Run it again.")
        own = datasets.version_by_id(connection, run.dataset_id)
        references = datasets.find_version(connection, dataset or own.name)
        _check_references(connection, run, references)
    with database.write() as connection:
        scoring = open_scoring(connection, run, references.id, rules)
    ScoringStage(stores, run, scoring, rules).run(progress)
    with database.write() as connection:
        if adopt and scoring.id != run.scoring_id:
            runs.show_scoring(connection, run, scoring.id)
            stores.audit(
                "run.rescore", run=run.name, dataset=references.label, rules=scoring.version
            )
        return scorings.get(connection, scoring.id)


def _check_references(connection: sa.Connection, run: Run, references: DatasetVersion) -> None:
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
