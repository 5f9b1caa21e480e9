"""What public collections share: they name each study's pictures, which may be absent."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.films import DICOM_SUFFIXES, PICTURE_SUFFIXES
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.studies import Film, Study


@dataclass(frozen=True, slots=True)
class Listed:
    study: Study
    views: dict[str, str | None]
    """By the end of each picture's path, without its extension."""


def pictures_among(files: Iterable[SourceFile]) -> list[SourceFile]:
    return [file for file in files if file.suffix in PICTURE_SUFFIXES + DICOM_SUFFIXES]


def with_pictures(
    studies: Sequence[Listed], files: Sequence[SourceFile], ledger: Ledger, *, needed: bool
) -> Iterator[Study]:
    """With no pictures at hand or `needed`, the references are imported alone."""
    pictures = pictures_among(files)
    depth = max((end.count("/") + 1 for listed in studies for end in listed.views), default=1)
    index = {"/".join(posixpath.splitext(p.name)[0].split("/")[-depth:]): p for p in pictures}
    for listed in studies:
        frontal = [view for view in listed.views.values() if view != "LATERAL"]
        study = replace(listed.study, view=next(filter(None, frontal), None))
        films = tuple(Film(index[end], view) for end, view in listed.views.items() if end in index)
        if listed.views and not frontal:
            study.exclude(ledger, Reason.NO_FRONTAL)
        elif (needed or pictures) and not any(film.is_frontal for film in films):
            study.exclude(ledger, Reason.NO_FILM)
        else:
            yield replace(study, films=films)
