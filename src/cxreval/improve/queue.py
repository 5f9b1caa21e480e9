"""The review queue. It is worked out from the scores, so nothing has to put an answer into it."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec import Struct, structs

from cxreval.domain.reviews import QueueRow, Reason, Review
from cxreval.domain.runs import Run
from cxreval.store.reviews import Scored

Entry = tuple[str, QueueRow]
"""A reply's key, and its row as if nobody had reviewed it."""


class Status(StrEnum):
    OPEN = "open"
    REVIEWED = "reviewed"
    ALL = "all"


class QueuePage(Struct, frozen=True):
    rows: tuple[QueueRow, ...]
    count: int
    """Of all the rows that fit."""
    offset: int


def worst_first(scored: Iterable[tuple[Run, Iterable[Scored]]]) -> list[Entry]:
    """Missed critical findings first, then by total.

    A reply that several runs of a model share is listed under the first, so give the newest first.
    """
    entries: list[Entry] = []
    seen: dict[str, set[str]] = {}
    for run, answers in scored:
        keys = seen.setdefault(run.model, set())
        for key, case, repeat, total, reasons in answers:
            if key not in keys:
                keys.add(key)
                row = QueueRow(
                    run=run.name,
                    model=run.model,
                    case=case,
                    repeat=repeat,
                    total=total,
                    reasons=reasons,
                )
                entries.append((key, row))
    return sorted(entries, key=lambda e: (Reason.CRITICAL_MISS not in e[1].reasons, e[1].total))


def listed(
    entries: Iterable[Entry], reviews: Mapping[str, Review], status: Status, reason: Reason | None
) -> list[QueueRow]:
    rows = [
        _reviewed(row, reviews[key]) if key in reviews else row
        for key, row in entries
        if reason is None or reason in row.reasons
    ]
    if status is Status.ALL:
        return rows
    waiting = status is Status.OPEN
    return [row for row in rows if (row.cause is None) is waiting]


def _reviewed(row: QueueRow, review: Review) -> QueueRow:
    """A reason that the reviewer was never shown, such as a new flag, opens it again."""
    if not set(row.reasons) <= set(review.reasons):
        return row
    return structs.replace(row, cause=review.cause, reviewer=review.reviewer)
