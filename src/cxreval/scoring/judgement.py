"""One answer against one reference: a verdict on each finding, and its entry in the ledger."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from cxreval.domain.facts import Assertion, Category, Priority, Side
from cxreval.domain.scores import Verdict, VerdictKind
from cxreval.lexicon import Lexicon
from cxreval.scoring import logic
from cxreval.scoring.detail import Details, Fault
from cxreval.scoring.findings import CERTAINTY, PRIORITY, Finding
from cxreval.scoring.ledger import Ledger, Subject
from cxreval.scoring.matching import Invention, Match
from cxreval.scoring.reports import Report
from cxreval.scoring.rubric import Rubric


class Judgement:
    def __init__(
        self, rubric: Rubric, lexicon: Lexicon, details: Details, truth: Report, answer: Report
    ) -> None:
        self.ledger = Ledger(rubric)
        self.verdicts: list[Verdict] = []
        self._rubric = rubric
        self._lexicon = lexicon
        self._details = details
        self._truth = truth
        self._answer = answer
        self._halves: dict[int, int] = {}

    def of_reference(self, matches: dict[int, Match]) -> None:
        for finding in self._truth.findings:
            if match := matches.get(id(finding)):
                self._matched(match, both=finding.twin is not None and id(finding.twin) in matches)
            else:
                self._missed(
                    finding, both=finding.twin is not None and id(finding.twin) not in matches
                )

    def of_logic(self, checks: Iterable[logic.Check]) -> None:
        for check in checks:
            subject = None
            if found := check.finding:
                spans = check.reference_span, check.candidate_span
                subject = Subject(found.concept.name, found.concept.id, found.priority, *spans)
            self.ledger.checked(check, subject)

    def of_inventions(
        self, inventions: list[Invention], judged: Collection[Category] | None
    ) -> None:
        """A label-only reference judges only some categories."""
        whole = {id(invention.said) for invention in inventions if invention.diagnosis is None}
        for invention in inventions:
            said = invention.said
            concept = self._lexicon.concepts[invention.diagnosis or said.concept.id]
            if judged is not None and concept.category not in judged:
                continue
            if invention.diagnosis:
                self._wrong_diagnosis(said, invention.diagnosis, invention.plausible)
                continue
            serious = self._is_serious(said)
            subject = Subject(
                _label(said, both=id(said.twin) in whole),
                concept.id,
                said.priority,
                None,
                said.spans[0],
            )
            message = "is not in the reference"
            self.ledger.invented(subject, said.weight, "invented", message, said.share * serious)
            self._record(said, verdict_on(said, VerdictKind.INVENTED, serious, said=said))

    def _wrong_diagnosis(self, said: Finding, name: str, plausible: bool) -> None:
        rubric, concept = self._rubric, self._lexicon.concepts[name]
        weight = (
            rubric.priority.weights[concept.priority] * rubric.certainty.weight[said.names[name]]
        )
        subject = Subject(concept.name, name, concept.priority, None, said.spans[-1])
        rules = rubric.invention
        weight *= (rules.overdiagnosis if plausible else rules.wrong_diagnosis) * said.share
        self.ledger.invented(
            subject,
            weight,
            "overdiagnosis" if plausible else "wrong_diagnosis",
            "the reference does not support this diagnosis",
            0.0,
        )

    def _missed(self, finding: Finding, both: bool) -> None:
        facts = self._answer.reading.facts
        denial = logic.denial_of(finding, facts, self._lexicon)
        span = logic.with_its_cue(denial, facts) if denial else None
        subject = Subject(
            _label(finding, both), finding.concept.id, finding.priority, finding.spans[0], span
        )
        rule, message = ("denied", "is denied") if denial else ("missed", "is not reported")
        rules = self._rubric.total
        factors = {
            Priority.CRITICAL: rules.critical_miss_factor,
            Priority.HIGH: rules.high_miss_factor,
        }
        factor = (
            1.0 if finding.assertion is Assertion.POSSIBLE else factors.get(finding.priority, 1.0)
        )
        if factor < 1 and finding.priority is Priority.CRITICAL:
            message += ", and it is a critical finding"
        self.ledger.missed(subject, finding.weight, rule, message, factor**finding.share)
        kind = VerdictKind.DENIED if denial else VerdictKind.MISSED
        verdict = verdict_on(finding, kind, self._is_serious(finding))
        self._record(finding, replace(verdict, candidate_spans=(span,)) if span else verdict)

    def _matched(self, match: Match, both: bool) -> None:
        truth, said = match.truth, match.said
        overall: list[Fault] = []
        if match.likeness < 1:
            overall.append(("other_concept", match.likeness, f"is reported as {said.concept.name}"))
        if match.credit < match.likeness:
            given, wanted = (_certainty(finding) for finding in (said, truth))
            message = f"is reported as {given}, where the reference has it as {wanted}"
            overall.append(("certainty", match.credit / match.likeness, message))
        kind, credit = VerdictKind.MATCHED, match.credit
        if match.only_possible or credit < self._rubric.concepts.hit_from:
            kind = VerdictKind.PARTIAL
        place: list[Fault] = []
        if match.wrong_side:
            keeps = self._rubric.localisation.wrong_side_keeps
            overall.append(("wrong_side", keeps, f"is reported on the {said.side}"))
            kind, credit = VerdictKind.WRONG_SIDE, credit * keeps
        else:
            place += self._details.localisation(truth, said)
        look = list(self._details.description(truth, said))
        subject = Subject(
            _label(truth, both), truth.concept.id, truth.priority, truth.spans[0], said.spans[0]
        )
        self.ledger.matched(subject, truth.weight, overall, place, look)
        serious = match.wrong_side or any(rule == "change_reversed" for rule, _, _ in look)
        self._record(truth, verdict_on(truth, kind, serious, said=said, credit=credit))

    def _is_serious(self, finding: Finding) -> bool:
        grave = PRIORITY[finding.priority] >= PRIORITY[self._rubric.invention.serious_from]
        return grave and finding.assertion is not Assertion.POSSIBLE

    def _record(self, finding: Finding, verdict: Verdict) -> None:
        """Where both halves of a bilateral finding fare alike, they are one verdict."""
        at = self._halves.get(id(finding.twin))
        other = None if at is None else self.verdicts[at]
        if at is None or other is None or other.kind is not verdict.kind:
            self._halves[id(finding)] = len(self.verdicts)
            self.verdicts.append(verdict)
            return
        self.verdicts[at] = replace(
            max(other, verdict, key=lambda half: PRIORITY[half.priority]),
            side=Side.BILATERAL,
            credit=(other.credit + verdict.credit) / 2,
            serious=other.serious or verdict.serious,
            reference_spans=tuple(dict.fromkeys(other.reference_spans + verdict.reference_spans)),
            candidate_spans=tuple(dict.fromkeys(other.candidate_spans + verdict.candidate_spans)),
        )


def verdict_on(
    finding: Finding,
    kind: VerdictKind,
    serious: bool,
    said: Finding | None = None,
    credit: float = 0.0,
) -> Verdict:
    return Verdict(
        kind,
        finding.concept.id,
        finding.concept.category,
        finding.priority,
        finding.side,
        finding.regions[0] if finding.regions else None,
        credit,
        serious,
        said.concept.id if said else None,
        () if kind is VerdictKind.INVENTED else tuple(finding.spans),
        tuple(said.spans) if said else (),
    )


def _certainty(finding: Finding) -> Assertion:
    """Of its diagnosis, which may be less sure than the sign that it is named after."""
    return max((finding.names[name] for name in finding.diagnoses), key=CERTAINTY.__getitem__)


def _label(finding: Finding, both: bool) -> str:
    side = Side.BILATERAL if both else finding.side
    return f"{side} {finding.concept.name}" if side else finding.concept.name
