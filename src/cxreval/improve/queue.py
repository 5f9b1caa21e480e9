"""The review queue. It is worked out from the scores, so nothing has to put an answer into it."""

from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.reviews import QueueRow, Reason, Review
from cxreval.domain.runs import Run
from cxreval.store.reviews import Scored


class Status(StrEnum):
    OPEN = "open"
    REVIEWED = "reviewed"
    ALL = "all"


class QueuePage(Struct, frozen=True):
    rows: tuple[QueueRow, ...]
    count: int
    """Of all the rows that fit."""
    offset: int


def listed(
    scored: Iterable[tuple[Run, Iterable[Scored]]],
    reviews: Mapping[str, Review],
    status: Status,
    reason: Reason | None,
) -> list[QueueRow]:
    """Missed critical findings first, then by total. Give the runs newest first."""
    rows = [
        row
        for row in _rows(scored, reviews)
        if status in (Status.ALL, Status.REVIEWED if row.cause else Status.OPEN)
        and (reason is None or reason in row.reasons)
    ]
    return sorted(rows, key=lambda row: (Reason.CRITICAL_MISS not in row.reasons, row.total))


def _rows(
    scored: Iterable[tuple[Run, Iterable[Scored]]], reviews: Mapping[str, Review]
) -> Iterator[QueueRow]:
    """A reply that several runs of a model share is listed under the first."""
    seen: dict[str, set[str]] = {}
    for run, answers in scored:
        keys = seen.setdefault(run.model, set())
        for answer in answers:
            if answer.reply_key in keys:
                continue
            keys.add(answer.reply_key)
            review = reviews.get(answer.reply_key)
            # A reason that the reviewer was never shown, such as a new flag, opens it again.
            if review and not set(answer.reasons) <= set(review.reasons):
                review = None
            yield QueueRow(
                run=run.name,
                model=run.model,
                case=answer.case,
                repeat=answer.repeat,
                total=answer.total,
                reasons=answer.reasons,
                cause=review.cause if review else None,
                reviewer=review.reviewer if review else None,
            )
