"""The records of an import that are written only on request, to places that the user names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cxreval.datasets.exclusions import Ledger
from cxreval.datasets.importing import Admitted
from cxreval.datasets.layouts import Request
from cxreval.domain.errors import UsageError
from cxreval.files.tables import TableFormat, replacing, write_table
from cxreval.imaging.contact_sheet import ContactSheet
from cxreval.store.images import ImageStore

_OWNER_ONLY = 0o600


@dataclass(frozen=True, slots=True)
class Records:
    pseudonyms: Path | None
    exclusions: Path | None
    contact_sheet: Path | None

    def check(self, private: Path, request: Request) -> None:
        """Before the import, which may take an hour."""
        for table in filter(None, (self.pseudonyms, self.exclusions)):
            TableFormat.of(table)
            if table.resolve().is_relative_to(private):
                raise UsageError(f"{table} will identify patients. Put it outside {private}.")
            for source in filter(None, (request.source, request.images)):
                if table.exists() and table.resolve().is_relative_to(source):
                    raise UsageError(f"{table} is part of the source. Name a new file.")

    def write_exclusions(self, ledger: Ledger) -> None:
        if self.exclusions:
            rows = (
                {"reason": entry.reason, "message": entry.message.encode(errors="replace").decode()}
                for entry in ledger.entries
            )
            _write_private(rows, ("reason", "message"), self.exclusions)

    def write_admitted(self, admitted: Sequence[Admitted], images: ImageStore) -> None:
        if self.pseudonyms:
            columns = ("case", "original_id", "patient", "original_patient")
            rows = (
                (a.case.id, a.original_id, a.case.patient, a.original_patient) for a in admitted
            )
            _write_private(
                (dict(zip(columns, r, strict=True)) for r in rows), columns, self.pseudonyms
            )
        if self.contact_sheet:
            sheet = ContactSheet(self.contact_sheet)
            for one in admitted:
                for picture, masked in zip(one.case.pictures, one.masked, strict=True):
                    sheet.add(one.case.id, images.get(picture.name), masked)
            sheet.close()


def _write_private(
    rows: Iterable[Mapping[str, object]], columns: Sequence[str], path: Path
) -> None:
    with replacing(path) as stream:
        Path(stream.name).chmod(_OWNER_ONLY)
        write_table(rows, columns, stream, TableFormat.of(path))
