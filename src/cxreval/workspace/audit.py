"""Reading, verifying and exporting the audit trail. `Home.audit` adds to it."""

import builtins
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec import structs

from cxreval.domain.audit import AuditEvent, AuditFilter, Verification
from cxreval.domain.cases import patient_pseudonym
from cxreval.files.tables import TableFormat, write_table
from cxreval.store import audit, audit_chain
from cxreval.workspace.home import Home

_EVERYTHING = AuditFilter()
_PAGE = 1000


class Audit:
    def __init__(self, home: Home) -> None:
        self._home = home

    def page(
        self, wanted: AuditFilter = _EVERYTHING, before: int | None = None, limit: int = 50
    ) -> builtins.list[AuditEvent]:
        """Newest first. For the next page, give the last event's number as `before`."""
        key = self._home.key
        if wanted.patient:
            wanted = structs.replace(wanted, patient=patient_pseudonym(key, wanted.patient.strip()))
        with self._home.database.read() as connection:
            return audit.newest(connection, key, wanted, before, limit)

    def events(self, wanted: AuditFilter = _EVERYTHING) -> Iterator[AuditEvent]:
        """All of them, newest first."""
        before = None
        while page := self.page(wanted, before, _PAGE):
            yield from page
            before = page[-1].number

    def export(
        self,
        target: Path | BinaryIO,
        wanted: AuditFilter = _EVERYTHING,
        form: TableFormat | None = None,
    ) -> int:
        """Write a row an event, and count them."""
        form = form or (TableFormat.of(target) if isinstance(target, Path) else TableFormat.JSONL)
        self._home.audit("audit.export", format=form)
        rows = map(structs.asdict, self.events(wanted))
        return write_table(rows, AuditEvent.__struct_fields__, target, form)

    def verify(self, checkpoints: Sequence[str] = ()) -> Verification:
        """Find edited, removed and cut-off events. Earlier checkpoints also show a rollback."""
        self._home.require_data()
        links = [audit_chain.Link.parse(text) for text in checkpoints]
        with self._home.database.read() as connection:
            return audit_chain.verify(connection, self._home.key, links)
