"""The cases behind a number."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from cxreval.analysis.frames import Indices, Mask, Results
from cxreval.analysis.metrics import parts
from cxreval.analysis.pairs import shifted
from cxreval.analysis.records import CaseFilter, CasePage, CaseRow, Metric, Neighbours, Order
from cxreval.analysis.statistics import Floats
from cxreval.analysis.weaknesses import confusable, facet_columns
from cxreval.domain.errors import UsageError
from cxreval.domain.facts import Priority
from cxreval.domain.replies import Outcome
from cxreval.domain.reviews import Overrulings
from cxreval.domain.scores import VerdictKind

LARGEST_PAGE = 1_000
_TIE = 1e-9
_URGENCY: dict[str, int] = {priority: -rank for rank, priority in enumerate(Priority)}


def select(results: Results, wanted: CaseFilter, against: Results | None) -> Indices:
    """The answers that fit, in the filter's order. `against` is the run that it names."""
    if (wanted.facet is None) != (wanted.value is None):
        raise UsageError("A case filter needs a facet and a value together.")
    if wanted.shift and against is None:
        raise UsageError("A case filter with a shift needs a run to compare against.")
    keep = np.ones(len(results), bool)
    for condition in _answer_conditions(results, wanted):
        keep &= condition
    for condition in _case_conditions(results, wanted, against):
        keep &= condition[results.answers.case]
    if conditions := list(_finding_conditions(results, wanted)):
        keep &= results.count(np.all(conditions, axis=0)) > 0
    rows = np.flatnonzero(keep)
    answers = results.answers
    key = {
        Order.WORST: answers.total,
        Order.BEST: -answers.total,
        Order.CASE: answers.case,
        Order.SLOWEST: -answers.latency_s,
        Order.COSTLIEST: -answers.cost,
    }[wanted.order]
    return rows[np.argsort(key[rows], kind="stable")]


def as_reviewed(results: Results, ruled: Overrulings) -> Results:
    answers, flagged = results.answers, {}
    for kind, raised in answers.flagged.items():
        added, dismissed = (np.isin(answers.position, positions) for positions in ruled.of(kind))
        flagged[kind] = (raised | added) & ~dismissed
    return replace(results, answers=structs.replace(answers, flagged=flagged))


def _answer_conditions(results: Results, wanted: CaseFilter) -> Iterator[Mask]:
    if wanted.metric or wanted.faults:
        metric = wanted.metric or Metric.TOTAL
        top, bottom = parts(results, metric)
        yield bottom > 0
        if wanted.faults:
            yield top > _TIE if metric.lower_is_better else top < bottom - _TIE
    if wanted.outcome:
        yield results.answers.outcome.among([wanted.outcome])
    if wanted.flag:
        yield results.answers.flagged[wanted.flag]


def _case_conditions(
    results: Results, wanted: CaseFilter, against: Results | None
) -> Iterator[Mask]:
    cohort = results.cohort
    if wanted.facet and not wanted.facet.of_findings:
        columns = facet_columns(results, wanted.facet)
        fits = [column.among([wanted.value or ""]) for column in columns]
        yield np.any([np.zeros(len(cohort.ids), bool), *fits], axis=0)
    if wanted.draft_gold:
        yield cohort.draft_gold
    if wanted.shift and against is not None:
        yield shifted(results, against, wanted.shift)
    if wanted.search:
        part = wanted.search.strip().casefold()
        yield np.array([part in case.casefold() for case in cohort.ids], bool)


def _finding_conditions(results: Results, wanted: CaseFilter) -> Iterator[Mask]:
    findings = results.answers.findings
    if wanted.facet and wanted.facet.of_findings:
        yield facet_columns(results, wanted.facet)[0].among([wanted.value or ""])
    if wanted.verdict:
        yield findings.kind.among([wanted.verdict])
    if wanted.said:
        yield findings.said.among([wanted.said]) & confusable(findings)


def page(
    results: Results, rows: Indices, beside: Mapping[str, Results], offset: int, limit: int
) -> CasePage:
    if offset < 0 or not 0 <= limit <= LARGEST_PAGE:
        raise UsageError(f"A page starts at 0 or later, and holds up to {LARGEST_PAGE:,} cases.")
    totals = {name: other.by_case(other.answers.total) for name, other in beside.items()}
    listed = tuple(_row(results, int(row), totals) for row in rows[offset : offset + limit])
    return CasePage(listed, len(rows), offset)


def _row(results: Results, row: int, totals: Mapping[str, Floats]) -> CaseRow:
    answers, cohort, findings = results.answers, results.cohort, results.answers.findings
    case = int(answers.case[row])
    own = range(*np.searchsorted(findings.answer, [row, row + 1]))
    errors = [at for at in own if findings.kind.at(at) != VerdictKind.MATCHED]
    errors.sort(key=lambda at: _URGENCY[findings.priority.at(at)])
    return CaseRow(
        case=cohort.ids[case],
        repeat=int(answers.repeat[row]),
        outcome=Outcome(answers.outcome.at(row)),
        total=float(answers.total[row]),
        totals={run: float(t[case]) for run, t in totals.items() if not np.isnan(t[case])},
        normal=bool(answers.normal[row]),
        serious=bool(results.serious[row]),
        flags=tuple(kind for kind, flagged in answers.flagged.items() if flagged[row]),
        errors=tuple((VerdictKind(findings.kind.at(at)), findings.concept.at(at)) for at in errors),
        age=_known(cohort.age[case]),
        sex=cohort.sex.at(case) or None,
        view=cohort.view.at(case) or None,
        latency_s=_known(answers.latency_s[row]),
    )


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def neighbours(results: Results, rows: Indices, case_id: str) -> Neighbours:
    """A case's repeats share a page, so it stands where its first listed answer does."""
    ids, listed = results.cohort.ids, results.answers.case[rows]
    cases = listed[np.sort(np.unique(listed, return_index=True)[1])]
    places = np.flatnonzero(cases == (ids.index(case_id) if case_id in ids else -1))
    if not len(places):
        return Neighbours(None, ids[cases[0]] if len(cases) else None, None, len(cases))
    at = int(places[0])
    return Neighbours(
        ids[cases[at - 1]] if at else None,
        ids[cases[at + 1]] if at + 1 < len(cases) else None,
        at + 1,
        len(cases),
    )
