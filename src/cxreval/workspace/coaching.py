"""Better prompts: additions that a run's faults call for, and a search within a budget."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cxreval.analysis.names import Language
from cxreval.analysis.records import Direction
from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import InputError
from cxreval.domain.experiments import SEARCH_CALLS
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.references import reference_text
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import ScoredAnswer
from cxreval.domain.versions import content_hash
from cxreval.improve.changes import Change, Paired, change
from cxreval.improve.holdout import Holdout, hold_out
from cxreval.improve.optimisation import Optimisation
from cxreval.improve.suggestions import Adviser, Suggestion, extended
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt, default_prompt
from cxreval.scoring import Scorer
from cxreval.store import answers, experiments
from cxreval.store.items import PAGE
from cxreval.workspace import trials
from cxreval.workspace.texts import RubricChoice

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

MOST_ANSWERS = 2_000
"""Suggestions for a larger run rest on a seeded sample, in which any habit shows as well."""
_FEWEST_CASES = 2
"""A fault seen once is no habit."""


@dataclass(frozen=True)
class _Bench:
    """One model on one test set, ready to be asked with any prompt."""

    workspace: Workspace
    dataset: DatasetVersion
    model: Model
    scorer: Scorer

    def run(self, prompt: Prompt, cases: Sequence[str]) -> str:
        status = self.workspace.runs.run(
            self.dataset.label,
            self.model.name,
            prompt=prompt,
            rubric=self.scorer,
            only=cases,
            trial=True,
        )
        run = trials.finished(status)
        if status.outcomes.keys() == {Outcome.ERROR}:
            raise InputError(
                f"Every call of run {run.name} failed. See `cxreval export {run.name}`."
            )
        return run.name

    def answers(self, run: str) -> dict[str, ScoredAnswer]:
        return {answer.case: answer for answer in self.workspace.runs.answers(run)}

    def gain(self, runs: Sequence[str], cases: Sequence[Case]) -> Change | None:
        """A call that failed says nothing about its prompt."""
        before, after = map(self.answers, runs)
        return change(
            Paired(case.patient, before[case.id].score.total, after[case.id].score.total)
            for case in cases
            if Outcome.ERROR not in (before[case.id].outcome, after[case.id].outcome)
        )


class Coaching:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def suggest(self, run: str, language: Language = Language.EN) -> list[Suggestion]:
        """Costliest fault first. `language` names the faults; additions are in the prompt's."""
        runs = self._workspace.runs
        own = runs.get(run)
        scoring = runs.scoring(own.name)
        adviser = Adviser(runs.scorer_of(scoring).lexicon, language)
        with self._home.database.read() as connection:
            every = answers.positions(connection, scoring)
            sample = random.Random(0).sample(every, min(len(every), MOST_ANSWERS))
            scored = answers.read(connection, self._home.key, scoring, sample)
        return adviser.suggest(scored, trials.prompt_of(self._workspace, own), _FEWEST_CASES)

    def adopt(self, run: str, suggestions: Sequence[Suggestion], name: str) -> Prompt:
        """Save the run's prompt, with these additions, as the prompt `name`."""
        prompt = trials.prompt_of(self._workspace, self._workspace.runs.get(run))
        return self._workspace.prompts.add(name, extended(prompt, suggestions).source)

    def optimise(
        self,
        dataset: str,
        model: str,
        *,
        prompt: str | None = None,
        calls: int = SEARCH_CALLS,
        writer: str | None = None,
        rubric: RubricChoice = None,
        progress: Progress = no_progress,
    ) -> Optimisation:
        """Choose a prompt on half the patients, and test it once on the others.

        The same call again resumes a search that was cut short, or gives the result that it had.
        """
        workspace = self._workspace
        version, scorer = workspace.datasets.get(dataset), workspace.runs.scorer(rubric)
        bench = _Bench(workspace, version, workspace.models.live(model), scorer)
        author = workspace.models.live(writer) if writer else None
        cases = [case for case in workspace.datasets.cases(version.label) if case.pictures]
        if prompt is None:
            start = default_prompt(reference_text(case.reference) for case in cases[:PAGE])
        else:
            start = workspace.prompts.find(prompt)
        holdout = hold_out(cases, start, calls)
        asked = (bench.model.version, start.version, author and author.version, scorer.version)
        request = content_hash((version.id, model, calls, asked))
        with self._home.database.read() as connection:
            if known := experiments.get(connection, request, Optimisation):
                return known
        for one in filter(None, (bench.model, author)):
            one.check()
        result = self._search(bench, holdout, start, calls, writer, progress)
        with self._home.database.write() as connection:
            experiments.put(connection, request, result)
            self._home.audit(
                "prompt.optimise",
                dataset=version.label,
                model=model,
                writer=writer,
                calls=result.calls,
                runs=result.runs,
            )
        return result

    def searches(self) -> list[Optimisation]:
        """Newest first."""
        with self._home.database.read() as connection:
            return experiments.listing(connection, Optimisation)

    def _search(
        self,
        bench: _Bench,
        holdout: Holdout,
        start: Prompt,
        budget: int,
        writer: str | None,
        progress: Progress,
    ) -> Optimisation:
        from cxreval.improve.search import Search

        def ask(prompt: Prompt, cases: Sequence[str]) -> dict[str, ScoredAnswer]:
            scored = bench.answers(bench.run(prompt, cases))
            progress("Calls", search.calls, budget)
            return scored

        held_out = [case.id for case in holdout.held_out]
        search = Search(
            start=start,
            cases=[case.id for case in holdout.development],
            adviser=Adviser(bench.scorer.lexicon),
            ask=ask,
            write=partial(self._write, writer) if writer else None,
            budget=budget - 2 * len(held_out),
        )
        best = search.run()
        runs = tuple(bench.run(one, held_out) for one in (start, best) if best != start)
        gain = bench.gain(runs, holdout.held_out) if runs else None
        calls = search.calls + len(runs) * len(held_out)
        progress("Calls", calls, calls)
        return Optimisation(
            model=bench.model.name,
            simulated=bench.model.settings.simulated,
            dataset=bench.dataset.label,
            start=f"{start.name}@{start.version[:8]}",
            writer=writer,
            budget=budget,
            calls=calls,
            development_cases=len(holdout.development),
            held_out_cases=len(held_out),
            quoted_cases=holdout.quoted,
            candidates=tuple(search.candidates()),
            unusable_rewrites=search.unusable,
            prompt=best.source,
            gain=gain,
            significant=gain is not None and gain.direction is Direction.BETTER,
            runs=runs,
            earlier_looks=len(self._looks(bench.dataset.name) - {runs}),
        )

    def _looks(self, dataset: str) -> set[tuple[str, ...]]:
        """Searches that ended in the very same held-out runs took one look between them."""
        searches = (one for one in self.searches() if one.dataset.rpartition("@")[0] == dataset)
        return {one.runs for one in searches if one.runs}

    def _write(self, writer: str, request: str) -> str:
        (reply,) = self._workspace.models.ask(writer, [request])
        if reply.outcome is Outcome.ERROR:
            raise InputError(f"The writer {writer} failed: {reply.detail}")
        return reply.text
