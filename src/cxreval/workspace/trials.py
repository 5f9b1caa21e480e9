"""What the experiments on a model share: test sets made from others, and runs set aside."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.runs import Run, RunStatus
from cxreval.models.prompts import Prompt
from cxreval.store import datasets

if TYPE_CHECKING:
    from cxreval.workspace import Workspace


def references_of(workspace: Workspace, run: str) -> DatasetVersion:
    """The version of its test set that the run is scored against."""
    scoring = workspace.runs.scoring(run)
    with workspace.home.database.read() as connection:
        return datasets.version_by_id(connection, scoring.dataset_id)


def prompt_of(workspace: Workspace, run: Run) -> Prompt:
    return workspace.prompts.get(f"{run.prompt}@{run.prompt_version}")


def derive(
    workspace: Workspace,
    name: str,
    cases: Sequence[Case],
    *,
    parent: DatasetVersion,
    note: str,
    kind: str,
) -> DatasetVersion:
    """As `Datasets.save`, but it never becomes the newest version of another kind of test set."""
    with workspace.home.database.write() as connection:
        earlier = datasets.list_versions(connection, name)
        if earlier and earlier[0].origin.kind != kind:
            raise UsageError(f"The name {name!r} is taken by a test set of another kind.")
        return workspace.datasets.save(name, cases, parent=parent, note=note, kind=kind)


def finished(status: RunStatus) -> Run:
    """A run that was stopped has answers to the first cases only, which are no sample."""
    if status.scored < status.items:
        raise InputError(
            f"Run {status.run.name} stopped early. {status.run.message} "
            "The same command goes on from there."
        )
    return status.run
