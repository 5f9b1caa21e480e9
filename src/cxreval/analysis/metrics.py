"""What each figure counts. Summaries, tests, gates and case lists all take it from here."""

import numpy as np

from cxreval.analysis.frames import Findings, Mask, Results
from cxreval.analysis.records import Estimate, Metric
from cxreval.analysis.statistics import (
    CONFIDENCE,
    Floats,
    Sums,
    mean_interval,
    rate_interval,
)
from cxreval.domain.facts import Priority
from cxreval.domain.scores import Dimension, VerdictKind

_REPORTABLE = (Priority.LOW, Priority.MEDIUM, Priority.HIGH, Priority.CRITICAL)
_PRIORITIES = {
    Metric.CRITICAL_SENSITIVITY: (Priority.CRITICAL,),
    Metric.HIGH_SENSITIVITY: (Priority.HIGH, Priority.CRITICAL),
    Metric.SENSITIVITY: _REPORTABLE,
    Metric.PRECISION: _REPORTABLE,
}
_SUPPORTED = (VerdictKind.MATCHED, VerdictKind.PARTIAL)
_REPORTED = (*_SUPPORTED, VerdictKind.WRONG_SIDE, VerdictKind.INVENTED)


def finding_parts(findings: Findings, metric: Metric) -> tuple[Mask, Mask]:
    """For a sensitivity or the precision: the hits, and the findings that count."""
    if metric is Metric.PRECISION:
        hit, counts = findings.kind.among(_SUPPORTED), findings.kind.among(_REPORTED)
    else:
        hit = findings.kind.among([VerdictKind.MATCHED])
        counts = ~findings.kind.among([VerdictKind.INVENTED])
    counts &= findings.priority.among(_PRIORITIES[metric])
    return hit & counts, counts


def parts(results: Results, metric: Metric) -> tuple[Floats, Floats]:
    """What each answer adds to the figure's numerator and to its denominator."""
    if metric in _PRIORITIES:
        hit, counts = finding_parts(results.answers.findings, metric)
        return results.count(hit), results.count(counts)
    value, applies = _answer_values(results, metric)
    return np.where(applies, value, 0.0), applies.astype(np.float64)


def _answer_values(results: Results, metric: Metric) -> tuple[Floats | Mask, Mask]:
    answers = results.answers
    every = np.ones(len(results), bool)
    match metric:
        case Metric.TOTAL:
            return answers.total, every
        case Metric.NORMAL_TOTAL:
            return answers.total, answers.normal
        case Metric.ABNORMAL_TOTAL:
            return answers.total, ~answers.normal
        case Metric.SERIOUS_INVENTIONS:
            invented = answers.findings.kind.among([VerdictKind.INVENTED])
            found = results.count(invented & answers.findings.serious) > 0
            # A failed call invents nothing, and is no evidence of restraint.
            return found, answers.normal & results.answered
        case Metric.NONCOMPLIANT:
            flagged = [answers.flagged[kind] for kind in results.failing_flags]
            return np.any([~every, *flagged], axis=0), every
        case Metric.FAILURES:
            return ~results.answered, every
        case Metric.UNREAD:
            return answers.unread, results.answered
        case _:
            values = answers.dimensions[Dimension(metric)]
            return values, ~np.isnan(values)


def patient_sums(results: Results, metric: Metric, cases: Mask | None = None) -> Sums:
    """An entry for every patient of the test set, so that two runs line up."""
    weight = results.weight if cases is None else results.weight * cases[results.answers.case]
    top, bottom = (
        np.bincount(results.patient, part * weight, results.cohort.patients).astype(np.float64)
        for part in parts(results, metric)
    )
    return Sums(top, bottom)


def applicable_sums(results: Results, metric: Metric) -> Sums:
    """Only the patients to whom the figure applies."""
    sums = patient_sums(results, metric)
    return sums.only(sums.bottom > 0)


def estimate(sums: Sums, metric: Metric, confidence: float = CONFIDENCE) -> Estimate | None:
    if not len(sums.top):
        return None
    low, high = (rate_interval if metric.is_rate else mean_interval)(sums, confidence)
    return Estimate(sums.ratio, low, high, counted(sums.bottom.sum()), len(sums.top))


def counted(weight: float) -> int:
    """A weighted count as a whole number. Something seen in only one repeat is still one."""
    return max(1, round(weight)) if weight > 0 else 0
