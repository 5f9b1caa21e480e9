"""The three checks of clinical logic. A fault that the reference shares is no fault."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from cxreval.domain.facts import Assertion, Change, Fact, Priority, Severity, Side, Span
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import System
from cxreval.scoring.findings import PRIORITY, URGENT, Finding
from cxreval.scoring.matching import Match
from cxreval.scoring.reports import Report

CHECKS = 3
_CARDIOPULMONARY = (System.LUNG, System.PLEURA, System.HEART, System.MEDIASTINUM)


class Check(Struct, frozen=True, gc=False):
    rule: str
    credit: float
    message: str = ""
    finding: Finding | None = None
    reference_span: Span | None = None
    candidate_span: Span | None = None


def conclusion_checks(truth: Report, answer: Report, matches: Mapping[int, Match]) -> list[Check]:
    if not (answer.reading.has_conclusion and answer.findings):
        return []
    return [check for check in (_conclusion(matches), _order(truth, answer)) if check]


def denial_of(finding: Finding, facts: tuple[Fact, ...], lexicon: Lexicon) -> Fact | None:
    """The fact that says that this finding is not there."""
    lineage = lexicon.lineage[finding.concept.id]
    for fact in facts:
        if (
            fact.concept in lineage
            and fact.assertion is Assertion.ABSENT
            and _covers(fact, finding)
        ):
            return fact
    return None


def with_its_cue(denial: Fact, facts: tuple[Fact, ...]) -> Span:
    """From the start of its list, as "pneumothorax" alone would not read as a denial."""
    start, end = denial.span
    for fact in reversed(facts[: facts.index(denial)]):
        if fact.assertion is not Assertion.ABSENT or fact.sentence != denial.sentence:
            break
        start = min(start, fact.span[0])
    return start, end


def _covers(denial: Fact, finding: Finding) -> bool:
    """ "No large effusion" does not deny a small one, nor "no new opacity" an old one."""
    if denial.side not in (None, Side.BILATERAL, finding.side) or denial.size_mm:
        return False
    if denial.severity not in (None, finding.severity):
        return False
    if denial.change not in (None, Change.RESOLVED, finding.change):
        return False
    return {*denial.descriptors} <= {*finding.descriptors} and {*denial.regions} <= {
        *finding.regions
    }


def _conclusion(matches: Mapping[int, Match]) -> Check | None:
    """Only findings that the answer saw count here: a miss has been charged already."""
    due = [
        match
        for match in matches.values()
        if match.truth.concluded_at is not None
        and PRIORITY[match.truth.priority] > PRIORITY[Priority.LOW]
    ]
    left_out = [match for match in due if match.said.concluded_at is None]
    if not left_out:
        return Check("conclusion", 1.0) if due else None
    credit = 1 - sum(m.truth.weight for m in left_out) / sum(m.truth.weight for m in due)
    worst = max(left_out, key=lambda match: match.truth.weight)
    message = "is described, but left out of the conclusion"
    return Check(
        "conclusion", credit, message, worst.truth, worst.truth.spans[-1], worst.said.spans[0]
    )


def _order(truth: Report, answer: Report) -> Check | None:
    concluded = [finding for finding in answer.findings if finding.concluded_at is not None]
    if len(concluded) < 2 or not any(PRIORITY[f.priority] >= URGENT for f in concluded):
        return None
    buried = next(_buried(concluded), None)
    if buried is None or next(_buried(truth.findings), None):
        return Check("order", 1.0)
    return Check(
        "order", 0.0, "is concluded after a far lesser finding", buried, None, buried.spans[-1]
    )


def _buried(findings: list[Finding]) -> Iterator[Finding]:
    """The most urgent finding, if the conclusion opens with one two grades below it."""
    concluded = [finding for finding in findings if finding.concluded_at is not None]
    if concluded:
        first = min(concluded, key=lambda finding: finding.concluded_at or 0)
        gravest = max(concluded, key=lambda finding: PRIORITY[finding.priority])
        rank = PRIORITY[gravest.priority]
        apart = max(first.sentences) != max(gravest.sentences)
        if apart and rank >= URGENT and rank - PRIORITY[first.priority] >= 2:
            yield gravest


def consistency(truth: Report, answer: Report, lexicon: Lexicon) -> Check:
    """A finding that the answer also denies is, from here on, no more than a possibility."""
    found = list(_contradictions(answer, lexicon))
    if found:
        excused = {finding.concept.id for finding, _ in _contradictions(truth, lexicon)}
        found = [(finding, span) for finding, span in found if finding.concept.id not in excused]
    if not found:
        return Check("contradiction", 1.0)
    for finding, _ in found:
        finding.names = dict.fromkeys(finding.names, Assertion.POSSIBLE)
    return Check(
        "contradiction",
        0.0,
        "is said in two ways that disagree",
        found[0][0],
        None,
        found[0][1],
    )


def _contradictions(report: Report, lexicon: Lexicon) -> Iterator[tuple[Finding, Span]]:
    reading = report.reading
    for finding in report.findings:
        if finding.assertion is not Assertion.PRESENT:
            continue
        denial = denial_of(finding, reading.facts, lexicon)
        # A tube that was taken out and another put in is no contradiction.
        if (
            denial
            and denial.change is not Change.RESOLVED
            and denial.sentence not in finding.sentences
        ):
            yield finding, with_its_cue(denial, reading.facts)
        elif reading.all_clear and _is_alarming(finding):
            yield finding, reading.all_clear
        elif finding.severity and (regraded := _graded_otherwise(finding, reading.facts)):
            yield finding, regraded.span


def _is_alarming(finding: Finding) -> bool:
    """ "No acute cardiopulmonary process" says nothing of a rib or a tube."""
    return PRIORITY[finding.priority] >= URGENT and finding.concept.system in _CARDIOPULMONARY


def _graded_otherwise(finding: Finding, facts: tuple[Fact, ...]) -> Fact | None:
    """An effusion that is small in the findings, and large in the conclusion."""
    if finding.concluded_at is None or finding.change or finding.side is None:
        return None
    fact = facts[finding.concluded_at]
    grades = {finding.severity, fact.severity}
    opposed = Severity.SEVERE in grades and not grades.isdisjoint((Severity.TRACE, Severity.MILD))
    return fact if opposed and facts[finding.first].concept == fact.concept else None
