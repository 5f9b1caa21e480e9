"""Results as flat rows, for spreadsheets."""

from collections.abc import Sequence

from msgspec import Struct

from cxreval.analysis.records import Comparison, Estimate, Gate, Metric, Weaknesses

type Rows = list[dict[str, object]]


class Table(Struct, frozen=True):
    name: str
    rows: Rows

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


def _spread(name: str, estimate: Estimate | None) -> dict[str, object]:
    ends = {"": "value", "_low": "low", "_high": "high", "_n": "n"}
    return {name + end: estimate and getattr(estimate, field) for end, field in ends.items()}


def comparison_table(comparison: Comparison) -> Table:
    """A row for each run and baseline."""
    rows: Rows = [
        {
            "run": row.subject.run,
            "model": row.subject.model,
            "dataset": row.subject.dataset_version,
            "rubric": row.subject.rubric,
            "simulated": row.subject.simulated,
            "complete": row.complete,
            "cases": row.cases,
            "patients": row.patients,
            "draft_gold": row.draft_gold,
            **{k: v for metric in Metric for k, v in _spread(metric, row.metrics[metric]).items()},
            "distinct_answers": row.distinct_answers,
            "latency_median_s": row.latency_median_s,
            "latency_p95_s": row.latency_p95_s,
            "cost_per_case": row.cost_per_case,
            "currency": row.currency,
            "repeats": row.repeats,
            "repeat_spread": row.repeat_spread,
            "repeat_flips": row.repeat_flips,
        }
        for row in comparison.rows
    ]
    return Table("comparison", rows)


def difference_table(comparison: Comparison) -> Table:
    """A row for each pair of runs and metric."""
    rows: Rows = [
        {
            "run": pair.run,
            "against": pair.against,
            "metric": metric,
            **_spread("difference", found.estimate),
            "p": found.p,
            "p_adjusted": found.p_adjusted,
            "direction": found.direction,
            "cases": pair.cases,
            "fixed": pair.fixed,
            "broken": pair.broken,
        }
        for pair in comparison.pairs
        for metric, found in pair.differences.items()
        if found
    ]
    return Table("differences", rows)


def weakness_table(runs: Sequence[Weaknesses]) -> Table:
    rows: Rows = [
        {
            "run": run.summary.subject.run,
            "model": run.summary.subject.model,
            "facet": found.facet,
            "value": found.value,
            "cases": found.cases,
            "total": found.total,
            **_spread("sensitivity", found.sensitivity),
            **_spread("precision", found.precision),
            **{str(kind): count for kind, count in found.verdicts.items()},
            "shortfall": found.shortfall,
        }
        for run in runs
        for found in run.slices
    ]
    return Table("weaknesses", rows)


def gate_table(gate: Gate) -> Table:
    rows: Rows = [
        {
            "run": gate.run,
            "overall": gate.decision,
            "criterion": check.criterion,
            "decision": check.decision,
            "rule": "at least" if check.at_least else "at most",
            "threshold": check.threshold,
            **_spread("value", check.estimate),
            "value": check.value,
            "more_cases": check.more_cases,
            "more_patients": check.more_patients,
        }
        for check in gate.checks
    ]
    return Table("gate", rows)
