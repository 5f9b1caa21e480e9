"""Where reviewers disagree with a scoring, for its gate. The caller owns the transaction."""

from collections import defaultdict
from itertools import batched

import sqlalchemy as sa

from cxreval.domain.facts import Span
from cxreval.domain.flags import FlagKind
from cxreval.domain.reviews import Overrulings
from cxreval.domain.runs import Scoring
from cxreval.store import reviews
from cxreval.store.items import PAGE
from cxreval.store.tables.scores import flags, scores


def of_scoring(connection: sa.Connection, scoring: Scoring) -> Overrulings:
    """A ruling on a flag holds under any rules, since it is about the answer's words alone."""
    reviewed = reviews.of_run(connection, scoring.run_id)
    added: list[tuple[FlagKind, int]] = []
    dismissed: list[tuple[FlagKind, int]] = []
    ruled = [position for position, review in reviewed.items() if review.flags]
    for position, raised in _raised(connection, scoring, ruled).items():
        rulings = reviewed[position].flags
        machine = {kind for kind, _ in raised}
        unruled = raised - {(ruling.kind, ruling.span) for ruling in rulings}
        standing = {kind for kind, _ in unruled} | {one.kind for one in rulings if one.upheld}
        added += [(kind, position) for kind in standing - machine]
        dismissed += [(kind, position) for kind in machine - standing]
    verdicts = sum(ruling.overruled for review in reviewed.values() for ruling in review.verdicts)
    return Overrulings(added=added, dismissed=dismissed, verdicts=verdicts)


def _raised(
    connection: sa.Connection, scoring: Scoring, positions: list[int]
) -> dict[int, set[tuple[FlagKind, Span]]]:
    """The machine's flags on each of these answers that the scoring has reached."""
    own = (flags.c.scoring_id == scores.c.scoring_id) & (flags.c.position == scores.c.position)
    query = sa.select(scores.c.position, *flags.c["kind", "span_start", "span_end"])
    query = query.outerjoin_from(scores, flags, own).where(scores.c.scoring_id == scoring.id)
    raised: dict[int, set[tuple[FlagKind, Span]]] = defaultdict(set)
    for page in batched(positions, PAGE, strict=False):
        for position, kind, start, end in connection.execute(
            query.where(scores.c.position.in_(page))
        ):
            raised[position] |= {(FlagKind(kind), (start, end))} if kind else set()
    return raised
