"""Finding what a workspace holds of some patients, and what it must keep for the others."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa
from msgspec import Struct

from cxreval.compliance import identifier_hashes
from cxreval.domain.cases import Case
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.keys import WorkspaceKey
from cxreval.improve.variants import is_derived
from cxreval.store import datasets
from cxreval.store.erasure import Traces


class Holdings(Struct, frozen=True):
    patients: tuple[str, ...]
    """Their pseudonyms."""
    cases: int
    datasets: tuple[str, ...]
    replies: int
    pictures: int
    related: tuple[str, ...]
    """Other pseudonyms with one of the same films or numbers: perhaps the same person."""


class Survey:
    """Over one database or several. `ids` has the id that was given for each pseudonym."""

    def __init__(self, ids: Mapping[str, str], key: WorkspaceKey) -> None:
        self.patients = tuple(ids)
        self.cases: list[Case] = []
        self.kept_pictures: set[str] = set()
        self._numbers = {
            digest: given
            for given in ids.values()
            for digest in identifier_hashes(key, [Identifier(IdentifierKind.NUMBER, given)])
        }
        self._carriers: dict[str, set[str]] = defaultdict(set)
        self._twins: set[str] = set()
        self._labels: set[str] = set()
        self._replies = 0

    def add(self, connection: sa.Connection) -> None:
        traces = Traces(connection, self.patients)
        self.cases += traces.cases
        self._labels |= {datasets.version_by_id(connection, n).label for n in traces.dataset_ids}
        self._replies = max(self._replies, len(traces.sealed_replies()))
        films = {name for case in traces.cases for name in _own_films(case)}
        for case in traces.other_cases():
            self.kept_pictures.update(picture.name for picture in case.pictures)
            if not films.isdisjoint(_own_films(case)):
                self._twins.add(case.patient)
            for digest in self._numbers.keys() & case.identifier_hashes:
                self._carriers[self._numbers[digest]].add(case.patient)

    @property
    def pictures(self) -> set[str]:
        """Those that no other case shows."""
        return {one.name for case in self.cases for one in case.pictures} - self.kept_pictures

    def carriers_of(self, number: str) -> list[str]:
        """One source's patient id may be another's inpatient number."""
        return sorted(self._carriers[number])

    @property
    def holdings(self) -> Holdings:
        return Holdings(
            patients=self.patients,
            cases=len({(case.patient, case.id) for case in self.cases}),
            datasets=tuple(sorted(self._labels)),
            replies=self._replies,
            pictures=len(self.pictures),
            related=tuple(sorted(self._twins.union(*self._carriers.values()))),
        )


def _own_films(case: Case) -> list[str]:
    """A control shows a blank, or someone else's film."""
    return [] if is_derived(case) else [picture.name for picture in case.pictures]
