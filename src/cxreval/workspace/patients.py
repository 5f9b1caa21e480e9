"""Erasing patients: from every test set, run, review, picture store and cache."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from cxreval.datasets.pictures import unneeded_receipts
from cxreval.domain.audit import AuditFilter
from cxreval.domain.cases import Case, patient_pseudonym, replacement_id
from cxreval.domain.errors import DatabaseError, InputError, NotFoundError, UsageError
from cxreval.runner import turns
from cxreval.scoring.reports import texts_of
from cxreval.store import audit, compacting, datasets, readings, runs
from cxreval.store.database import CASES_LOCK, SQLITE_FILE, Database
from cxreval.store.erasure import Traces
from cxreval.store.sealing import Sealer
from cxreval.store.sql import take_turns
from cxreval.workspace.audit import Audit
from cxreval.workspace.holdings import Holdings, Survey
from cxreval.workspace.home import Home

MOST_AT_ONCE = 200

_ACTION = "dataset.purge"


class Patients:
    """A patient is named by the id that the source gave them, or by their pseudonym."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def of_case(self, dataset: str, case: str) -> list[str]:
        """The case's patient in each version of the test set. Its original id will do."""
        ids = (case, replacement_id(self._home.key, case))
        with self._home.database.read() as connection:
            name = datasets.find_version(connection, dataset).name
            found = {
                one.patient
                for version in datasets.list_versions(connection, name)
                for one in datasets.get_cases(connection, version.id, ids).values()
            }
        if not found:
            raise NotFoundError(f"No version of test set {name} has that case.")
        return sorted(found)

    def holdings(self, *patients: str) -> Holdings:
        """What `purge` would erase. Nothing is changed."""
        with self._databases() as databases:
            return self._survey(databases, patients).holdings

    def purge(self, *patients: str) -> Holdings:
        """Erase them for good. Files go first, so a purge that fails can still find them again."""
        with self._databases() as databases, _alone(databases[0]):
            survey = self._survey(databases, patients)
            self._erase_files(survey)
            try:
                for database in reversed(databases):
                    self._erase_rows(database, survey)
            except DatabaseError as error:
                raise DatabaseError(
                    f"The patient's pictures are erased, but not their records. {error} "
                    "Only the same purge, run again, completes it."
                ) from error
            _compact(databases)
        return survey.holdings

    def finish_purge(self) -> bool:
        """Complete a purge that was cut short after deleting its rows. False if none was."""
        with self._databases() as databases:
            return _compact(databases)

    @contextmanager
    def _databases(self) -> Iterator[list[Database]]:
        """The one in use, then the SQLite file that a move to PostgreSQL left behind."""
        home = self._home
        if home.database.is_postgres and (home.private / SQLITE_FILE).exists():
            with closing(Database(home.private)) as left_behind:
                yield [home.database, left_behind]
        else:
            yield [home.database]

    def _survey(self, databases: Sequence[Database], given: Sequence[str]) -> Survey:
        if not 0 < len(given) <= MOST_AT_ONCE:
            raise UsageError(f"Name from 1 to {MOST_AT_ONCE} patients at a time.")
        key = self._home.key
        ids = {patient_pseudonym(key, one.strip()): one.strip() for one in given}
        survey = Survey(ids, key)
        for database in databases:
            with database.snapshot() as connection:
                survey.add(connection)
        for pseudonym in ids.keys() - {case.patient for case in survey.cases}:
            raise NotFoundError(self._unknown(ids[pseudonym], survey))
        return survey

    def _unknown(self, patient: str, survey: Survey) -> str:
        purges = AuditFilter(action=_ACTION, patient=patient)
        for event in Audit(self._home).page(purges, limit=1):
            return f"Patient {patient!r} was erased on {event.at:%Y-%m-%d}. Leave that id out."
        hint = (
            "Give the id as the source spelt it, or find them by a case with --dataset and --case."
        )
        if carriers := survey.carriers_of(patient):
            hint = f"That number is among the identifiers of: {', '.join(carriers)}."
        return f"No patient has the id {patient!r}, so nothing was erased. {hint}"

    def _erase_files(self, survey: Survey) -> None:
        """With theirs goes all that an unfinished import left, since nobody can say whose it is."""
        home, kept = self._home, survey.kept_pictures
        receipts = unneeded_receipts(home.receipts, kept)
        # A shared folder or bucket may hold another workspace's pictures, so it is not swept.
        for name in survey.pictures | {*filter(None, receipts.values())}:
            home.images.delete(name)
        for name in set(home.own_images.names()) - kept:
            home.own_images.delete(name)
        for store in {home.images, home.own_images}:
            store.drop_partials()
        for receipt in receipts:
            receipt.unlink()
        if home.scratch.exists():
            shutil.rmtree(home.scratch)

    def _erase_rows(self, database: Database, survey: Survey) -> None:
        home = self._home
        with database.write() as connection:
            take_turns(connection, "datasets")
            traces = Traces(connection, survey.patients)
            if not traces.cases:
                return
            texts = {text for case in traces.cases for text in _texts(case)}
            for sealed in traces.sealed_replies():
                with suppress(InputError):  # A damaged reply must not keep the patient here.
                    texts.add(Sealer(home.key).unseal(sealed))
            # First, so that these events' own aliases are forgotten with the rest.
            for patient in survey.patients:
                cases = len({case.id for case in traces.cases if case.patient == patient})
                detail = {"patient": patient, "cases": cases}
                audit.append(connection, home.key, home.actor, _ACTION, detail)
            traces.erase({readings.text_key(home.key, text) for text in texts}, survey.pictures)
            compacting.make_due(database)


def _texts(case: Case) -> list[str]:
    """All that a model may have been asked to read."""
    return [case.report or "", *texts_of(case.reference)]


@contextmanager
def _alone(database: Database) -> Iterator[None]:
    """A reply in flight, or an import half done, would bring the patient back."""
    lock = database.lock(CASES_LOCK)
    busy = UsageError(
        "A run, import or backup is going on, so nothing was erased. Wait for it, or see "
        "`cxreval runs` and `cxreval runs stop`."
    )
    if not lock.try_acquire():
        raise busy
    try:
        with database.read() as connection:
            listed = runs.listing(connection)
        if any(turns.as_it_stands(database, run).state.live for run in listed):  # On workers.
            raise busy
        yield
    finally:
        lock.release()


def _compact(databases: Sequence[Database]) -> bool:
    due = [database for database in databases if compacting.is_due(database)]
    try:
        for database in due:
            compacting.compact(database)
    except DatabaseError as error:
        raise DatabaseError(
            f"The patient's rows are deleted, but their bytes may still be on the disk. {error} "
            "To finish, run `cxreval dataset purge` with no patient."
        ) from error
    return bool(due)
