"""Scoring under one rubric and one lexicon."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from cxreval.domain.errors import UsageError
from cxreval.domain.facts import Priority, Reading
from cxreval.domain.references import Gold, Labels, PatientContext, Reference
from cxreval.domain.scores import Deduction, Dimension, Score, Verdict
from cxreval.domain.versions import content_hash
from cxreval.extraction import Extractor
from cxreval.lexicon import Lexicon
from cxreval.scoring import logic, unread
from cxreval.scoring.detail import Details
from cxreval.scoring.findings import PRIORITY
from cxreval.scoring.gathering import gather
from cxreval.scoring.judgement import Judgement
from cxreval.scoring.likeness import Likeness
from cxreval.scoring.matching import Matcher
from cxreval.scoring.priority import Prioritiser
from cxreval.scoring.reports import Reader, Report, read_gold, read_labels, texts_of
from cxreval.scoring.rubric import Rubric

ENGINE = 1
"""Part of every score's version. Raise it when a change to the code can change a score."""

_NO_CONTEXT = PatientContext()
_RECENT_REFERENCES = 4


class Scorer:
    def __init__(self, rubric: Rubric, lexicon: Lexicon) -> None:
        _check_names(rubric, lexicon)
        self.rubric = rubric
        self.lexicon = lexicon
        self.extractor = Extractor(lexicon)
        self._likeness = Likeness(rubric, lexicon)
        self._prioritiser = Prioritiser(rubric, lexicon)
        self._matcher = Matcher(rubric, self._likeness)
        self._details = Details(rubric, lexicon)
        # Training scores several answers against one reference in a row.
        self._read_reference = lru_cache(_RECENT_REFERENCES)(self.extractor.read)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.rubric, self.lexicon)

    @property
    def version(self) -> str:
        return content_hash((ENGINE, self.rubric.version, self.lexicon.version))

    def texts(self, reference: Reference) -> list[str]:
        """The texts that a reader is asked for, to score against this reference."""
        return texts_of(reference)

    def score(
        self,
        reference: Reference,
        candidate: str,
        context: PatientContext = _NO_CONTEXT,
        reader: Reader | None = None,
    ) -> Score:
        reader = reader or self.extractor
        truth = self._reference(reference, context, reader)
        answer = self._report(candidate, reader.read(candidate), context, {})
        judgement = Judgement(self.rubric, self.lexicon, self._details, truth, answer)
        consistency = logic.consistency(truth, answer, self.lexicon)
        matches, inventions = self._matcher.match(truth.findings, answer.findings)
        judgement.of_reference(matches)
        judgement.of_logic([consistency, *logic.conclusion_checks(truth, answer, matches)])
        labelled = isinstance(reference, Labels)
        judgement.of_inventions(
            inventions, reference.judged if isinstance(reference, Labels) else None
        )
        readable = answer.is_read
        if not labelled and (truth.reading.suspect or answer.reading.suspect):
            weights = self._gold_weights(reference, truth)
            readable |= unread.compare(truth, answer, weights, judgement.ledger, self.rubric)
        total, dimensions, errors = judgement.ledger.close(truth, answer)
        score = Score(
            total,
            dimensions,
            errors,
            tuple(judgement.verdicts),
            all(finding.priority is Priority.EXPECTED for finding in truth.findings)
            and not (truth.reading.suspect and (isinstance(reference, Gold) or not truth.is_read)),
            sum(end - start for start, end in answer.reading.unread) / max(len(candidate), 1),
            reader.name,
        )
        return (
            score
            if readable or (candidate.strip() and candidate == reference)
            else _no_report(score, candidate)
        )

    def findings(
        self, reference: Reference, context: PatientContext = _NO_CONTEXT
    ) -> tuple[Verdict, ...]:
        """The reference's findings with their priorities, as an empty answer would miss them."""
        return self.score(reference, "", context).verdicts

    def _reference(self, reference: Reference, context: PatientContext, reader: Reader) -> Report:
        if isinstance(reference, str):
            read = self._read_reference if reader is self.extractor else reader.read
            return self._report(reference, read(reference), context, {})
        if isinstance(reference, Labels):
            return self._report(reference.text, read_labels(reference), context, {})
        reading, given = read_gold(reference, reader)
        report = self._report(reference.text, reading, context, given)
        if reference.critical_findings_present and report.findings:
            gravest = max(report.findings, key=lambda f: (PRIORITY[f.priority], f.weight / f.share))
            for half in filter(None, (gravest, gravest.twin)):
                self._prioritiser.make_critical(half)
        return report

    def _report(
        self, text: str, reading: Reading, context: PatientContext, given: Mapping[int, Priority]
    ) -> Report:
        longest = self.rubric.invention.longest_differential
        findings = gather(reading.facts, given, self._likeness, longest)
        if findings:
            contexts = (
                self.lexicon.contexts(context.indication) if context.indication else frozenset()
            )
            for finding in findings:
                self._prioritiser.weigh(finding, context.age, contexts)
        return Report(text, reading, findings)

    def _gold_weights(self, reference: Reference, truth: Report) -> list[float]:
        """The weight of each gold finding that could not be read."""
        if not isinstance(reference, Gold):
            return []
        priorities = {
            finding.line: finding.priority or Priority.MEDIUM for finding in reference.findings
        }
        return [
            self.rubric.priority.weights[priorities[truth.quote(span)]]
            for span in truth.reading.suspect
        ]


def _no_report(score: Score, candidate: str) -> Score:
    """An answer that says nothing about the film never counts as "normal"."""
    cause = (
        "Nothing in the answer could be read as a report."
        if candidate.strip()
        else "There is no answer."
    )
    deduction = Deduction("no_report", Dimension.DETECTION, 1.0, cause)
    dimensions = replace(score.dimensions, logic=None, hallucination=0.0)
    return replace(score, total=0.0, dimensions=dimensions, errors=(deduction,))


def _check_names(rubric: Rubric, lexicon: Lexicon) -> None:
    rules, rates = rubric.priority.rules, rubric.concepts
    concepts = [*rubric.priority.critical, *(key for rule in rules for key in rule.concepts)]
    concepts += (key for pair in rates.distinct_pairs + rates.equivalent_pairs for key in pair)
    for kind, names, known in (
        ("concept", concepts, lexicon.concepts.keys()),
        (
            "descriptor",
            [key for rule in rules for key in rule.descriptors],
            lexicon.descriptors.keys(),
        ),
        (
            "context",
            [key for rule in rules for key in rule.contexts],
            lexicon.words.contexts.keys(),
        ),
    ):
        for name in names:
            if name not in known:
                raise UsageError(
                    f"The rubric {rubric.name!r} names the {kind} {name!r}, which the lexicon "
                    "lacks. `cxreval lexicon list` shows the concepts' ids."
                )
