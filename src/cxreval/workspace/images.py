"""Image files outside any test set: what a model would be sent, and de-identified DICOM copies."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from cxreval.datasets.copying import PSEUDONYM_COLUMNS, Copier
from cxreval.datasets.exclusions import Exclusion, Ledger, Reason
from cxreval.datasets.sources.listing import list_files, normal
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.files.parallel import parallel_map
from cxreval.files.tables import TableFormat, replacing, write_private_table
from cxreval.imaging.contact_sheet import ContactSheet
from cxreval.imaging.picture import MASKING_WORKERS, Rendered, render
from cxreval.imaging.refusals import ImageError, damaged
from cxreval.imaging.settings import RenderSettings
from cxreval.workspace.home import Home

Location = str | os.PathLike[str]

_SHEETS = "contact-sheets"


class Written(msgspec.Struct, frozen=True):
    file: str
    masked: int
    """How many boxes were blacked out."""


class Outputs(msgspec.Struct, frozen=True):
    written: tuple[Written, ...]
    refused: tuple[Exclusion, ...]
    """Inputs that should have given a file, and did not."""
    skipped: dict[str, int] = {}
    """Counts of what any export holds besides radiographs."""
    contact_sheets: tuple[str, ...] = ()


class Images:
    def __init__(self, home: Home) -> None:
        self._home = home

    def render(
        self,
        files: Iterable[Location],
        out: Location,
        *,
        size: int | None = None,
        masking: bool = True,
        progress: Progress = no_progress,
    ) -> Outputs:
        """Write `out/<stem>.png` for each file, with the workspace's `[render]` settings."""
        settings = self._home.config.section("render", RenderSettings)
        settings = settings if size is None else settings.resized(size)
        targets = _targets([Path(file) for file in files], Path(out), settings.extension)
        job = partial(_render, settings, masking)
        workers = MASKING_WORKERS if masking else None
        results = parallel_map(job, targets.values(), max_workers=workers, crashed=_crashed)
        written, refused = [], []
        for done, (target, result) in enumerate(zip(targets, results, strict=True), 1):
            if isinstance(result, ImageError):
                refused.append(Exclusion(Reason(result.reason), str(result)))
            else:
                with replacing(target) as stream:
                    stream.write(result.data)
                written.append(Written(str(target), len(result.masked)))
            progress("Rendering", done, len(targets))
        return Outputs(tuple(written), tuple(refused))

    def deidentify(
        self,
        source: Location,
        out: Location,
        *,
        masking: bool = True,
        pseudonyms: Location | None = None,
        exclusions: Location | None = None,
        progress: Progress = no_progress,
    ) -> Outputs:
        """Copy the radiographs in a file, folder or zip file to `out`, with contact sheets.

        `pseudonyms` and `exclusions` name tables to write, which identify patients.
        """
        location, folder = normal(source), Path(normal(out))
        table, left_out = (Path(normal(p)) if p else None for p in (pseudonyms, exclusions))
        self._check_places(Path(location), folder, filter(None, (table, left_out)))
        ledger, sheet = Ledger(), ContactSheet(folder / _SHEETS)
        files = list_files(location, ledger)
        written, rows = [], []
        for one in Copier(self._home.key, masking, folder).copy_all(files, ledger, progress):
            name, preview = one.copy.name, one.copy.preview
            written.append(Written(str(folder / name), len(preview.masked)))
            sheet.add(name, preview.data, preview.masked)
            rows.append(one.pseudonym_row())
        if left_out:
            ledger.write(left_out)
        skipped = {why: count for why, count in ledger.counts().items() if Reason(why).is_routine}
        if not written and not ledger.has_faults:
            found = "; ".join(f"{why}: {count}" for why, count in skipped.items())
            raise InputError(f"{os.fspath(source)}: holds no DICOM radiograph ({found}).")
        if table:
            write_private_table(rows, PSEUDONYM_COLUMNS, table)
        self._home.audit("deidentify", copies=len(written), masking=masking, table=bool(table))
        pages = tuple(map(str, sheet.close()))
        return Outputs(tuple(written), ledger.printable(), skipped, pages)

    def _check_places(self, source: Path, out: Path, tables: Iterable[Path]) -> None:
        if out.is_relative_to(source) or source.is_relative_to(out):
            raise UsageError(
                f"{out}: the copies would be mixed with the originals. Choose a separate folder."
            )
        for table in tables:
            TableFormat.of(table)
            if table.is_relative_to(out) or table.is_relative_to(self._home.private):
                raise UsageError(
                    f"{table}: this table names patients. Keep it apart from the copies and from "
                    "the workspace's own folder."
                )


def _targets(files: list[Path], out: Path, extension: str) -> dict[Path, Path]:
    """Where each picture goes. Names that differ only in case are one name on Windows."""
    originals = {file.resolve() for file in files}
    taken: dict[str, Path] = {}
    for file in files:
        if (other := taken.setdefault(_stem(file).casefold(), file)) != file:
            raise UsageError(
                f"{other} and {file} would both be written to {_stem(file)}.{extension}. "
                "Render them to different folders."
            )
    targets = {out / f"{_stem(file)}.{extension}": file for file in files}
    if clash := next((target for target in targets if target.resolve() in originals), None):
        raise UsageError(f"{clash}: an original would be overwritten. Choose another folder.")
    return targets


def _stem(file: Path) -> str:
    """A file that is named by its UID has no extension, although it has dots."""
    return file.name if file.suffix[1:].isdigit() else file.stem


def _render(settings: RenderSettings, masking: bool, file: Path) -> Rendered | ImageError:
    try:
        return render(file, str(file), settings, masking=masking)
    except ImageError as error:
        return error


def _crashed(file: Path) -> ImageError:
    return damaged(str(file))
