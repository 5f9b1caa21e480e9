"""The gate's guard on promoted cases. Each one counts by itself, so no mean can hide it."""

from collections.abc import Sequence

from cxreval.analysis.frames import Results
from cxreval.analysis.pairs import shared_cases, shifted
from cxreval.analysis.records import Check, Criterion, Decision, Shift

MARGIN = 0.1


def regression_check(ours: Results, theirs: Results, promoted: Sequence[str]) -> Check:
    """A case regresses if it gains a serious error, or if its total falls by more than `MARGIN`."""
    fall = theirs.by_case(theirs.answers.total) - ours.by_case(ours.answers.total)
    worse = shifted(ours, theirs, Shift.BROKEN) | (fall.round(9) > MARGIN)
    shared = shared_cases(ours, theirs)
    row_of = {case: row for row, case in enumerate(ours.cohort.ids) if shared[row]}
    regressed = tuple(case for case in promoted if case in row_of and worse[row_of[case]])
    untested = tuple(case for case in promoted if case not in row_of)
    decision = Decision.INSUFFICIENT if untested else Decision.PASS
    return Check(
        criterion=Criterion.REGRESSION,
        decision=Decision.FAIL if regressed else decision,
        threshold=0,
        at_least=False,
        value=len(regressed),
        case_ids=regressed or untested,
    )
