"""The one way from a stored reply to text that may be shown."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import sqlalchemy as sa

from cxreval.domain.facts import Span
from cxreval.domain.flags import Flag, FlagKind, masked
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.replies import Outcome, Usage
from cxreval.domain.runs import ScoredAnswer, Scoring
from cxreval.domain.scores import Score
from cxreval.store.sealing import Sealer
from cxreval.store.tables.runs import items, masks, replies
from cxreval.store.tables.scores import flags, score_details, scores

_decode_score = msgspec.json.Decoder(Score).decode


def positions(connection: sa.Connection, scoring: Scoring, case: str | None = None) -> list[int]:
    """Of the scored items, or of one case's repeats."""
    query = sa.select(items.c.position).where(items.c.run_id == scoring.run_id)
    if case is not None:
        query = query.where(items.c.case_id == case)
    scored = query.join(scores, _same_item(scores, scoring))
    return sorted(connection.scalars(scored))


def read(
    connection: sa.Connection, key: WorkspaceKey, scoring: Scoring, positions: Collection[int]
) -> list[ScoredAnswer]:
    """In the order of their positions. Ask for a few hundred at a time."""
    wanted = (items.c.run_id == scoring.run_id) & items.c.position.in_(positions)
    # The score of an error that has since been retried must not show the new, unchecked reply.
    checked = (replies.c.key == items.c.reply_key) & (replies.c.outcome == scores.c.outcome)
    query = (
        sa.select(
            *scores.c["position", "case_id", "repeat", "outcome", "latency_s", "cost", "currency"],
            score_details.c.score,
            *replies.c[("sealed", "served_model", *Usage.__struct_fields__)],
            sa.func.coalesce(replies.c.detail, items.c.detail, "").label("detail"),
        )
        .join_from(items, scores, _same_item(scores, scoring))
        .join(score_details, _same_item(score_details, scoring))
        .outerjoin(replies, checked)
    )
    # Said of each table, or PostgreSQL reads them from their start for every page.
    bounds = min(positions, default=0), max(positions, default=0)
    near = (table.c.position.between(*bounds) for table in (scores, score_details))
    rows = connection.execute(query.where(wanted, *near).order_by(items.c.position)).all()
    hidden, raised = _masks(connection, wanted), _flags(connection, scoring, positions)
    sealer = Sealer(key)
    return [_answer(row, sealer, hidden[row.position], raised[row.position]) for row in rows]


def _same_item(table: sa.Table, scoring: Scoring) -> sa.ColumnElement[bool]:
    return (table.c.scoring_id == scoring.id) & (table.c.position == items.c.position)


def _masks(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> dict[int, list[Span]]:
    query = sa.select(items.c.position, masks.c.span_start, masks.c.span_end)
    query = query.join_from(items, masks, masks.c.reply_key == items.c.reply_key).where(wanted)
    spans = defaultdict(list)
    for position, start, end in connection.execute(query):
        spans[position].append((start, end))
    return spans


def _flags(
    connection: sa.Connection, scoring: Scoring, positions: Collection[int]
) -> dict[int, list[Flag]]:
    query = sa.select(flags).where(
        flags.c.scoring_id == scoring.id, flags.c.position.in_(positions)
    )
    raised = defaultdict(list)
    for row in connection.execute(query.order_by(flags.c.position, flags.c.ordinal)):
        span = (row.span_start, row.span_end)
        raised[row.position].append(Flag(FlagKind(row.kind), span, row.rule, row.reason))
    return raised


def _answer(
    row: sa.Row[*tuple[Any, ...]], sealer: Sealer, hidden: Iterable[Span], raised: Iterable[Flag]
) -> ScoredAnswer:
    text = masked(sealer.unseal(row.sealed), hidden) if row.sealed else ""
    usage = None
    if row.input_tokens is not None:
        usage = Usage(row.input_tokens, row.output_tokens, row.cached_tokens, row.reasoning_tokens)
    return ScoredAnswer(
        position=row.position,
        case=row.case_id,
        repeat=row.repeat,
        outcome=Outcome(row.outcome),
        text=text,
        detail=row.detail,
        score=_with_quotes(_decode_score(row.score), text),
        flags=tuple(raised),
        usage=usage,
        served_model=row.served_model,
        latency_s=row.latency_s,
        cost=row.cost,
        currency=row.currency,
    )


def _with_quotes(score: Score, text: str) -> Score:
    errors = tuple(
        msgspec.structs.replace(error, candidate_quote=text[slice(*error.candidate_span)])
        if error.candidate_span
        else error
        for error in score.errors
    )
    return msgspec.structs.replace(score, errors=errors)
