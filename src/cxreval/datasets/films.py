"""The films in a PACS export or a PACS, sorted into examinations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.sources import pacs
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.studies import Film, Study
from cxreval.domain.progress import Progress
from cxreval.files.parallel import parallel_map
from cxreval.imaging.header import Header
from cxreval.imaging.refusals import ImageError, damaged

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
DICOM_SUFFIXES = (".dcm", ".dicom")

_SCAN_WORKERS = 4

_Scanned = tuple[SourceFile, Header | ImageError | None]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Examination:
    films: tuple[Film, ...]
    accession: str
    study_uid: str = ""
    patient: str = ""


def examinations_in(
    files: Sequence[SourceFile], ledger: Ledger, progress: Progress
) -> list[Examination]:
    """A picture that is not DICOM is an examination whose number is the file's name."""
    scanned = parallel_map(
        _scan, files, max_workers=_SCAN_WORKERS, crashed=lambda file: (file, damaged(file.name))
    )
    films = []
    pictures = []
    for done, (file, header) in enumerate(scanned, 1):
        if header is None and file.suffix in PICTURE_SUFFIXES:
            pictures.append(Examination((Film(file),), file.stem))
        else:
            films += _chest_film(file, header, ledger)
        progress("Reading headers", done, len(files))
    return [*_grouped(films, ledger), *pictures]


def examinations_at(
    url: str, studies: Sequence[Study], ledger: Ledger, progress: Progress
) -> list[Examination]:
    films = []
    asked: set[str] = set()
    for done, study in enumerate(studies, 1):
        numbers = study.numbers.values()
        for uid in [study.study_uid] if study.study_uid else pacs.find_studies(url, numbers):
            for listed in () if uid in asked else pacs.instances(url, uid):
                films += _chest_film(listed.instance, _scan(listed)[1], ledger)
            asked.add(uid)
        progress("Asking the PACS", done, len(studies))
    return list(_grouped(films, ledger))


def header_of(file: SourceFile) -> Header | None:
    """None for a file that neither is DICOM nor claims to be."""
    header = file.header()
    if header is None and file.suffix in DICOM_SUFFIXES:
        raise damaged(file.name, "It is not DICOM, whatever its name says")
    return header


def _scan(file: SourceFile) -> _Scanned:
    try:
        return file, header_of(file)
    except ImageError as error:
        return file, error


def _chest_film(file: SourceFile, header: Header | ImageError | None, ledger: Ledger) -> list[Film]:
    if isinstance(header, ImageError):
        ledger.exclude(Reason(header.reason), str(header), header.name)
    elif header is None:
        ledger.skip_file(Reason.OTHER_FILE, file.name)
    else:
        ledger.learn(header.identifiers)
        if header.is_radiograph and header.is_chest:
            return [Film(file, header.view, header)]
        reason = Reason.NOT_CHEST if header.is_radiograph else Reason.NOT_A_RADIOGRAPH
        ledger.skip_file(reason, file.name)
    return []


def _grouped(films: Iterable[Film], ledger: Ledger) -> Iterator[Examination]:
    groups: dict[tuple[str, str, str], list[tuple[Header, Film]]] = defaultdict(list)
    for film in films:
        assert film.header is not None
        header = film.header
        groups[header.accession, header.study_uid, header.patient_id].append((header, film))
    for (accession, study_uid, patient), group in groups.items():
        viewable = [(header, film) for header, film in group if not header.for_processing]
        has_original = any(film.is_frontal and not header.is_capture for header, film in viewable)
        kept: dict[str, Film] = {}
        for header, film in sorted(group, key=lambda pair: pair[0].position):
            is_raw_twin = header.for_processing and viewable
            uid = header.instance_uid or film.file.name
            # Beside the film itself, a capture is apt to show the answer, circled or spelt out.
            if has_original and header.is_capture and film.is_frontal:
                ledger.skip_file(Reason.CAPTURE, film.file.name)
            elif is_raw_twin or kept.setdefault(uid, film) is not film:
                ledger.skip_file(Reason.REPEATED_FILM, film.file.name)
        yield Examination(tuple(kept.values()), accession, study_uid, patient)
