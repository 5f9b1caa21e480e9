"""Test sets: importing them, reading them, and deriving new ones."""

import builtins
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cxreval.domain.cases import Case, DatasetVersion, Origin
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.store import datasets as stored
from cxreval.store.sql import take_turns
from cxreval.workspace.home import Home

if TYPE_CHECKING:
    from cxreval.datasets.composition import Composition
    from cxreval.datasets.importing import ImportResult

Location = str | os.PathLike[str]


class Datasets:
    """A label is a test set's name, for its newest version, or `name@2` for its second."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def import_(
        self,
        source: Location,
        name: str,
        *,
        images: Location | None = None,
        masking: bool = True,
        columns: Mapping[str, str] | None = None,
        tags: Sequence[str] = (),
        pseudonyms: Location | None = None,
        exclusions: Location | None = None,
        contact_sheet: Location | None = None,
        progress: Progress = no_progress,
    ) -> ImportResult:
        """De-identify a source and freeze it as the next version of `name`.

        `columns` and `tags` are for RIS sheets. `pseudonyms` and `exclusions` name tables to
        write, which identify patients. Run again after an interruption, it resumes.
        """
        from cxreval.datasets.exclusions import Ledger
        from cxreval.datasets.importing import ImportResult, admit, origin_of
        from cxreval.datasets.layouts import Request
        from cxreval.datasets.pictures import Darkroom
        from cxreval.datasets.records import Records
        from cxreval.datasets.sources.listing import normal
        from cxreval.imaging.settings import RenderSettings

        home = self._home
        stored.check_name(name)
        request = Request(normal(source), normal(images) if images else None, columns or {}, tags)
        wanted = (Path(path) if path else None for path in (pseudonyms, exclusions, contact_sheet))
        records = Records(*wanted)
        records.check(home.private, request)
        settings = home.config.section("render", RenderSettings)
        darkroom = Darkroom(home.images, home.receipts, home.key, settings, masking)
        ledger = Ledger()
        with home.database.using_cases():
            try:
                layout, admitted = admit(request, darkroom, ledger, progress)
            finally:
                if records.exclusions:
                    ledger.write(records.exclusions)
            records.write_admitted(admitted, home.images)
            cases = [one.case for one in admitted]
            origin = origin_of(layout, cases, darkroom, ledger)
            version, is_new = self._freeze(name, cases, origin, pseudonyms is not None)
        return ImportResult(
            version,
            is_new,
            origin,
            ledger.printable(),
            ledger.columns,
            masked_pictures=sum(bool(boxes) for one in admitted for boxes in one.masked),
            replaced_ids=sum(one.case.id != one.original_id for one in admitted),
        )

    def _freeze(
        self, name: str, cases: Sequence[Case], origin: Origin, pseudonym_table: bool
    ) -> tuple[DatasetVersion, bool]:
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            earlier = stored.list_versions(connection, name)
            version = stored.save_version(connection, name, cases, origin=origin)
            self._home.audit(
                "dataset.import",
                dataset=version.label,
                cases=version.size,
                masked=origin.masked,
                pseudonym_table=pseudonym_table,
            )
        return version, version not in earlier

    def list(self) -> builtins.list[DatasetVersion]:
        """Every version, by name and oldest first."""
        with self._home.database.read() as connection:
            return stored.list_versions(connection)

    def get(self, label: str) -> DatasetVersion:
        with self._home.database.read() as connection:
            return stored.find_version(connection, label)

    def cases(self, label: str, *, limit: int | None = None) -> Iterator[Case]:
        return self._cases(self.get(label), limit)

    def _cases(self, version: DatasetVersion, limit: int | None = None) -> Iterator[Case]:
        with self._home.database.read() as connection:
            yield from stored.iter_cases(connection, version.id, limit=limit)

    def case(self, label: str, case_id: str) -> Case:
        with self._home.database.read() as connection:
            return stored.get_case(connection, self.get(label).id, case_id)

    def export(self, label: str) -> Iterator[dict[str, object]]:
        """The lines of a cases file, with image paths relative to the workspace."""
        from cxreval.datasets.exporting import case_row

        home, version = self._home, self.get(label)
        home.audit("dataset.export", dataset=version.label)

        def path_of(picture: str) -> str:
            place = home.images.location(picture)
            inside = Path(place).is_relative_to(home.root)
            return Path(place).relative_to(home.root).as_posix() if inside else place

        return (case_row(case, path_of) for case in self._cases(version))

    def show(self, label: str) -> Composition:
        from cxreval.datasets.composition import compose
        from cxreval.workspace.texts import configured_scorer

        version = self.get(label)
        return compose(version, self._cases(version), configured_scorer(self._home, None))

    def split(
        self, label: str, shares: Mapping[str, float], *, seed: int = 0
    ) -> builtins.list[DatasetVersion]:
        """A test set `name-part` for each part, with no patient in two of them."""
        from cxreval.datasets.splits import split

        parent = self.get(label)
        parts = split([*self._cases(parent)], shares, seed)
        note = f"Split from {parent.label} by patient, with seed {seed}."
        with self._home.database.write():
            return [
                self.save(f"{parent.name}-{part}", cases, parent=parent, note=note, kind="split")
                for part, cases in parts.items()
            ]

    def save(
        self,
        name: str,
        cases: Iterable[Case],
        *,
        parent: DatasetVersion | None = None,
        note: str = "",
        kind: str = "derived",
    ) -> DatasetVersion:
        """Freeze cases that are already de-identified as the next version of `name`."""
        source = parent.origin if parent else Origin()
        origin = Origin(kind, source.render, source.masked)
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            version = stored.save_version(
                connection,
                name,
                cases,
                origin=origin,
                note=note,
                parent_id=parent.id if parent else None,
            )
            self._home.audit(f"dataset.{kind}", dataset=version.label, cases=version.size)
        return version

    def revise(self, label: str, changed: Iterable[Case], *, note: str) -> DatasetVersion:
        """The next version, in which each changed case takes the place of the one with its id.

        Only the newest version can be revised.
        """
        replacements = {case.id: case for case in changed}
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            parent = stored.find_version(connection, label)
            newest = stored.find_version(connection, parent.name)
            if parent != newest:
                raise UsageError(
                    f"{parent.label} has been followed by {newest.label}, whose changes would be "
                    f"lost. Do this on {parent.name}."
                )
            cases = [replacements.pop(c.id, c) for c in stored.iter_cases(connection, parent.id)]
            if replacements:
                raise NotFoundError(f"Test set {parent.label} has no case {min(replacements)!r}.")
            return self.save(parent.name, cases, parent=parent, note=note, kind="revised")
