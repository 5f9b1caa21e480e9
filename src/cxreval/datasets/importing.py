"""An import from end to end, short of saving: read, render, de-identify, account for the rest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec import Struct, to_builtins

from cxreval.datasets.anonymising import anonymise, with_headers, with_mentions
from cxreval.datasets.exclusions import HIDDEN, Columns, Entry, Exclusion, Ledger, Reason
from cxreval.datasets.layouts import Layout, Request
from cxreval.datasets.names import Roster
from cxreval.datasets.pictures import Darkroom
from cxreval.datasets.reading import read_studies
from cxreval.datasets.sources.archives import close_archives
from cxreval.datasets.studies import Study
from cxreval.domain.cases import Case, DatasetVersion, Origin
from cxreval.domain.errors import InputError
from cxreval.domain.facts import Box
from cxreval.domain.progress import Progress
from cxreval.files.parallel import parallel_map
from cxreval.imaging.picture import MASKING_WORKERS
from cxreval.imaging.refusals import ImageError, damaged

_MOST_LISTED = 50
# A doomed import still renders this many films, so that one message names every fault.
_FILMS_WORTH_CHECKING = 100


class ImportResult(Struct, frozen=True):
    version: DatasetVersion
    is_new: bool
    """False if the newest version already held exactly these cases."""
    origin: Origin
    """Of this import. It counts every exclusion by reason."""
    exclusions: tuple[Exclusion, ...]
    """Faults and unmatched rows, one by one. The messages are safe to log."""
    columns: Columns
    masked_pictures: int
    replaced_ids: int

    @property
    def has_faults(self) -> bool:
        return any(exclusion.reason.is_fault for exclusion in self.exclusions)


@dataclass(frozen=True, slots=True, repr=False)
class Admitted:
    case: Case
    original_id: str
    original_patient: str
    masked: tuple[tuple[Box, ...], ...]
    """For each picture, where text was blacked out."""


def admit(
    request: Request, darkroom: Darkroom, ledger: Ledger, progress: Progress
) -> tuple[Layout, list[Admitted]]:
    """A cases file is taken whole or not at all. Other sources lose what the ledger lists."""
    try:
        layout, studies = read_studies(request, ledger, progress)
        roster = Roster(ledger.known)
        studies = [with_mentions(s, roster) for s in _without_duplicates(studies, ledger)]
        whole = layout is Layout.CASES
        doomed = whole and ledger.has_faults
        if doomed and sum(len(study.films) for study in studies) > _FILMS_WORTH_CHECKING:
            raise _refusal(ledger)
        admitted = list(_admit_all(studies, darkroom, ledger, progress))
    finally:
        close_archives()
    if not admitted or (whole and ledger.has_faults):
        raise _refusal(ledger)
    if whole and (replaced := sum(one.case.id != one.original_id for one in admitted)):
        ledger.notes["id that may identify a patient, replaced by a pseudonym"] = replaced
    _note_shared_pictures([one.case for one in admitted], ledger)
    return layout, admitted


def origin_of(layout: Layout, cases: Sequence[Case], darkroom: Darkroom, ledger: Ledger) -> Origin:
    pictured = any(case.pictures for case in cases)
    return Origin(
        kind=layout.value,
        render=to_builtins(darkroom.settings) if pictured else {},
        masked=darkroom.masking and pictured,
        exclusions=ledger.counts(),
        notes=dict(ledger.notes),
    )


def _note_shared_pictures(cases: Sequence[Case], ledger: Ledger) -> None:
    """One film under two patients' numbers would slip through a split by patient."""
    owners: dict[str, str] = {}
    for case in cases:
        if any(owners.setdefault(p.name, case.patient) != case.patient for p in case.pictures):
            ledger.notes["case with the same picture as another patient's"] += 1


def _without_duplicates(studies: Sequence[Study], ledger: Ledger) -> Iterator[Study]:
    first: dict[str, Study] = {}
    for study in studies:
        earlier = first.setdefault(study.id, study)
        if earlier is study:
            yield study
            continue
        for twin in (earlier, study):
            with suppress(ImageError):
                ledger.learn(with_headers(twin).identifiers)
        message = f"{study.where}: duplicate id '{study.id}', first used at {earlier.where}."
        advice = "Give every case an id of its own."
        ledger.exclude(
            Reason.DUPLICATE_ID, f"{message} {advice}", study.file, earlier.file, study.id
        )


def _admit_all(
    studies: Sequence[Study], darkroom: Darkroom, ledger: Ledger, progress: Progress
) -> Iterator[Admitted]:
    stage = "Importing studies"
    if studies:
        progress(stage, 0, len(studies))
    workers = MASKING_WORKERS if darkroom.masking else 2 * MASKING_WORKERS
    results = parallel_map(
        partial(_admit, darkroom), studies, max_workers=workers, crashed=_crashed
    )
    for done, result in enumerate(results, 1):
        if isinstance(result, Admitted):
            yield result
        else:
            ledger.entries += result.entries
            ledger.known |= result.known
        progress(stage, done, len(studies))


def _admit(darkroom: Darkroom, study: Study) -> Admitted | Ledger:
    """One bad film costs the whole study, since the report may rest on that view."""
    try:
        study = with_headers(study)
        stored = [darkroom.develop(film.file) for film in study.films]
    except ImageError as error:
        return _refused(study, error)
    masked = tuple(picture.geometry.masked for picture in stored)
    return Admitted(anonymise(study, stored, darkroom.key), study.id, study.patient, masked)


def _crashed(study: Study) -> Admitted | Ledger:
    name = study.films[0].file.name if study.films else study.file
    return _refused(study, damaged(name, "This film, or another of its study, broke the decoder"))


def _refused(study: Study, error: ImageError) -> Ledger:
    entry = Entry(Reason(error.reason), f"{study.where}: {error}", (study.file, error.name))
    ledger = Ledger([entry])
    ledger.learn(study.identifiers)
    return ledger


def _refusal(ledger: Ledger) -> InputError:
    counts = ", ".join(f"{reason}: {count}" for reason, count in ledger.counts().items())
    summary = f"Nothing was imported ({counts or 'the source holds no study'})."
    details = (*listing(ledger.printable()), *ledger.columns.lines(), *ledger.hints)
    return InputError("\n".join([summary, *details]))


def listing(exclusions: Sequence[Exclusion]) -> Iterator[str]:
    """As many lines as a terminal can usefully show."""
    for exclusion in exclusions[:_MOST_LISTED]:
        yield f"  {exclusion.message}"
    if len(exclusions) > _MOST_LISTED:
        yield f"  ... and {len(exclusions) - _MOST_LISTED:,} more. --exclusions FILE lists all."
    elif any(HIDDEN in exclusion.message for exclusion in exclusions):
        yield "  Names that may identify a patient are hidden. --exclusions FILE has the paths."
