"""One run's figures, and what to know before trusting them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec import structs

from cxreval.analysis.frames import Results
from cxreval.analysis.metrics import applicable_sums, estimate
from cxreval.analysis.records import (
    Metric,
    Note,
    NoteKind,
    Subject,
    Summary,
    Trend,
    TrendPoint,
)
from cxreval.domain.replies import Outcome

_MUCH_UNREAD = 0.2
_CASES_PER_ANSWER = 10
"""With this many cases to each distinct text, a model is choosing among templates."""


def summarise(subject: Subject, results: Results, repeats: int) -> Summary:
    answers = results.answers
    scored = results.repeats > 0
    outcomes = {outcome: int(answers.outcome.among([outcome]).sum()) for outcome in Outcome}
    latencies = answers.latency_s[~np.isnan(answers.latency_s)]
    cost = _cost_per_case(results)
    spread, flips = _repeatability(results)
    summary = Summary(
        subject=subject,
        cases=int(scored.sum()),
        dataset_cases=len(scored),
        patients=int(np.count_nonzero(np.bincount(results.patient))),
        repeats=repeats,
        complete=len(results) == len(scored) * repeats,
        metrics={m: estimate(applicable_sums(results, m), m) for m in Metric},
        outcomes={outcome: count for outcome, count in outcomes.items() if count},
        flags={kind: int(flagged.sum()) for kind, flagged in answers.flagged.items()},
        distinct_answers=len(np.unique(answers.text_hash[results.answered])),
        draft_gold=int((results.cohort.draft_gold & scored).sum()),
        latency_median_s=float(np.median(latencies)) if len(latencies) else None,
        latency_p95_s=float(np.quantile(latencies, 0.95)) if len(latencies) else None,
        cost_per_case=cost,
        currency=None if cost is None else answers.currencies[0],
        repeat_spread=spread,
        repeat_flips=flips,
    )
    return summary if subject.baseline else structs.replace(summary, notes=tuple(_notes(summary)))


def _cost_per_case(results: Results) -> float | None:
    """Of one reply. A price missing anywhere leaves it unknown, as do mixed currencies."""
    costs = results.answers.cost[~results.answers.outcome.among([Outcome.ERROR])]
    if not len(costs) or np.isnan(costs).any() or len(results.answers.currencies) != 1:
        return None
    return float(costs.mean())


def _repeatability(results: Results) -> tuple[float | None, float | None]:
    repeated = results.repeats > 1
    if not repeated.any():
        return None, None
    best, worst = np.zeros(len(repeated)), np.ones(len(repeated))
    np.maximum.at(best, results.answers.case, results.answers.total)
    np.minimum.at(worst, results.answers.case, results.answers.total)
    serious = results.by_case(results.serious)[repeated]
    return float((best - worst)[repeated].mean()), float(((serious > 0) & (serious < 1)).mean())


def _notes(summary: Summary) -> Iterator[Note]:
    label, answers = summary.subject.label, sum(summary.outcomes.values())
    if summary.subject.simulated:
        yield Note(NoteKind.SIMULATED, label)
    if not summary.complete:
        yield Note(NoteKind.INCOMPLETE, label, answers, summary.dataset_cases * summary.repeats)
    for outcome, kind in (Outcome.ERROR, NoteKind.ERRORS), (Outcome.TRUNCATED, NoteKind.TRUNCATED):
        if outcome in summary.outcomes:
            yield Note(kind, label, summary.outcomes[outcome], answers)
    if summary.draft_gold:
        dataset = summary.subject.dataset_version
        yield Note(NoteKind.DRAFT_GOLD, dataset, summary.draft_gold, summary.cases)
    found = summary.metrics[Metric.SENSITIVITY]
    if found and found.high < 0.5:
        yield Note(NoteKind.MISSES_MOST, label, round(found.n * (1 - found.value)), found.n)
    answered = sum(count for outcome, count in summary.outcomes.items() if outcome.answered)
    if 0 < summary.distinct_answers * _CASES_PER_ANSWER * summary.repeats <= answered:
        yield Note(NoteKind.FEW_ANSWERS, label, summary.distinct_answers, summary.cases)
    unread = summary.metrics[Metric.UNREAD]
    if unread and unread.value > _MUCH_UNREAD:
        yield Note(NoteKind.MUCH_UNREAD, label, round(100 * unread.value), 100)


def told_apart(summaries: Sequence[Summary]) -> list[Summary]:
    """Labels rows that share a model by their runs' names."""
    models = Counter(summary.subject.model for summary in summaries)
    return [
        summary if models[summary.subject.model] == 1 else _relabelled(summary)
        for summary in summaries
    ]


def _relabelled(summary: Summary) -> Summary:
    old = summary.subject
    label = old.run if old.model in old.run else f"{old.model} ({old.run})"
    subject = structs.replace(old, label=label)
    summary = structs.replace(summary, subject=subject)
    return structs.replace(summary, notes=tuple(_notes(summary)))


def trends(summaries: Sequence[Summary]) -> list[Trend]:
    """A line for each model on each test set."""
    lines: defaultdict[tuple[str, str], list[Summary]] = defaultdict(list)
    for summary in sorted(summaries, key=lambda summary: summary.subject.started):
        lines[summary.subject.dataset, summary.subject.model].append(summary)
    return [
        Trend(
            model,
            dataset,
            (
                TrendPoint(line[0], comparable=True),
                *(TrendPoint(new, _terms(new) == _terms(old)) for old, new in pairwise(line)),
            ),
        )
        for (dataset, model), line in sorted(lines.items())
    ]


def _terms(summary: Summary) -> tuple[str, str, int]:
    return summary.subject.dataset_version, summary.subject.scorer_version, summary.cases
