"""How much a finding matters, for this patient."""

from cxreval.domain.facts import Assertion, Category, Priority
from cxreval.lexicon import Lexicon
from cxreval.scoring.findings import PRIORITY, Finding
from cxreval.scoring.rubric import PriorityRule, Rubric


class Prioritiser:
    def __init__(self, rubric: Rubric, lexicon: Lexicon) -> None:
        self._concepts = lexicon.concepts
        self._weights = rubric.priority.weights
        self._certainty = rubric.certainty.weight
        self._critical = {
            key
            for key, line in lexicon.lineage.items()
            if set(line) & set(rubric.priority.critical)
        }
        self._rules = {
            key: [rule for rule in rubric.priority.rules if set(line) & set(rule.concepts)]
            for key, line in lexicon.lineage.items()
        }

    def weigh(self, finding: Finding, age: float | None, contexts: frozenset[str]) -> None:
        """Name a finding after its weightiest diagnosis, and give it that priority and weight."""
        names = finding.names
        # "An opacity, likely atelectasis" matters as atelectasis. A possibility settles nothing.
        settled = any(names[name] is not Assertion.POSSIBLE for name in finding.diagnoses)
        best = (-1.0, False)
        for name in finding.diagnoses if settled else names:
            concept = self._concepts[name]
            priority = self._priority(name, finding, age, contexts)
            weight = self._weights[priority] * self._certainty[names[name]]
            if (rank := (weight, concept.category is not Category.OTHER)) > best:
                best = rank
                finding.concept, finding.priority, finding.assertion = (
                    concept,
                    priority,
                    names[name],
                )
        finding.weight = best[0] * finding.share

    def make_critical(self, finding: Finding) -> None:
        finding.weight *= self._weights[Priority.CRITICAL] / self._weights[finding.priority]
        finding.priority = Priority.CRITICAL

    def _priority(
        self, name: str, finding: Finding, age: float | None, contexts: frozenset[str]
    ) -> Priority:
        if finding.given_priority:
            return Priority.CRITICAL if name in self._critical else finding.given_priority
        priority = Priority.CRITICAL if name in self._critical else self._concepts[name].priority
        for rule in self._rules[name]:
            if _holds(rule, finding, age, contexts):
                priority = rule.set or max(
                    priority, rule.raise_to or priority, key=PRIORITY.__getitem__
                )
        return priority


def _holds(
    rule: PriorityRule, finding: Finding, age: float | None, contexts: frozenset[str]
) -> bool:
    return not (
        (rule.severities and finding.severity not in rule.severities)
        or (rule.changes and finding.change not in rule.changes)
        or (rule.contexts and contexts.isdisjoint(rule.contexts))
        or (rule.descriptors and not set(rule.descriptors) & set(finding.descriptors))
        or (rule.from_size_mm is not None and (finding.size_mm or 0) < rule.from_size_mm)
        or (rule.from_age is not None and (age is None or age < rule.from_age))
        or (rule.below_age is not None and (age is None or age >= rule.below_age))
    )
