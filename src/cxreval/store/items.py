"""A run's items: what is to be asked, and what is left. The caller owns the transaction."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.cases import Case
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import Run
from cxreval.store.sql import insert_tuples, note_growth
from cxreval.store.tables.datasets import case_contents, dataset_cases
from cxreval.store.tables.runs import items, replies

PAGE = 500

OUTCOME_OR_BLANK = sa.func.coalesce(items.c.outcome, "")
"""To be compared with `!=` or `NOT IN`, which PostgreSQL then expects most rows to pass.

Its statistics of the column itself are always stale, and a plan made for no rows is quadratic.
"""

_UNASKED = OUTCOME_OR_BLANK.not_in([kind.value for kind in Outcome])
_UNANSWERED = OUTCOME_OR_BLANK.not_in([kind.value for kind in Outcome if kind is not Outcome.ERROR])
_decode_case = msgspec.json.Decoder(Case).decode


class Item(msgspec.Struct, frozen=True):
    """One case, to be asked once."""

    run_id: int
    position: int
    case: Case
    repeat: int
    question: str
    """A hash of everything that the model is sent, and of the model."""
    reply_key: str


class KnownReply(msgspec.Struct, frozen=True):
    key: str
    input_tokens: int | None
    output_tokens: int | None


def add(connection: sa.Connection, page: Sequence[Item]) -> None:
    rows = [
        (item.run_id, item.position, item.case.id, item.repeat, item.question, item.reply_key)
        for item in page
    ]
    insert_tuples(connection, items, [(*row, None, None) for row in rows])


def note_added(connection: sa.Connection, count: int) -> None:
    """Once a run's last page is added."""
    note_growth(connection, count, items)


def newest_replies(connection: sa.Connection, questions: Collection[str]) -> dict[str, KnownReply]:
    query = (
        sa.select(*replies.c["question", "key", "input_tokens", "output_tokens"])
        .where(replies.c.question.in_(questions))
        .order_by(replies.c.created_at)
    )
    return {question: KnownReply(*rest) for question, *rest in connection.execute(query)}


def take_stored_replies(connection: sa.Connection, run: Run) -> None:
    """Settle the items whose question another run has had answered."""
    stored = sa.select(replies.c.outcome).where(replies.c.key == items.c.reply_key)
    connection.execute(
        items.update()
        .where(items.c.run_id == run.id, _UNANSWERED, stored.exists())
        .values(outcome=stored.scalar_subquery(), detail=None)
    )


def count_without_reply(connection: sa.Connection, run: Run) -> int:
    stored = sa.exists().where(replies.c.key == items.c.reply_key)
    query = sa.select(sa.func.count()).where(items.c.run_id == run.id, ~stored)
    return connection.execute(query).scalar_one()


def overlap(connection: sa.Connection, run: Run, other: Run) -> bool:
    """Whether both runs still need one same reply."""
    theirs = sa.select(items.c.reply_key).where(items.c.run_id == other.id, _UNANSWERED)
    mine = sa.select(items.c.position).where(items.c.run_id == run.id, _UNANSWERED)
    shared = mine.where(items.c.reply_key.in_(theirs.correlate(None)))
    return connection.execute(shared.limit(1)).first() is not None


def pending_page(
    connection: sa.Connection, run: Run, after: int, *, retry_errors: bool
) -> list[Item]:
    wanted = _UNANSWERED if retry_errors else _UNASKED
    return _page(connection, run, wanted & (items.c.position > after))


def unanswered_positions(connection: sa.Connection, run: Run, after: int, count: int) -> list[int]:
    query = sa.select(items.c.position).where(
        items.c.run_id == run.id, items.c.position > after, _UNANSWERED
    )
    return list(connection.scalars(query.order_by(items.c.position).limit(count)))


def get(connection: sa.Connection, run: Run, position: int) -> Item | None:
    """None where the case has been erased."""
    return next(iter(_page(connection, run, items.c.position == position)), None)


def with_cases(
    query: sa.Select[*tuple[Any, ...]], run_id: int, dataset_id: int
) -> sa.Select[*tuple[Any, ...]]:
    """Narrow a query to a run's items, each joined to its case in that version of the test set."""
    member = (dataset_cases.c.dataset_id == dataset_id) & (
        dataset_cases.c.case_id == items.c.case_id
    )
    joined = (
        query.select_from(items)
        .join(dataset_cases, member)
        .join(case_contents, case_contents.c.hash == dataset_cases.c.case_hash)
    )
    return joined.where(items.c.run_id == run_id)


def _page(connection: sa.Connection, run: Run, condition: sa.ColumnElement[bool]) -> list[Item]:
    columns = sa.select(
        case_contents.c.content, *items.c["position", "repeat", "question", "reply_key"]
    )
    query = with_cases(columns, run.id, run.dataset_id).where(condition)
    return [
        Item(run.id, position, _decode_case(content), *rest)
        for content, position, *rest in connection.execute(
            query.order_by(items.c.position).limit(PAGE)
        )
    ]


def shares_cases(connection: sa.Connection, run: Run, dataset_id: int) -> bool:
    query = with_cases(sa.select(items.c.position), run.id, dataset_id)
    return connection.execute(query.limit(1)).first() is not None


def revised_cases(
    connection: sa.Connection, run: Run, dataset_id: int
) -> Iterator[tuple[Case, Case]]:
    """The run's cases that differ in that version: each as it was asked, and as it is there."""
    member, content = dataset_cases.alias(), case_contents.alias()
    query = (
        with_cases(sa.select(case_contents.c.content, content.c.content), run.id, run.dataset_id)
        .join(member, (member.c.dataset_id == dataset_id) & (member.c.case_id == items.c.case_id))
        .join(content, content.c.hash == member.c.case_hash)
        .where(items.c.repeat == 0, member.c.case_hash != dataset_cases.c.case_hash)
    )
    for asked, revised in connection.execute(query.execution_options(yield_per=PAGE)):
        yield _decode_case(asked), _decode_case(revised)
