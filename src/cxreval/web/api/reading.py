"""`score`, `extract` and `check` as a service. Nothing that is sent is stored."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from fastapi import Depends
from msgspec import Meta, Struct

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Fact, Reading, Span
from cxreval.domain.flags import Flag
from cxreval.domain.scores import Score
from cxreval.web.access import Viewer
from cxreval.web.api.records import record_router
from cxreval.web.inputs import JsonBody
from cxreval.web.texts import Reports, or_raise
from cxreval.workspace import Workspace
from cxreval.workspace.texts import Pair

router = record_router("Texts")

LARGEST_BATCH = 1_000


class TextRow(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    id: str | int | None = None


class PairRow(Reports, frozen=True, kw_only=True):
    id: str | int | None = None


class Batch[T](Struct, frozen=True, forbid_unknown_fields=True):
    rows: Annotated[list[T], Meta(max_length=LARGEST_BATCH)]


class RowResult[T](Struct, frozen=True):
    """A row that could not be processed has an `error` in place of its `result`."""

    id: str | int | None
    result: T | None
    error: str | None


class Extraction(Struct, frozen=True):
    facts: tuple[Fact, ...]
    unread: tuple[Span, ...]


class Flags(Struct, frozen=True):
    flags: tuple[Flag, ...]


OneText = Annotated[TextRow, Depends(JsonBody(TextRow))]
OnePair = Annotated[PairRow, Depends(JsonBody(PairRow))]
Texts = Annotated[Batch[TextRow], Depends(JsonBody(Batch[TextRow]))]
Pairs = Annotated[Batch[PairRow], Depends(JsonBody(Batch[PairRow]))]


@router.post("/score")
def score(workspace: Viewer, row: OnePair, rubric: str | None = None) -> Score:
    """Scores a report against a reference, which is free text or a gold object."""
    return or_raise(next(_scores(workspace, [row], rubric)))


@router.post("/extract")
def extract(workspace: Viewer, row: OneText) -> Extraction:
    """The findings that a report states, hedges or denies, and what could not be read."""
    return or_raise(next(_extractions(workspace, [row])))


@router.post("/check")
def check(workspace: Viewer, row: OneText) -> Flags:
    """Leaked identifiers, improper wording and false certainty."""
    return or_raise(next(_flags(workspace, [row])))


@router.post("/score/batch")
def score_batch(
    workspace: Viewer, batch: Pairs, rubric: str | None = None
) -> list[RowResult[Score]]:
    """A result for each row, in order."""
    return _in_place(batch.rows, _scores(workspace, batch.rows, rubric))


@router.post("/extract/batch")
def extract_batch(workspace: Viewer, batch: Texts) -> list[RowResult[Extraction]]:
    """A result for each row, in order."""
    return _in_place(batch.rows, _extractions(workspace, batch.rows))


@router.post("/check/batch")
def check_batch(workspace: Viewer, batch: Texts) -> list[RowResult[Flags]]:
    """A result for each row, in order."""
    return _in_place(batch.rows, _flags(workspace, batch.rows))


def _scores(
    workspace: Workspace, rows: Sequence[PairRow], rubric: str | None
) -> Iterator[Score | InputError]:
    pairs = [*map(_pair, rows)]
    sound = [pair for pair in pairs if isinstance(pair, Pair)]
    scores = iter([*workspace.texts.score(sound, rubric=workspace.rubrics.scorer(rubric))])
    return (pair if isinstance(pair, InputError) else next(scores) for pair in pairs)


def _pair(row: PairRow) -> Pair | InputError:
    try:
        return row.pair()
    except InputError as error:
        return error


def _extractions(
    workspace: Workspace, rows: Sequence[TextRow]
) -> Iterator[Extraction | InputError]:
    for found in workspace.texts.extract([row.text for row in rows]):
        yield Extraction(found.facts, found.unread) if isinstance(found, Reading) else found


def _flags(workspace: Workspace, rows: Sequence[TextRow]) -> Iterator[Flags | InputError]:
    for found in workspace.compliance.check([row.text for row in rows]):
        yield found if isinstance(found, InputError) else Flags(found)


def _in_place[T](
    rows: Sequence[TextRow | PairRow], results: Iterable[T | InputError]
) -> list[RowResult[T]]:
    return [
        RowResult(row.id, None, str(found))
        if isinstance(found, InputError)
        else RowResult(row.id, found, None)
        for row, found in zip(rows, results, strict=True)
    ]
