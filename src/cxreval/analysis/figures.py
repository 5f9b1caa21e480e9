"""Numbers as people read them, the same everywhere."""

from collections.abc import Iterator, Sequence

from cxreval.analysis.records import (
    Check,
    Criterion,
    Difference,
    Direction,
    Estimate,
    Metric,
    Pair,
    Summary,
)

ABSENT = "–"

METRIC_GROUPS = (
    (Metric.TOTAL, Metric.NORMAL_TOTAL, Metric.ABNORMAL_TOTAL),
    (Metric.SENSITIVITY, Metric.HIGH_SENSITIVITY, Metric.CRITICAL_SENSITIVITY, Metric.PRECISION),
    (Metric.DETECTION, Metric.LOCALISATION, Metric.DESCRIPTION, Metric.LOGIC, Metric.HALLUCINATION),
    (Metric.SERIOUS_INVENTIONS, Metric.NONCOMPLIANT, Metric.FAILURES, Metric.UNREAD),
)
"""Every metric, in the order in which tables show them."""

_HEADLINE = (Metric.TOTAL, Metric.SENSITIVITY, Metric.CRITICAL_SENSITIVITY)
_COUNTS = (Criterion.PHI, Criterion.INAPPROPRIATE, Criterion.OVERCONFIDENT, Criterion.REGRESSION)


def percent(value: float, sign: str = "") -> str:
    """One miss in thousands never rounds to 100%, nor one fault to 0%."""
    if not sign and 1e-9 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if not sign and 0.9995 <= value < 1 - 1e-9 else f"{value:{sign}z.1%}"


def figure(metric: Metric, value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return ABSENT
    sign = "+" if signed else ""
    return (
        percent(value, sign) if metric.is_rate or metric is Metric.UNREAD else f"{value:{sign}z.3f}"
    )


def interval(metric: Metric, estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return ""
    low, high = (figure(metric, end, signed=signed) for end in (estimate.low, estimate.high))
    if high.startswith("<"):
        return high
    if low.startswith(">"):
        return low
    return f"{low}, {high}" if signed else f"{low.removesuffix('%')}–{high}"


def check_figures(check: Check) -> tuple[str, str, str]:
    """The requirement, the result and its interval."""
    relation = "≥" if check.at_least else "≤"
    if check.criterion in _COUNTS:
        return f"{relation} {check.threshold:,.0f}", f"{check.value:,.0f}", ""
    like = Metric.TOTAL if check.criterion is Criterion.TOTAL_LOSS else Metric.SENSITIVITY
    signed = check.criterion.is_loss
    return (
        f"{relation} {figure(like, check.threshold, signed=signed)}",
        figure(like, check.value, signed=signed),
        interval(like, check.estimate, signed=signed),
    )


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def seconds(value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{1000 * value:.0f} ms" if value < 0.9995 else f"{value:.1f} s"


def money(value: float | None, currency: str | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.{2 if value >= 1 or not value else 4 if value >= 0.001 else 6}f} {currency}"


def run_facts(rows: Sequence[Summary]) -> Iterator[tuple[str, list[str]]]:
    """The lines of a comparison that have no interval: a phrase's key, and a cell a row."""
    yield "cases", [f"{row.cases:,}" for row in rows]
    yield "distinct", [f"{row.distinct_answers:,}" for row in rows]
    yield "latency", [seconds(row.latency_median_s) for row in rows]
    yield "latency_p95", [seconds(row.latency_p95_s) for row in rows]
    yield "cost", [money(row.cost_per_case, row.currency) for row in rows]
    if any(row.repeat_spread is not None for row in rows):
        yield "repeat_spread", [figure(Metric.TOTAL, row.repeat_spread) for row in rows]
        yield "repeat_flips", [figure(Metric.FAILURES, row.repeat_flips) for row in rows]


def differences_to_show(pair: Pair) -> Iterator[tuple[Metric, Difference]]:
    """The headline differences, and any other that is clear."""
    for metric in (metric for group in METRIC_GROUPS for metric in group):
        found = pair.differences[metric]
        if found and (metric in _HEADLINE or found.direction is not Direction.UNCLEAR):
            yield metric, found
