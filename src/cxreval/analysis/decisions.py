"""Comparisons and gates, put together from sources that were scored alike."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from cxreval.analysis import gates, pairs
from cxreval.analysis.library import Library
from cxreval.analysis.records import (
    Baseline,
    Comparison,
    Gate,
    Note,
    NoteKind,
    Pair,
    Summary,
)
from cxreval.analysis.regression import regression_check
from cxreval.analysis.sources import Source
from cxreval.analysis.summaries import told_apart
from cxreval.domain.reviews import Overrulings


def comparison(library: Library, sources: Sequence[Source]) -> Comparison:
    rows = told_apart([library.summary(source) for source in sources])
    fullest, fullest_row = max(zip(sources, rows, strict=True), key=lambda both: both[1].cases)
    baselines = [library.summary(fullest.as_baseline(baseline)) for baseline in Baseline]
    tested = pairs.adjusted([library.pair(b, a) for a, b in combinations(sources, 2)])
    always_normal = fullest.as_baseline(Baseline.ALWAYS_NORMAL)
    notes = [*_run_notes(sources, rows), *_pair_notes(tested, rows)]
    notes += [
        Note(NoteKind.BELOW_BASELINE, row.subject.label)
        for source, row in zip(sources, rows, strict=True)
        if not library.beats(source, always_normal)
    ]
    if baselines[0].cases < fullest_row.cases:
        notes.append(Note(NoteKind.SAMPLED_BASELINES, "", baselines[0].cases, fullest_row.cases))
    if fullest.scoring.reader:
        notes.append(Note(NoteKind.BASELINE_READER, fullest.scoring.reader))
    return Comparison(rows=(*rows, *baselines), pairs=tested, notes=_ordered(notes))


def gate(library: Library, source: Source, against: Source | None) -> Gate:
    sources = [source, against] if against else [source]
    rows = told_apart([library.summary(one) for one in sources])
    rules, ruled = library.rules(source), library.overrulings(source)
    checks = list(library.checks(source))
    for kind in rules.compliance.fail_gate:
        checks.append(gates.flag_check(kind, ruled.flagged(kind, rows[0].flags[kind])))
    if against:
        both = library.results(source), library.results(against)
        checks += gates.loss_checks(*both, against.ref, rules.gate)
        if promoted := library.promoted(source):
            checks.append(regression_check(*both, promoted))
    decision, more_cases = gates.overall(checks)
    return Gate(
        run=source.run.name,
        decision=decision,
        more_cases=more_cases,
        confidence=rules.gate.confidence,
        checks=tuple(checks),
        summary=rows[0],
        against=rows[1].subject if against else None,
        notes=_ordered([*_run_notes(sources, rows), *_review_notes(rows[0].subject.label, ruled)]),
    )


def _run_notes(sources: Sequence[Source], rows: Sequence[Summary]) -> Iterator[Note]:
    for source, row in zip(sources, rows, strict=True):
        yield from row.notes
        if source.scoring.id != source.run.scoring_id:
            yield Note(NoteKind.RESCORED, row.subject.label)


def _review_notes(label: str, ruled: Overrulings) -> Iterator[Note]:
    added, dismissed = len(ruled.added), len(ruled.dismissed)
    if added or dismissed:
        yield Note(NoteKind.RULED_FLAGS, label, added, dismissed)
    if ruled.verdicts:
        yield Note(NoteKind.OVERRULED_VERDICTS, label, ruled.verdicts)


def _pair_notes(tested: Sequence[Pair], rows: Sequence[Summary]) -> Iterator[Note]:
    by_run = {row.subject.run: row for row in rows}
    for pair in tested:
        both = by_run[pair.run], by_run[pair.against]
        if pair.cases < (most := max(row.cases for row in both)):
            labels = " / ".join(row.subject.label for row in both)
            yield Note(NoteKind.SHARED_CASES, labels, pair.cases, most)


def _ordered(notes: Sequence[Note]) -> tuple[Note, ...]:
    kinds = list(NoteKind)
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: kinds.index(note.kind)))
