"""Scorings, and the rows that each one writes. The caller owns the transaction."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.flags import Flag, FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import Scoring
from cxreval.store.items import OUTCOME_OR_BLANK, PAGE, with_cases
from cxreval.store.marks import Marks, Unscored, Values
from cxreval.store.sql import insert_or_ignore, insert_tuples, note_growth
from cxreval.store.tables import now
from cxreval.store.tables.datasets import case_contents
from cxreval.store.tables.runs import items, judgements, masks, replies
from cxreval.store.tables.scores import flags, score_details, scores, scorings, verdicts

_decode_flags = msgspec.json.Decoder(tuple[Flag, ...]).decode


def find_or_add(connection: sa.Connection, fields: Mapping[str, Any]) -> Scoring:
    same = [scorings.c[name] == fields[name] for name in ("run_id", "dataset_id", "version")]
    insert_or_ignore(connection, scorings, [{**fields, "revision": 0, "created_at": now()}])
    return _listing(connection, *same)[0]


def get(connection: sa.Connection, scoring_id: int) -> Scoring:
    return _listing(connection, scorings.c.id == scoring_id)[0]


def of_run(connection: sa.Connection, run_id: int) -> list[Scoring]:
    """Oldest first."""
    return _listing(connection, scorings.c.run_id == run_id)


def _listing(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Scoring]:
    query = sa.select(scorings).where(*conditions).order_by(scorings.c.id)
    return [msgspec.convert(row, Scoring) for row in connection.execute(query).mappings()]


def count(connection: sa.Connection, scoring_id: int) -> int:
    query = sa.select(sa.func.count()).where(scores.c.scoring_id == scoring_id)
    return connection.execute(query).scalar_one()


def count_unscored(connection: sa.Connection, scoring: Scoring) -> int:
    count: int = connection.execute(_unscored(sa.select(sa.func.count()), scoring)).scalar_one()
    return count


def unscored_page(connection: sa.Connection, scoring: Scoring, after: int) -> list[Unscored]:
    columns = sa.select(
        *items.c["position", "case_id", "repeat", "reply_key", "outcome"],
        case_contents.c.content,
        *replies.c["sealed", "latency_s", "cost", "currency"],
    )
    query = (
        _unscored(columns, scoring)
        .outerjoin(replies, replies.c.key == items.c.reply_key)
        .where(items.c.position > after)
        .order_by(items.c.position)
        .limit(PAGE)
    )
    return [Unscored(*row) for row in connection.execute(query)]


def _unscored(query: sa.Select[*tuple[Any, ...]], scoring: Scoring) -> sa.Select[*tuple[Any, ...]]:
    """Items that have an outcome, and either no score or that of an error since retried."""
    # A look-up a row, and no join: PostgreSQL cannot know how many scores there are by now.
    scored = sa.select(scores.c.outcome).where(
        scores.c.scoring_id == scoring.id, scores.c.position == items.c.position
    )
    asked = with_cases(query, scoring.run_id, scoring.dataset_id)
    return asked.where(sa.func.coalesce(scored.scalar_subquery(), "") != OUTCOME_OR_BLANK)


def save(
    connection: sa.Connection, scoring: Scoring, marked: Sequence[tuple[Unscored, Marks]]
) -> None:
    """Safe to repeat: a restart of the database frees the lock that keeps two scorers apart."""
    revise = scorings.update().where(scorings.c.id == scoring.id)
    connection.execute(revise.values(revision=scorings.c.revision + 1))
    kept = _make_way(connection, scoring, [item.position for item, _ in marked])
    marked = [(item, marks) for item, marks in marked if item.position not in kept]
    rows: dict[sa.Table, list[Values]] = {scores: [], score_details: [], verdicts: [], flags: []}
    for item, marks in marked:
        key = (scoring.id, item.position)
        rows[scores].append((*key, *_score_values(item, marks)))
        rows[score_details].append((*key, marks.details))
        rows[verdicts] += [(*key, at, *values) for at, values in enumerate(marks.verdicts)]
        rows[flags] += [
            (*key, at, flag.kind.value, *flag.span, flag.rule, flag.reason)
            for at, flag in enumerate(marks.flags)
        ]
    for table, values in rows.items():
        insert_tuples(connection, table, values)
    hidden = [
        {"reply_key": item.reply_key, "span_start": flag.span[0], "span_end": flag.span[1]}
        for item, marks in marked
        for flag in marks.flags
        if flag.kind is FlagKind.PHI
    ]
    insert_or_ignore(connection, masks, hidden)


def note_saved(connection: sa.Connection, count: int) -> None:
    """Once a scoring's last page is saved."""
    note_growth(connection, count, scores, score_details, verdicts, flags)


def _make_way(connection: sa.Connection, scoring: Scoring, positions: Collection[int]) -> set[int]:
    """Drop these positions' scores of errors, and give those that have a score to stay."""
    query = sa.select(scores.c.position, scores.c.outcome).where(
        scores.c.scoring_id == scoring.id, scores.c.position.between(min(positions), max(positions))
    )
    stored = dict(connection.execute(query).all())
    if retried := {at for at in positions if stored.get(at) == Outcome.ERROR.value}:
        for table in (scores, score_details, verdicts):
            mine = table.delete().where(table.c.scoring_id == scoring.id)
            connection.execute(mine.where(table.c.position.in_(retried)))
    return stored.keys() - retried


def _score_values(item: Unscored, marks: Marks) -> Values:
    patient, *figures = marks.figures
    kinds = [flag.kind for flag in marks.flags]
    return (
        *(item.case_id, item.repeat, patient, item.outcome),
        *figures,
        *map(kinds.count, (FlagKind.PHI, FlagKind.INAPPROPRIATE, FlagKind.OVERCONFIDENT)),
        *(marks.answer_hash, item.latency_s, item.cost, item.currency),
    )


def stored_judgements(
    connection: sa.Connection, judge_version: str, reply_keys: Collection[str]
) -> dict[str, tuple[Flag, ...]]:
    query = sa.select(judgements.c.reply_key, judgements.c.flags).where(
        judgements.c.judge_version == judge_version, judgements.c.reply_key.in_(reply_keys)
    )
    return {key: _decode_flags(text) for key, text in connection.execute(query)}


def save_judgement(
    connection: sa.Connection, judge_version: str, reply_key: str, raised: Sequence[Flag]
) -> None:
    text = msgspec.json.encode(raised).decode()
    row = {"reply_key": reply_key, "judge_version": judge_version, "flags": text}
    insert_or_ignore(connection, judgements, [row])
