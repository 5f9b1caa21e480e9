"""The records of an import that are written only on request, to places that the user names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cxreval.datasets.importing import Admitted
from cxreval.datasets.layouts import Request
from cxreval.domain.errors import UsageError
from cxreval.files.tables import TableFormat, write_private_table
from cxreval.imaging.contact_sheet import ContactSheet
from cxreval.store.images import ImageStore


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

    def write_admitted(self, admitted: Sequence[Admitted], images: ImageStore) -> None:
        if self.pseudonyms:
            columns = ("case", "original_id", "patient", "original_patient")
            rows = (
                (a.case.id, a.original_id, a.case.patient, a.original_patient) for a in admitted
            )
            write_private_table(
                (dict(zip(columns, r, strict=True)) for r in rows), columns, self.pseudonyms
            )
        if self.contact_sheet:
            sheet = ContactSheet(self.contact_sheet)
            for one in admitted:
                for picture, masked in zip(one.case.pictures, one.masked, strict=True):
                    sheet.add(one.case.id, images.get(picture.name), masked)
            sheet.close()
