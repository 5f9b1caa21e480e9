"""De-identified DICOM copies of the radiographs in an export."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.films import header_of
from cxreval.datasets.sources.base import SourceFile
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.progress import Progress
from cxreval.files.parallel import parallel_map
from cxreval.files.tables import replacing
from cxreval.imaging.clean_copy import CleanCopy, clean_copy
from cxreval.imaging.header import Header
from cxreval.imaging.picture import MASKING_WORKERS
from cxreval.imaging.refusals import ImageError, damaged

PSEUDONYM_COLUMNS = (
    *("file", "patient_id", "accession", "study_uid"),
    *("original_file", "original_patient_id", "original_accession", "original_study_uid"),
)

_Outcome = tuple[Header | None, CleanCopy | ImageError | None]


@dataclass(frozen=True, slots=True, repr=False)
class Copied:
    file: SourceFile
    header: Header
    copy: CleanCopy
    """Already written, so without its bytes."""

    def pseudonym_row(self) -> dict[str, str]:
        copy, header = self.copy, self.header
        new = copy.name, copy.patient_id, copy.accession, copy.study_uid
        old = self.file.name, header.patient_id, header.accession, header.study_uid
        return dict(zip(PSEUDONYM_COLUMNS, (*new, *old), strict=True))


@dataclass(frozen=True, slots=True)
class Copier:
    key: WorkspaceKey
    masking: bool
    out: Path

    def copy_all(
        self, files: Sequence[SourceFile], ledger: Ledger, progress: Progress
    ) -> Iterator[Copied]:
        """Every file that gives no copy goes in the ledger."""
        outcomes = parallel_map(self._copy, files, max_workers=MASKING_WORKERS, crashed=_crashed)
        written = set()
        for done, (file, (header, copy)) in enumerate(zip(files, outcomes, strict=True), 1):
            progress("De-identifying", done, len(files))
            ledger.learn(header.identifiers if header else ())
            if isinstance(copy, ImageError):
                ledger.exclude(Reason(copy.reason), str(copy), file.name)
            elif header is None or copy is None:
                reason = Reason.NOT_A_RADIOGRAPH if header else Reason.OTHER_FILE
                ledger.skip_file(reason, file.name)
            elif copy.name in written:
                ledger.skip_file(Reason.REPEATED_FILM, file.name)
            else:
                written.add(copy.name)
                yield Copied(file, header, copy)

    def _copy(self, file: SourceFile) -> _Outcome:
        header = None
        try:
            header = header_of(file)
            if header is None or not header.is_radiograph:
                return header, None
            copy = clean_copy(file.image(), file.name, self.key, masking=self.masking)
        except ImageError as error:
            return header, error
        with replacing(self.out / copy.name) as stream:
            stream.write(copy.data)
        return header, replace(copy, data=b"")


def _crashed(file: SourceFile) -> _Outcome:
    return None, damaged(file.name)
