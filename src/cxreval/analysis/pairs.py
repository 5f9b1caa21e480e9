"""Two runs on the cases that both have."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from cxreval.analysis.frames import Mask, Results
from cxreval.analysis.metrics import counted, patient_sums
from cxreval.analysis.records import Difference, Direction, Estimate, Metric, Pair, Shift
from cxreval.analysis.statistics import CONFIDENCE, difference_interval, holm, paired_p

_TIE = 1e-9


def shared_cases(ours: Results, theirs: Results) -> Mask:
    return (ours.repeats > 0) & (theirs.repeats > 0)


def shifted(ours: Results, theirs: Results, shift: Shift) -> Mask:
    """The cases that moved in that way. A case is bad if at least half of its repeats are."""
    if shift in (Shift.BETTER, Shift.WORSE):
        gain = ours.by_case(ours.answers.total) - theirs.by_case(theirs.answers.total)
        return gain > _TIE if shift is Shift.BETTER else gain < -_TIE
    bad, good = (theirs, ours) if shift is Shift.FIXED else (ours, theirs)
    return (bad.by_case(bad.serious) >= 0.5) & (good.by_case(good.serious) < 0.5)


def difference(
    ours: Results, theirs: Results, metric: Metric, confidence: float = CONFIDENCE
) -> Difference | None:
    cases = shared_cases(ours, theirs)
    a, b = patient_sums(ours, metric, cases), patient_sums(theirs, metric, cases)
    if not (a.bottom.any() and b.bottom.any()):
        return None
    applies = (a.bottom > 0) | (b.bottom > 0)
    a, b = a.only(applies), b.only(applies)
    low, high = difference_interval(a, b, confidence)
    estimate = Estimate(a.ratio - b.ratio, low, high, counted(a.bottom.sum()), len(a.top))
    return _judged(metric, estimate, p := paired_p(a, b), p)


def _judged(metric: Metric, estimate: Estimate, p: float, adjusted: float) -> Difference:
    direction = Direction.UNCLEAR
    if adjusted < 1 - CONFIDENCE:
        better = (estimate.value < 0) == metric.lower_is_better
        direction = Direction.BETTER if better else Direction.WORSE
    return Difference(estimate, p, adjusted, direction)


def pair(run: str, ours: Results, against: str, theirs: Results) -> Pair:
    return Pair(
        run=run,
        against=against,
        cases=int(np.count_nonzero(shared_cases(ours, theirs))),
        fixed=int(np.count_nonzero(shifted(ours, theirs, Shift.FIXED))),
        broken=int(np.count_nonzero(shifted(ours, theirs, Shift.BROKEN))),
        differences={metric: difference(ours, theirs, metric) for metric in Metric},
    )


def turned(original: Pair) -> Pair:
    """The same pair, seen from the other run."""

    def negated(metric: Metric, old: Difference) -> Difference:
        was = old.estimate
        estimate = structs.replace(was, value=0.0 - was.value, low=-was.high, high=-was.low)
        return _judged(metric, estimate, old.p, old.p_adjusted)

    return Pair(
        run=original.against,
        against=original.run,
        cases=original.cases,
        fixed=original.broken,
        broken=original.fixed,
        differences={m: old and negated(m, old) for m, old in original.differences.items()},
    )


def adjusted(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
    """With many runs there are many pairs, and some would differ by chance alone."""
    differences = [dict(one.differences) for one in pairs]
    for metric in Metric:
        tested = [(table, found) for table in differences if (found := table[metric])]
        for (table, found), p in zip(tested, holm([found.p for _, found in tested]), strict=True):
            table[metric] = _judged(metric, found.estimate, found.p, p)
    return tuple(
        structs.replace(one, differences=table)
        for one, table in zip(pairs, differences, strict=True)
    )
