"""Harder test sets: cases promoted for `gate --against` to guard, and more of a weak slice."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from cxreval.domain.cases import Case, DatasetVersion, GoldStatus
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.regression import KIND, regression_name
from cxreval.domain.reviews import Reason
from cxreval.improve.queue import Status
from cxreval.store import datasets, regression_sets
from cxreval.store.sql import take_turns
from cxreval.workspace import trials

if TYPE_CHECKING:
    from cxreval.improve.drawing import Draw
    from cxreval.workspace import Workspace

_WEAK = {Reason.CRITICAL_MISS, Reason.LOW_SCORE}


class Promotion(Struct, frozen=True):
    dataset: DatasetVersion
    added: tuple[str, ...]


class RegressionSets:
    """The regression set of `chest` is the test set `chest-regression`. Either name will do."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def promote(
        self, run: str, cases: Collection[str] = (), *, reviewed: bool = False, weak: bool = False
    ) -> Promotion:
        """Add these cases, the run's reviewed ones, or those with a low score or critical miss."""
        review, chosen = self._workspace.review, list(cases)
        if reviewed:
            chosen += (one.case for one in reversed(review.history(run)))
        if weak:
            rows = review.queue(run, status=Status.ALL).rows
            chosen += (row.case for row in rows if _WEAK.intersection(row.reasons))
        if not chosen:
            kinds = [kind for kind, asked in (("reviewed", reviewed), ("weak", weak)) if asked]
            raise UsageError(
                f"Run {run} has no {' or '.join(kinds)} case."
                if kinds
                else "Name the cases to promote, or choose the reviewed or the weak ones."
            )
        name = trials.references_of(self._workspace, run).name
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            source = datasets.find_version(connection, name)
            held = {case.id: case for case in self.cases(name)}
            added = tuple(case for case in dict.fromkeys(chosen) if case not in held)
            # Those that are held already take on any correction made since.
            held |= datasets.get_cases(connection, source.id, list(held))
            held |= {case: datasets.get_case(connection, source.id, case) for case in added}
            note = f"{len(added):,} case(s) promoted from {source.label} by {self._home.actor}."
            return Promotion(self._save(source, list(held.values()), note), added)

    def remove(self, dataset: str, cases: Collection[str]) -> DatasetVersion:
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            if (version := self.get(dataset)) is None:
                raise NotFoundError(f"No case of {dataset} has been promoted.")
            held = {case.id: case for case in datasets.iter_cases(connection, version.id)}
            if unknown := set(cases) - held.keys():
                raise NotFoundError(f"{version.label} has no case {min(unknown)!r}.")
            kept = [case for case in held.values() if case.id not in cases]
            if not kept:
                raise UsageError(
                    f"{version.name} cannot be left empty. Promote another case first."
                )
            note = f"{len(held) - len(kept):,} case(s) removed by {self._home.actor}."
            return self._save(version, kept, note)

    def get(self, dataset: str) -> DatasetVersion | None:
        """None until a case has been promoted."""
        with self._home.database.read() as connection:
            # A misspelt name is an error, and no empty set.
            return regression_sets.newest(connection, datasets.find_version(connection, dataset))

    def sets(self) -> list[DatasetVersion]:
        """The newest version of each."""
        names = {one.name for one in self._workspace.datasets.list() if one.origin.kind == KIND}
        return [self._workspace.datasets.get(name) for name in sorted(names)]

    def holds(self, dataset: str, case: str) -> bool:
        with self._home.database.read() as connection:
            version = datasets.find_version(connection, dataset)
            return case in regression_sets.case_ids(connection, version)

    def cases(self, dataset: str) -> list[Case]:
        version = self.get(dataset)
        return list(self._workspace.datasets.cases(version.label)) if version else []

    def draw(
        self,
        run: str,
        pool: str,
        *,
        slices: Sequence[str] = (),
        count: int = 100,
        name: str | None = None,
        seed: int = 0,
    ) -> Draw:
        """Up to `count` cases of the pool that lie in every slice, by default the run's weakest.

        Patients of the run's own test set are passed over, so that the evidence is new.
        """
        from cxreval.improve import drawing

        workspace = self._workspace
        wanted = tuple(map(drawing.Subgroup.parse, slices))
        wanted = wanted or (drawing.weakest(workspace.analysis.weaknesses(run)),)
        own, source = trials.references_of(workspace, run), workspace.datasets.get(pool)
        scorer = workspace.runs.scorer_of(workspace.runs.scoring(run))
        with self._home.database.using_cases():
            known = {case.patient for case in workspace.datasets.cases(own.label)}
            fitting = (
                case
                for case in drawing.shuffled(workspace.datasets.cases(source.label), seed)
                if case.patient not in known and all(one.holds(case, scorer) for one in wanted)
            )
            if not (drawn := list(islice(fitting, count))):
                raise NotFoundError(
                    f"{source.label} has no case with {' and '.join(map(str, wanted))} whose "
                    f"patient is not in {own.label}. See `cxreval dataset show {source.name}`."
                )
            note = f"Drawn from {source.label} to add to {own.label}, with seed {seed}."
            name = name or f"{own.name}-more"
            drawn = self._as_reviewed(name, drawn)
            version = trials.derive(workspace, name, drawn, parent=source, note=note, kind="drawn")
        return drawing.Draw(version, wanted)

    def _as_reviewed(self, name: str, cases: list[Case]) -> list[Case]:
        """Drawing again must not undo the work on the gold of an earlier draw."""
        with self._home.database.read() as connection:
            earlier = datasets.list_versions(connection, name)
            held = datasets.iter_cases(connection, earlier[-1].id) if earlier else ()
            done = {(c.id, c.patient): c for c in held if c.gold_status is not GoldStatus.GIVEN}
        return [done.get((case.id, case.patient), case) for case in cases]

    def _save(self, parent: DatasetVersion, cases: list[Case], note: str) -> DatasetVersion:
        name = regression_name(parent.name)
        return trials.derive(self._workspace, name, cases, parent=parent, note=note, kind=KIND)
