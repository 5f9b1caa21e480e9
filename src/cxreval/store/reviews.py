"""Reviews, and the scores that call for one. The caller owns the transaction."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from cxreval.domain.cases import GoldStatus
from cxreval.domain.facts import Priority, Span
from cxreval.domain.flags import FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.reviews import Reason, Review
from cxreval.domain.rubrics import ReviewRules
from cxreval.domain.runs import Scoring
from cxreval.domain.scores import VerdictKind
from cxreval.store.sql import insert_or_ignore
from cxreval.store.tables.datasets import dataset_cases
from cxreval.store.tables.improve import reviews
from cxreval.store.tables.runs import items, masks
from cxreval.store.tables.scores import scores, verdicts

_decode = msgspec.json.Decoder(Review).decode
_REASONS = [
    tuple(reason for bit, reason in enumerate(Reason) if bits >> bit & 1)
    for bits in range(1 << len(Reason))
]


class Scored(NamedTuple):
    reply_key: str
    case: str
    repeat: int
    total: float
    reasons: tuple[Reason, ...]


class Located(NamedTuple):
    """A review, and where the answer that it is about can be read."""

    scoring_id: int
    position: int
    review: Review


def doubtful(connection: sa.Connection, scoring: Scoring, rules: ReviewRules) -> list[Scored]:
    """The replies that have a reason to be reviewed, in the test set's order."""
    reasons = _reasons(scoring, rules)
    return _scored(connection, scoring, reasons, reasons > 0)


def scored_at(
    connection: sa.Connection, scoring: Scoring, rules: ReviewRules, position: int
) -> Scored | None:
    """None for a call that brought no reply."""
    found = _scored(connection, scoring, _reasons(scoring, rules), scores.c.position == position)
    return found[0] if found else None


def _reasons(scoring: Scoring, rules: ReviewRules) -> sa.ColumnElement[int]:
    """A bit for each reason."""
    missed = sa.select(verdicts.c.position).where(
        verdicts.c.scoring_id == scoring.id,
        verdicts.c.priority == Priority.CRITICAL.value,
        verdicts.c.kind.not_in([VerdictKind.MATCHED.value, VerdictKind.INVENTED.value]),
    )
    conditions = {
        Reason.CRITICAL_MISS: scores.c.position.in_(missed),
        Reason.LOW_SCORE: scores.c.total < rules.total_below,
        **{Reason(kind): scores.c[f"{kind}_flags"] > 0 for kind in FlagKind},
        Reason.UNREAD: scores.c.unread_share > rules.unread_above,
    }
    first, *rest = (
        sa.case((conditions[reason], 1 << bit), else_=0) for bit, reason in enumerate(Reason)
    )
    return sum(rest, first)


def _scored(
    connection: sa.Connection,
    scoring: Scoring,
    reasons: sa.ColumnElement[int],
    wanted: sa.ColumnElement[bool],
) -> list[Scored]:
    query = (
        sa.select(items.c.reply_key, *scores.c["case_id", "repeat", "total"], reasons)
        .join_from(scores, items, _item_of(scoring))
        .where(scores.c.scoring_id == scoring.id, scores.c.outcome != Outcome.ERROR.value, wanted)
        .order_by(scores.c.position)
    )
    return [
        Scored(row[0], row[1], row[2], row[3], _REASONS[row[4]])
        for row in connection.execute(query).all()
    ]


def _item_of(scoring: Scoring) -> sa.ColumnElement[bool]:
    return (items.c.run_id == scoring.run_id) & (items.c.position == scores.c.position)


def add(
    connection: sa.Connection,
    reply_key: str,
    patient: str,
    scoring: Scoring,
    position: int,
    review: Review,
) -> int:
    row = {
        "reply_key": reply_key,
        "revision": review.revision,
        "case_id": review.case,
        "patient": patient,
        "scoring_id": scoring.id,
        "position": position,
        "review": msgspec.json.encode(review).decode(),
    }
    number: int = connection.execute(reviews.insert().returning(reviews.c.id), row).scalar_one()
    return number


def hide(connection: sa.Connection, reply_key: str, spans: Iterable[Span]) -> None:
    """Mask these stretches of the reply wherever it is shown."""
    rows = [{"reply_key": reply_key, "span_start": start, "span_end": end} for start, end in spans]
    insert_or_ignore(connection, masks, rows)


def history(connection: sa.Connection, reply_key: str) -> list[Review]:
    """Oldest first."""
    query = sa.select(reviews.c.review).where(reviews.c.reply_key == reply_key)
    return [_decode(text) for text in connection.scalars(query.order_by(reviews.c.revision))]


def standing(connection: sa.Connection) -> dict[str, Located]:
    """Each reviewed reply's newest review, by the reply's key."""
    query = sa.select(*reviews.c["reply_key", "scoring_id", "position", "review"])
    rows = {row.reply_key: row for row in connection.execute(query.order_by(reviews.c.revision))}
    return {
        key: Located(row.scoring_id, row.position, _decode(row.review)) for key, row in rows.items()
    }


def of_run(connection: sa.Connection, run_id: int) -> dict[int, Review]:
    """The newest review of each of the run's reviewed replies, by position."""
    # Without this, SQLite looks for a review of each of the run's items in turn.
    reviewed = sa.select(reviews.c.case_id).correlate(None)
    same = (items.c.case_id == reviews.c.case_id) & (items.c.reply_key == reviews.c.reply_key)
    query = (
        sa.select(items.c.position, reviews.c.review)
        .join_from(reviews, items, same)
        .where(items.c.run_id == run_id, items.c.case_id.in_(reviewed))
        .order_by(reviews.c.revision)
    )
    newest = {row.position: row.review for row in connection.execute(query)}
    return {position: _decode(newest[position]) for position in sorted(newest)}


def draft_ids(connection: sa.Connection, dataset_id: int) -> list[str]:
    """The cases whose gold waits for approval, in the test set's order."""
    query = sa.select(dataset_cases.c.case_id).where(
        dataset_cases.c.dataset_id == dataset_id,
        dataset_cases.c.gold_status == GoldStatus.DRAFT.value,
    )
    return list(connection.scalars(query.order_by(dataset_cases.c.position)))
