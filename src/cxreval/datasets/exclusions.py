"""Everything that an import leaves out, and why."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path

from msgspec import Struct

from cxreval.compliance import Scrubber, redact
from cxreval.datasets.identifying import is_mere_label
from cxreval.datasets.names import names_in_path
from cxreval.domain.errors import InputError
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.files.tables import write_private_table
from cxreval.imaging.refusals import ImageError

HIDDEN = "[hidden name]"


class Reason(StrEnum):
    UNREADABLE_FILE = "unreadable file"
    UNREADABLE_ROW = "unreadable row"
    DUPLICATE_ID = "duplicate id"
    MISSING = "missing image"
    NOT_AN_IMAGE = "not an image"
    UNDECODABLE = "undecodable image"
    BLANK = "blank image"
    OVERSIZED = "oversized image"
    CONFLICT = "conflicting reports"
    AMBIGUOUS = "number that fits several studies"
    OTHER_PATIENT = "number that fits another patient's film"

    NO_FILM = "report with no matching film"
    NO_TEXT = "row with no report text"
    NO_FRONTAL = "study with no frontal view"
    UNSIGNED = "draft or cancelled report"
    ARCHIVE = "archive that was not opened"

    SUPERSEDED = "repeated or superseded report"
    OTHER_EXAM = "report of another examination"
    NO_REPORT = "study with no report"
    OTHER_FILE = "file that is not DICOM"
    NOT_A_RADIOGRAPH = "DICOM file that is not a radiograph"
    NOT_CHEST = "radiograph of another body part"
    REPEATED_FILM = "second copy of a film"
    CAPTURE = "secondary capture beside the original film"

    @property
    def is_fault(self) -> bool:
        """The input is damaged, rather than merely holding more than a test set needs."""
        return self not in _ROUTINE and self not in _GAPS

    @property
    def is_routine(self) -> bool:
        """Every export has these, so they are counted and not listed."""
        return self in _ROUTINE


_GAPS = {Reason.NO_FILM, Reason.NO_TEXT, Reason.NO_FRONTAL, Reason.UNSIGNED, Reason.ARCHIVE}
_ROUTINE = {
    Reason.SUPERSEDED,
    Reason.OTHER_EXAM,
    Reason.NO_REPORT,
    Reason.OTHER_FILE,
    Reason.NOT_A_RADIOGRAPH,
    Reason.NOT_CHEST,
    Reason.REPEATED_FILM,
    Reason.CAPTURE,
}


class Exclusion(Struct, frozen=True):
    reason: Reason
    message: str


@dataclass(frozen=True, slots=True)
class Entry:
    """An exclusion as it happened, before the names in it are made safe to print."""

    reason: Reason
    message: str = field(repr=False)
    names: tuple[str, ...] = field(repr=False)
    """The paths and ids that `message` quotes."""


class Columns(Struct, frozen=True):
    """How a sheet was understood, so that a column which was passed over does not go unseen."""

    read: tuple[str, ...] = ()
    """As `--column` would name them: `findings=检查所见`."""
    unused: tuple[str, ...] = ()
    """By the sheet's headers."""

    def lines(self) -> Iterator[str]:
        if self.read:
            yield f"Columns read: {', '.join(self.read)}."
        if self.unused:
            yield f"Columns not kept: {', '.join(self.unused)}. See --column and --tag."


def _one_line(header: str) -> str:
    return " ".join(header[:200].split())


@dataclass
class Ledger:
    entries: list[Entry] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    """What was imported all the same, but deserves a look."""
    known: set[Identifier] = field(default_factory=set)
    columns: Columns = field(default_factory=Columns)
    hints: list[str] = field(default_factory=list)
    """What may explain an import that came to nothing. They are safe to print."""

    def exclude(self, reason: Reason, message: str, *names: str) -> None:
        self.entries.append(Entry(reason, message, names))

    def skip_file(self, reason: Reason, name: str) -> None:
        self.exclude(reason, f"{name}: {reason}.", name)

    @contextmanager
    def excluding(self, reason: Reason, name: str) -> Iterator[None]:
        """Enter a fault of the named file in the ledger, and go on."""
        try:
            yield
        except ImageError as error:
            self.exclude(Reason(error.reason), str(error), name)
        except InputError as error:
            self.exclude(reason, str(error), name)
        except OSError as error:
            self.exclude(reason, f"{name}: cannot be read ({error.strerror}).", name)

    def learn(self, identifiers: Iterable[Identifier]) -> None:
        """A damaged file's name can hold any patient's name or number."""
        kinds = (IdentifierKind.NAME, IdentifierKind.NUMBER)
        self.known.update(identifier for identifier in identifiers if identifier.kind in kinds)

    def saw_columns(self, read: Mapping[str, str], unused: Iterable[str]) -> None:
        """`read` maps our name for a column to the sheet's header."""
        pairs = (f"{name}={_one_line(header)}" for name, header in read.items())
        shown = (redact(_one_line(header))[:40] for header in unused if header.strip())
        self.columns = Columns(
            tuple(dict.fromkeys((*self.columns.read, *filter(str.isprintable, pairs)))),
            tuple(dict.fromkeys((*self.columns.unused, *filter(str.isprintable, shown)))),
        )

    @property
    def has_faults(self) -> bool:
        return any(entry.reason.is_fault for entry in self.entries)

    def counts(self) -> dict[str, int]:
        return dict(Counter(entry.reason.value for entry in self.entries).most_common())

    def write(self, path: Path) -> None:
        """Every entry, with its full path."""
        rows = (
            {"reason": entry.reason, "message": entry.message.encode(errors="replace").decode()}
            for entry in self.entries
        )
        write_private_table(rows, ("reason", "message"), path)

    def printable(self) -> tuple[Exclusion, ...]:
        """All but the routine entries, faults first, with no folder and no identifier in them."""
        listed = [entry for entry in self.entries if not entry.reason.is_routine]
        scrubber = Scrubber(self.known if listed else ())

        @cache
        def safe(name: str) -> str:
            base = posixpath.basename(name.replace("\\", "/"))
            # A name in an unknown encoding cannot be checked.
            if not base.isprintable() or scrubber.holds(base) or any(names_in_path(base)):
                return HIDDEN
            return base if is_mere_label(base) else Scrubber().scrub(base)

        def shown(entry: Entry) -> Exclusion:
            message = entry.message
            for name in sorted(entry.names, key=len, reverse=True):
                message = message.replace(name, safe(name))
            return Exclusion(entry.reason, message)

        return tuple(map(shown, sorted(listed, key=lambda entry: not entry.reason.is_fault)))
