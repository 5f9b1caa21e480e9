"""Where a run does worse than it does overall."""

from collections.abc import Iterator, Sequence

import numpy as np

from cxreval.analysis.frames import AGE_GROUPS, Findings, Indices, Mask, Results, Words
from cxreval.analysis.metrics import counted, finding_parts
from cxreval.analysis.records import (
    Confusion,
    Estimate,
    Facet,
    HeatMap,
    HeatRow,
    Metric,
    Slice,
    Summary,
    Weaknesses,
)
from cxreval.analysis.statistics import CONFIDENCE, Sums, effective_sizes, exact_bounds
from cxreval.domain.facts import Priority
from cxreval.domain.scores import VerdictKind

_MOST_CONFUSIONS = 50
_NATURAL_ORDER: dict[Facet, list[str]] = {
    Facet.AGE: [*AGE_GROUPS, ""],
    Facet.PRIORITY: [*reversed(Priority)],
}


def facet_columns(results: Results, facet: Facet) -> list[Words]:
    """A value for each finding or for each case, as the facet divides. Each tag is a column."""
    findings, cohort = results.answers.findings, results.cohort
    return {
        Facet.CATEGORY: [findings.category],
        Facet.CONCEPT: [findings.concept],
        Facet.REGION: [findings.region],
        Facet.PRIORITY: [findings.priority],
        Facet.AGE: [cohort.age_group],
        Facet.SEX: [cohort.sex],
        Facet.VIEW: [cohort.view],
        Facet.TAG: list(cohort.tags.values()),
    }[facet]


def weaknesses(summary: Summary, results: Results) -> Weaknesses:
    slices = [
        found
        for facet in Facet
        for column in facet_columns(results, facet)
        for found in _slices(summary, results, facet, column)
    ]
    slices.sort(key=lambda found: (-found.shortfall, -found.cases))
    confusions = _confusions(results.answers.findings)
    return Weaknesses(summary=summary, slices=tuple(slices), confusions=confusions)


def _slices(summary: Summary, results: Results, facet: Facet, column: Words) -> Iterator[Slice]:
    if column.among([""]).all():
        return
    findings, size = results.answers.findings, len(column.words)
    if facet.of_findings:
        codes = column.codes.astype(np.intp)
        member, answer = _distinct_pairs(codes, findings.answer)
    else:
        member, answer = column.codes[results.answers.case].astype(np.intp), np.arange(len(results))
        codes = member[findings.answer]
    weights = np.bincount(member, results.weight[answer], size)
    totals = np.bincount(member, (results.weight * results.answers.total)[answer], size)
    cases = np.bincount(_distinct_pairs(member, results.answers.case[answer])[0], minlength=size)
    rates = {m: _rates(results, codes, size, m) for m in (Metric.SENSITIVITY, Metric.PRECISION)}
    kinds = {
        kind: np.bincount(codes[findings.kind.among([kind])], minlength=size)
        for kind in VerdictKind
    }
    for code in np.flatnonzero(cases):
        if facet is Facet.TAG and not column.words[code]:
            continue
        gaps = [
            overall.value - own.high
            for metric in rates
            if (own := rates[metric][code]) and (overall := summary.metrics[metric])
        ]
        yield Slice(
            facet=facet,
            value=column.words[code],
            cases=int(cases[code]),
            total=float(totals[code] / weights[code]),
            sensitivity=rates[Metric.SENSITIVITY][code],
            precision=rates[Metric.PRECISION][code],
            verdicts={kind: int(counts[code]) for kind, counts in kinds.items()},
            shortfall=max(gaps, default=-1.0),
        )


def _distinct_pairs(codes: Indices, members: Indices) -> tuple[Indices, Indices]:
    stride = int(members.max(initial=0)) + 1
    keys = np.sort(codes * stride + members)
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], stride)


def _rates(results: Results, codes: Indices, size: int, metric: Metric) -> list[Estimate | None]:
    """The rate in every slice at once, from sums by slice and patient."""
    hit, counts = finding_parts(results.answers.findings, metric)
    answer, stride = results.answers.findings.answer[counts], results.cohort.patients
    keys, cell = np.unique(codes[counts] * stride + results.patient[answer], return_inverse=True)
    weight = results.weight[answer]
    sums = Sums(*(np.bincount(cell, w).astype(np.float64) for w in (weight * hit[counts], weight)))
    group = keys // stride
    top, bottom = (np.bincount(group, part, size) for part in sums)
    share = top / np.where(bottom > 0, bottom, 1)
    low, high = exact_bounds(share, effective_sizes(sums, group, size), CONFIDENCE)
    return [
        Estimate(float(share[i]), float(low[i]), float(high[i]), counted(bottom[i]), int(patients))
        if patients
        else None
        for i, patients in enumerate(np.bincount(group, minlength=size))
    ]


def confusable(findings: Findings) -> Mask:
    """Findings that lost credit for what they were called, rather than for their side."""
    return findings.kind.among([VerdictKind.PARTIAL, VerdictKind.MISSED])


def _confusions(findings: Findings) -> tuple[Confusion, ...]:
    lost = confusable(findings)
    stride = len(findings.said.words)
    keys = findings.concept.codes[lost].astype(np.intp) * stride + findings.said.codes[lost]
    found = [
        Confusion(findings.concept.words[key // stride], findings.said.words[key % stride], int(n))
        for key, n in zip(*np.unique(keys, return_counts=True), strict=True)
    ]
    found = [one for one in found if one.said not in ("", one.concept)]
    return tuple(sorted(found, key=lambda one: -one.count)[:_MOST_CONFUSIONS])


def heat_map(runs: Sequence[Weaknesses], facet: Facet) -> HeatMap:
    """Rows in their natural order where they have one, else with the most findings first."""
    columns = [{s.value: s for s in run.slices if s.facet is facet} for run in runs]
    rows = [
        HeatRow(value, tuple(column.get(value) for column in columns))
        for value in sorted({value for column in columns for value in column})
    ]
    if order := _NATURAL_ORDER.get(facet):
        rows.sort(key=lambda row: order.index(row.value))
    elif facet.of_findings:
        rows.sort(key=lambda row: (not row.value, -row.findings))
    return HeatMap(facet, tuple(run.summary.subject for run in runs), tuple(rows))
