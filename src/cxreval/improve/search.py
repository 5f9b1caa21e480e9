"""The prompt search. GEPA picks parents and batches, and we ask, propose and keep the budget.

A child prompt is tried on a small batch first, and on every development case only if it wins there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn

from cxreval.domain.errors import CxrevalError
from cxreval.domain.runs import ScoredAnswer
from cxreval.improve import rewriting
from cxreval.improve.optimisation import Candidate
from cxreval.improve.suggestions import Adviser, Suggestion, extended
from cxreval.models.prompts import Prompt, parse_prompt

Ask = Callable[[Prompt, Sequence[str]], Mapping[str, ScoredAnswer]]
"""The scored answer to each of these cases."""
Write = Callable[[str], str]
"""The writer's reply to a request."""

_PART = "prompt"
_BATCH = 8
_ADDITIONS_AT_ONCE = 3
_IDLE_ROUNDS = 50
"""After this many rounds in a row that asked the model nothing, there is nothing left to try."""
_MOST_UNUSABLE = 5


@dataclass
class Search:
    start: Prompt
    cases: Sequence[str]
    adviser: Adviser
    ask: Ask
    write: Write | None
    budget: int
    calls: int = 0
    """Questions put to the model or the writer, even if a stored reply answered them."""
    unusable: int = 0
    """The writer's replies that held no usable prompt."""
    _answers: dict[str, dict[str, ScoredAnswer]] = field(default_factory=dict)
    _idle: int = 0
    _proposals: int = 0
    _failure: CxrevalError | None = None

    def run(self) -> Prompt:
        """The prompt with the best mean total on the development cases. A tie keeps the earlier."""
        optimize(
            {_PART: self.start.source},
            list(self.cases),
            adapter=self,
            custom_candidate_proposer=self._propose,
            reflection_minibatch_size=min(_BATCH, len(self.cases)),
            stop_callbacks=self._is_over,
            logger=self,
        )
        if self._failure:
            raise self._failure
        whole = [one for one in self.candidates() if one.cases == len(self.cases)]
        return self._prompt(max(whole, key=lambda one: round(one.total, 9)).prompt)

    def candidates(self) -> list[Candidate]:
        """In the order in which they were tried."""
        return [
            Candidate(source, len(answers), fmean(one.score.total for one in answers.values()))
            for source, answers in self._answers.items()
        ]

    def _is_over(self, gepa_state: object) -> bool:
        """GEPA's own budget may be overrun by a round, so stop while a whole one still fits."""
        self._idle += 1
        dearest_round = len(self.cases) + bool(self.write)
        spent = self.calls + dearest_round > self.budget
        return spent or self._idle > _IDLE_ROUNDS or self._failure is not None

    def _prompt(self, source: str) -> Prompt:
        if source == self.start.source:
            return self.start
        return parse_prompt(self.start.name, source)

    def _added_to(self, parent: Prompt, faults: Sequence[Suggestion]) -> Prompt | None:
        """The costliest faults together, and should that have been tried, each alone."""
        choices = [faults[:_ADDITIONS_AT_ONCE], *([fault] for fault in faults)]
        children = (extended(parent, choice) for choice in choices)
        tried = {frozenset(source.splitlines()) for source in self._answers}
        return next((c for c in children if frozenset(c.source.splitlines()) not in tried), None)

    def _rewritten(self, write: Write, parent: Prompt, faults: list[Suggestion]) -> Prompt | None:
        self.calls += 1
        try:
            child = rewriting.rewritten(parent, write(rewriting.request(parent, faults)))
        except CxrevalError as error:
            self._failure = error  # GEPA would swallow it, and ask again.
            return None
        self.unusable += child is None
        return child

    # What follows is GEPA's adapter, proposer and logger.

    propose_new_texts: ProposalFn | None = None

    def evaluate(
        self, batch: list[str], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[str, str]:
        known = self._answers.setdefault(candidate[_PART], {})
        if new := [case for case in dict.fromkeys(batch) if case not in known]:
            self.calls, self._idle = self.calls + len(new), 0
            known |= self.ask(self._prompt(candidate[_PART]), new)
        return EvaluationBatch(batch, [known[case].score.total for case in batch], batch)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[str, str],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return {_PART: [{"case": case} for case in eval_batch.outputs]}

    def _propose(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """A child is judged on the batch, so it is aimed at the faults that the batch shows."""
        parent, known = self._prompt(candidate[_PART]), self._answers[candidate[_PART]]
        batch = {row["case"]: known[row["case"]] for row in reflective_dataset[_PART]}
        if not (faults := self.adviser.suggest(batch.values(), parent, fewest_cases=1)):
            return {}
        self._proposals += 1
        if self.write and self._proposals % 2 and self.unusable < _MOST_UNUSABLE:
            child = self._rewritten(self.write, parent, faults)
        else:
            child = self._added_to(parent, faults)
        return {_PART: child.source} if child and child.source not in self._answers else {}

    def log(self, message: str) -> None:
        """Its default logger prints to standard output."""
