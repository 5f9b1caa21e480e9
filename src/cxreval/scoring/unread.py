"""Clauses that look abnormal but could not be read. They count for little, but never as normal."""

from collections.abc import Sequence

from cxreval.domain.facts import Priority, Span
from cxreval.scoring.ledger import Ledger, Subject
from cxreval.scoring.likeness import pieces, shared_wording
from cxreval.scoring.reports import Report
from cxreval.scoring.rubric import Rubric

MAX_CLAUSES = 12
"""Of one report. Past that, more unread text says nothing new about it."""

_LABEL = "unread clause"
_Clauses = dict[frozenset[str], Span]


def compare(
    truth: Report, answer: Report, gold_weights: Sequence[float], ledger: Ledger, rubric: Rubric
) -> bool:
    """Charge what has no like in the other report. Returns whether anything had one.

    A gold finding that could not be read keeps its own weight.
    """
    weight, least = rubric.priority.unread_weight, rubric.unread.alike_from
    any_alike = False
    if truth.reading.suspect:
        others = _wording(answer)
        weights = dict(zip(truth.reading.suspect, gold_weights, strict=False))
        for clause, span in _clauses(truth, truth.reading.suspect).items():
            alike, other = _closest(clause, others)
            subject = Subject(_LABEL, None, Priority.LOW, span, other if alike >= least else None)
            if alike >= least:
                any_alike = True
                ledger.matched(subject, weights.get(span, weight), [], [], [])
            else:
                ledger.missed(
                    subject,
                    weights.get(span, weight),
                    "unread_missed",
                    "the answer has nothing like it",
                )
    if answer.reading.suspect:
        others = _wording(truth)
        strange = [
            s
            for c, s in _clauses(answer, answer.reading.suspect).items()
            if _closest(c, others)[0] < least
        ]
        # Chat models write much that cannot be read, so it adds up ever more slowly.
        for number, span in enumerate(strange, 1):
            subject = Subject(_LABEL, None, Priority.LOW, None, span)
            ledger.invented(
                subject,
                weight / (2 * number),
                "unread_unsupported",
                "the reference has nothing like it",
                0.0,
            )
    return any_alike


def _clauses(report: Report, spans: Sequence[Span], limit: int = MAX_CLAUSES) -> _Clauses:
    clauses: _Clauses = {}
    for span in spans:
        if len(clauses) == limit:
            break
        clauses.setdefault(pieces(report.quote(span)), span)
    return clauses


def _wording(report: Report) -> _Clauses:
    """What the report says is wrong, whether it was read or not."""
    stated = [span for finding in report.findings for span in finding.spans]
    return _clauses(
        report, [*report.reading.suspect, *stated, *report.reading.unread], 8 * MAX_CLAUSES
    )


def _closest(clause: frozenset[str], others: _Clauses) -> tuple[float, Span | None]:
    return max(
        ((shared_wording(clause, other), span) for other, span in others.items()),
        default=(0.0, None),
    )
