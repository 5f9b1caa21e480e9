"""Results as files."""

import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Annotated, BinaryIO, cast

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from cxreval.analysis import tables
from cxreval.analysis.names import Language
from cxreval.files.tables import TableFormat
from cxreval.web.access import Viewer
from cxreval.web.api.records import record_router
from cxreval.web.api.results import require_alike
from cxreval.web.inputs import RunNames

router = record_router("Files")

_CHUNK = 2**18

Form = Annotated[TableFormat, Query(alias="format")]


class Table(StrEnum):
    COMPARISON = "comparison"
    DIFFERENCES = "differences"
    WEAKNESSES = "weaknesses"


class Download(StreamingResponse):
    media_type = "application/octet-stream"


@router.get("/runs/{run}/export", response_class=Download)
def export(workspace: Viewer, run: str, form: Form = TableFormat.JSONL) -> Response:
    """A row for each answer, as from `cxreval export`."""
    name = workspace.runs.get(run).name
    return download(f"{name}.{form}", lambda file: workspace.runs.export(name, file, form))


@router.get("/tables/{table}", response_class=Download)
def table(
    workspace: Viewer, table: Table, runs: RunNames, form: Form = TableFormat.CSV
) -> Response:
    """The runs' figures, paired differences or slices."""
    require_alike(workspace, runs)
    analysis = workspace.analysis
    if table is Table.WEAKNESSES:
        rows = tables.weakness_table([*map(analysis.weaknesses, dict.fromkeys(runs))])
    elif table is Table.DIFFERENCES:
        rows = tables.difference_table(analysis.compare(runs))
    else:
        rows = tables.comparison_table(analysis.compare(runs))
    return download(f"{table}.{form}", lambda file: analysis.export(rows, file, form))


@router.get("/report", response_class=Download)
def report(
    workspace: Viewer, runs: RunNames, language: Language = Language.EN, against: str | None = None
) -> Response:
    """The self-contained HTML report, as from `cxreval report`."""
    require_alike(workspace, runs, against)
    text = workspace.analysis.report(runs, language, against or None)
    return download("report.html", lambda file: file.write(text.encode()))


def download(name: str, write: Callable[[BinaryIO], object]) -> Response:
    """Written whole before it is sent, so that a fault is an error and never a short file."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(cast(BinaryIO, file))
            file.seek(0)
            yield b""
            while chunk := file.read(_CHUNK):
                yield chunk

    content = chunks()
    next(content)
    return Download(content, headers={"Content-Disposition": f'attachment; filename="{name}"'})
