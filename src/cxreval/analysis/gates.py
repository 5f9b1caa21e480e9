"""Whether a run may ship: each criterion passes, fails, or lacks the evidence to say."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from cxreval.analysis.frames import Results
from cxreval.analysis.metrics import applicable_sums, estimate
from cxreval.analysis.pairs import difference, shared_cases
from cxreval.analysis.records import (
    CaseFilter,
    Check,
    Criterion,
    Decision,
    Estimate,
    Metric,
    Shift,
    Summary,
)
from cxreval.analysis.statistics import (
    CHANGES,
    SCORES,
    Bounds,
    effective_size,
    exact_bounds,
    unseen_bounds,
)
from cxreval.domain.flags import FlagKind
from cxreval.domain.rubrics import GateRules

_FARTHEST = 10_000_000
"""A figure that this many patients would not decide sits on its threshold."""

Forecast = Callable[[int], Bounds]
"""The interval that so many patients would give, if the figure held."""


def run_checks(summary: Summary, results: Results, rules: GateRules) -> Iterator[Check]:
    expected = summary.dataset_cases * summary.repeats
    yield _whole(Criterion.COMPLETE, len(results) / expected, summary.complete)
    for metric, threshold in (
        (Metric.CRITICAL_SENSITIVITY, rules.critical_sensitivity),
        (Metric.HIGH_SENSITIVITY, rules.high_sensitivity),
        (Metric.SERIOUS_INVENTIONS, rules.serious_inventions_on_normal),
    ):
        yield _rate(summary, results, metric, threshold, rules.confidence)
    yield _failures(results, expected, rules.failed_calls)


def flag_check(kind: FlagKind, answers: int) -> Check:
    return Check(
        criterion=Criterion(kind),
        decision=Decision.FAIL if answers else Decision.PASS,
        threshold=0,
        at_least=False,
        value=answers,
        cases=CaseFilter(flag=kind, reviewed=True),
    )


def _whole(criterion: Criterion, share: float, whole: bool) -> Check:
    """The cases left out might be the hard ones, so part of a test set can never pass."""
    decision = Decision.PASS if whole else Decision.INSUFFICIENT
    return Check(criterion=criterion, decision=decision, threshold=1, at_least=True, value=share)


def _failures(results: Results, expected: int, threshold: float) -> Check:
    failed = int((~results.answered).sum())
    share = failed / len(results) if len(results) else None
    if failed / expected > threshold:
        decision = Decision.FAIL
    else:
        # An unfinished run may yet come back under the line.
        within = share is not None and share <= threshold
        decision = Decision.PASS if within else Decision.INSUFFICIENT
    return Check(
        criterion=Criterion.FAILURES,
        decision=decision,
        threshold=threshold,
        at_least=False,
        value=share,
        cases=CaseFilter(metric=Metric.FAILURES, faults=True),
    )


def _rate(
    summary: Summary, results: Results, metric: Metric, threshold: float, confidence: float
) -> Check:
    sums = applicable_sums(results, metric)
    found = estimate(sums, metric, confidence)
    at_least = not metric.lower_is_better
    # With no such case yet, the forecast is for a faultless model.
    share = found.value if found else float(at_least)
    worth = effective_size(sums) / found.patients if found else 1.0

    def forecast(patients: int) -> Bounds:
        low, high = exact_bounds(share, worth * patients, confidence)
        return float(low), float(high)

    check = _by_interval(Criterion(metric), found, threshold, at_least, forecast, summary.cases)
    return structs.replace(check, cases=CaseFilter(metric=metric, faults=True))


def loss_checks(ours: Results, theirs: Results, against: str, rules: GateRules) -> Iterator[Check]:
    """Non-inferiority: the whole interval of the change must lie above minus the margin."""
    shared, cases = int(shared_cases(ours, theirs).sum()), len(ours.cohort.ids)
    yield _whole(Criterion.SHARED_CASES, shared / cases, shared == cases)
    for metric, margin in (
        (Metric.TOTAL, rules.total_margin),
        (Metric.CRITICAL_SENSITIVITY, rules.sensitivity_margin),
        (Metric.HIGH_SENSITIVITY, rules.sensitivity_margin),
    ):
        change = difference(ours, theirs, metric, rules.confidence)
        found = change.estimate if change else None
        forecast = _change_forecast(found, rules.confidence)
        if found:
            low, high = forecast(found.patients)
            found = structs.replace(found, low=low, high=high)
        check = _by_interval(Criterion(f"{metric}_loss"), found, -margin, True, forecast, shared)
        worse = CaseFilter(metric=metric, faults=True, against=against, shift=Shift.WORSE)
        yield structs.replace(check, cases=worse)


def _change_forecast(found: Estimate | None, confidence: float) -> Forecast:
    """Never narrower than unseen patients allow: agreeing on a few cases proves no equivalence."""
    now = found or Estimate(0.0, 0.0, 0.0, 1, 1)
    if (now.low, now.high) == unseen_bounds(now.value, now.patients, CHANGES, confidence):
        # No patient varied, so there is no spread of its own to shrink.
        now = structs.replace(now, low=now.value, high=now.value)

    def forecast(patients: int) -> Bounds:
        low, high = unseen_bounds(now.value, patients, CHANGES, confidence)
        shrink = math.sqrt(now.patients / patients)
        return (
            min(low, now.value + (now.low - now.value) * shrink),
            max(high, now.value + (now.high - now.value) * shrink),
        )

    return forecast


def _by_interval(
    criterion: Criterion,
    found: Estimate | None,
    threshold: float,
    at_least: bool,
    forecast: Forecast,
    cases: int,
) -> Check:
    def decide(bounds: Bounds) -> Decision:
        low, high = bounds
        if low >= threshold if at_least else high <= threshold:
            return Decision.PASS
        wrong_side = high < threshold if at_least else low > threshold
        return Decision.FAIL if wrong_side else Decision.INSUFFICIENT

    # With nothing measured the figure could be anything, which only a waived criterion accepts.
    unknown = CHANGES if criterion.is_loss else SCORES
    decision = decide((found.low, found.high) if found else unknown)
    more_patients = more_cases = None
    if decision is Decision.INSUFFICIENT:
        have = found.patients if found else 0
        need = _fewest(have, lambda n: decide(forecast(n)) is not Decision.INSUFFICIENT)
        more_patients = need and need - have
        more_cases = math.ceil(cases * more_patients / have) if more_patients and have else None
    return Check(
        criterion=criterion,
        decision=decision,
        threshold=threshold,
        at_least=at_least,
        value=found.value if found else None,
        estimate=found,
        more_cases=more_cases,
        more_patients=more_patients,
    )


def _fewest(too_few: int, decides: Callable[[int], bool]) -> int | None:
    sizes = range(too_few + 1, _FARTHEST)
    at = bisect_left(sizes, True, key=decides)
    return sizes[at] if at < len(sizes) else None


def overall(checks: Sequence[Check]) -> tuple[Decision, int | None]:
    """The decision, and how many more cases would make one: one failure, or passes throughout."""
    if any(check.decision is Decision.FAIL for check in checks):
        return Decision.FAIL, None
    undecided = [check for check in checks if check.decision is Decision.INSUFFICIENT]
    if not undecided:
        return Decision.PASS, None
    failing = [
        check.more_cases
        for check in undecided
        if check.more_cases
        and check.value is not None
        and (check.value < check.threshold) == check.at_least
    ]
    needs = [check.more_cases for check in undecided if check.more_cases]
    if failing:
        return Decision.INSUFFICIENT, min(failing)
    return Decision.INSUFFICIENT, max(needs) if len(needs) == len(undecided) else None
