"""Runs: ask models, score their replies, follow, stop, resume, rescore and export."""

import builtins
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cxreval.domain.errors import CxrevalError, InputError, NotFoundError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.references import reference_text
from cxreval.domain.runs import Estimate, Run, RunStatus, ScoredAnswer, Scoring
from cxreval.files.tables import TableFormat, write_table
from cxreval.models.guard import require_local
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt, default_prompt
from cxreval.runner import planning, turns
from cxreval.runner.budget import Allowance
from cxreval.runner.references import check_references
from cxreval.runner.scoring import ScoringStage, open_scoring
from cxreval.runner.session import Plan, Session
from cxreval.scoring import Scorer
from cxreval.store import answers, datasets, runs, scorings, versions
from cxreval.store.database import take_turns
from cxreval.store.items import PAGE
from cxreval.store.queue import Ticket, of_run
from cxreval.store.tables import now
from cxreval.store.versions import VersionKind
from cxreval.workspace import exports, rules
from cxreval.workspace.texts import RubricChoice, configured_scorer

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

# With fewer scores, analysis is quick enough on first use, and its libraries need not load now.
_WORTH_PREPARING = 5000

NEEDS_POSTGRES = (
    "The queue needs PostgreSQL: set CXREVAL_DATABASE_URL to postgresql://user:password@host/name. "
    "`cxreval database copy` then takes this workspace there."
)


class Runs:
    """A run is named by its id, by a model's name for that model's newest run, or as `latest`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def run(
        self,
        dataset: str,
        model: str,
        *,
        prompt: str | Prompt | None = None,
        rubric: RubricChoice = None,
        fresh: bool = False,
        repeats: int = 1,
        limit: int | None = None,
        only: Sequence[str] | None = None,
        trial: bool = False,
        budget: float | None = None,
        progress: Progress = no_progress,
    ) -> RunStatus:
        """Ask the model about every case and score its replies. The same call again resumes."""
        scorer = self.scorer(rubric)
        [run] = self.prepare(
            dataset,
            [model],
            prompt=prompt,
            fresh=fresh,
            repeats=repeats,
            limit=limit,
            only=only,
            trial=trial,
            budget=budget,
        )
        return self.resume(run.name, rubric=scorer, budget=budget, progress=progress)

    def prepare(
        self,
        dataset: str,
        models: Sequence[str],
        *,
        prompt: str | Prompt | None = None,
        fresh: bool = False,
        repeats: int = 1,
        limit: int | None = None,
        only: Sequence[str] | None = None,
        trial: bool = False,
        budget: float | None = None,
        queue: bool = False,
    ) -> builtins.list[Run]:
        """Check every model's settings, then find or plan a run for each. Nothing is sent.

        `only` names the cases to ask. A `trial` is left out of lists, and is never a model's newest
        run. With `queue`, the API keys need not be on this machine.
        """
        ids = None if only is None else tuple(dict.fromkeys(only))
        requests = [
            replace(request, only=ids, trial=trial)
            for request in self._requests(dataset, models, prompt, repeats, limit)
        ]
        for request in requests:
            self._check(request.model, queue=queue)
            if budget is not None:
                Allowance.of(budget, request.model)
        with self._home.database.write() as connection:
            take_turns(connection, "plan")
            moment = now()
            found = planning.runs_to_resume(connection, requests, fresh=fresh)
            return [
                run or planning.create_run(connection, request, moment, fresh)
                for request, run in zip(requests, found, strict=True)
            ]

    def estimate(
        self,
        dataset: str,
        models: Sequence[str],
        *,
        prompt: str | Prompt | None = None,
        fresh: bool = False,
        repeats: int = 1,
        limit: int | None = None,
    ) -> builtins.list[Estimate]:
        """What `run` would ask and cost. Nothing is sent or stored, and no key is needed."""
        requests = self._requests(dataset, models, prompt, repeats, limit)
        with self._home.database.read() as connection:
            found = planning.runs_to_resume(connection, requests, fresh=fresh)
            return [
                planning.estimate(connection, request, run, fresh)
                for request, run in zip(requests, found, strict=True)
            ]

    def resume(
        self,
        name: str,
        *,
        rubric: RubricChoice = None,
        budget: float | None = None,
        progress: Progress = no_progress,
    ) -> RunStatus:
        """Ask what is unanswered and score what is unscored, waiting for whoever is at it now.

        Without a rubric, a run that has scores keeps the rules and references behind them.
        """
        session = Session(self._plan(name, rubric, budget), progress)
        session.begin()
        session.finish()
        return self.ready_to_read(session.run)

    def start(
        self, name: str, *, rubric: RubricChoice = None, budget: float | None = None
    ) -> RunStatus:
        """As `resume`, on a thread of its own. A run that is going already is left alone."""
        session = Session(self._plan(name, rubric, budget), no_progress)

        def work() -> None:
            with suppress(CxrevalError):  # It has become the run's message.
                session.finish()
                self.ready_to_read(session.run)

        if session.try_begin():
            threading.Thread(target=work, name=f"run {session.run.name}", daemon=True).start()
        return self.status(session.run.name)

    @property
    def can_queue(self) -> bool:
        return self._home.database.is_postgres

    def enqueue(
        self, name: str, *, rubric: RubricChoice = None, budget: float | None = None
    ) -> RunStatus:
        """As `start`, but workers do the work, and it goes on when this process ends."""
        plan = self._plan(name, rubric, budget, queue=True)
        from cxreval.runner import queueing

        queueing.enqueue(plan)
        return self.status(plan.run.name)

    def follow(self, name: str, progress: Progress = no_progress) -> RunStatus:
        """Wait for a queued run to end, through any outage. A fault that stopped it is raised."""
        self._require_queue()
        from cxreval.runner import queueing

        run = self.get(name)
        queueing.follow(self._home, run, progress)
        if (ticket := self._ticket(run)) and ticket.exit_status:
            fault = UsageError if ticket.exit_status == UsageError.exit_status else InputError
            raise fault(ticket.reason)
        return self.status(run.name)

    def attended(self, name: str) -> bool:
        """Whether a worker is on this queued run now."""
        ticket = self._ticket(self.get(name))
        return ticket is not None and ticket.live and ticket.attended

    def model_of(self, run: Run) -> Model:
        """As it is configured here, which must be as it was when the run began."""
        model = self._workspace.models.load(run.model)
        if model.version != run.model_version:
            raise UsageError(
                f"The settings of {run.model} have changed since run {run.name} began. "
                "Put them back, or start a new run."
            )
        return model

    def stop(self, name: str) -> None:
        """Ask the run, in whichever process it is, to send nothing more."""
        run = self.get(name)
        with self._home.database.write() as connection:
            runs.request_stop(connection, run)
            self._home.audit("run.stop", run=run.name)

    def get(self, name: str) -> Run:
        with self._home.database.read() as connection:
            run = runs.find(connection, name)
        return turns.as_it_stands(self._home.database, run)

    def list(self, *, trials: bool = False) -> builtins.list[Run]:
        """Newest first."""
        with self._home.database.read() as connection:
            found = runs.listing(connection, trials=trials)
        return [turns.as_it_stands(self._home.database, run) for run in found]

    def status(self, name: str) -> RunStatus:
        run = self.get(name)
        with self._home.database.read() as connection:
            return runs.status(connection, run)

    def scorer(self, rubric: RubricChoice = None) -> Scorer:
        """With the configured lexicons, and by default the configured rubric."""
        return configured_scorer(self._home, rubric)

    def scorer_of(self, scoring: Scoring) -> Scorer:
        """With the rubric and lexicons that the scoring used, whatever became of their files."""
        return rules.stored_scorer(self._home, scoring)

    def scoring(self, name: str) -> Scoring:
        """The one that is shown for the run."""
        run = self.get(name)
        if run.scoring_id is None:
            raise NotFoundError(
                f"Run {run.name} has no scores yet. Run it again to finish it, or score the "
                f"replies so far with `cxreval rescore {run.name}`."
            )
        with self._home.database.read() as connection:
            return scorings.get(connection, run.scoring_id)

    def rescore(
        self,
        name: str,
        *,
        rubric: RubricChoice = None,
        dataset: str | None = None,
        adopt: bool = True,
        progress: Progress = no_progress,
    ) -> Scoring:
        """Score the stored replies again, by default against the newest references.

        The run's model is never called, and earlier scorings are kept. With `adopt`, the new one
        becomes the one that is shown.
        """
        run, database = self.get(name), self._home.database
        chosen = rules.configured_rules(self._workspace, rubric)
        with database.read() as connection:
            if not runs.outcomes(connection, run)[0]:
                raise UsageError(f"Run {run.name} has no replies to score yet. Run it again.")
            own = datasets.version_by_id(connection, run.dataset_id)
            references = datasets.find_version(connection, dataset or own.name)
            check_references(connection, run, references)
        with database.write() as connection:
            scoring = open_scoring(connection, run, references.id, chosen)
        ScoringStage(self._home, run, scoring, chosen).run(progress)
        with database.write() as connection:
            if adopt and scoring.id != run.scoring_id:
                runs.show_scoring(connection, run, scoring.id)
                self._home.audit(
                    "run.rescore", run=run.name, dataset=references.label, rules=scoring.version
                )
            scoring = scorings.get(connection, scoring.id)
        if adopt:
            self.ready_to_read(run)
        return scoring

    def answers(self, name: str, case: str | None = None) -> Iterator[ScoredAnswer]:
        """The scored answers in the test set's order, with identifiers masked."""
        return (answer for page in self._pages(self.scoring(name), case) for answer in page)

    def export(self, name: str, target: Path | BinaryIO, form: TableFormat | None = None) -> int:
        """Write a row for each scored answer, and count them."""
        run = self.get(name)
        scoring = self.scoring(run.name)
        form = form or (TableFormat.of(target) if isinstance(target, Path) else TableFormat.JSONL)
        make_row = exports.json_row if form is TableFormat.JSONL else exports.sheet_row

        def rows() -> Iterator[dict[str, object]]:
            for page in self._pages(scoring, None):
                with self._home.database.read() as connection:
                    ids = {answer.case for answer in page}
                    cases = datasets.get_cases(connection, scoring.dataset_id, ids)
                yield from (make_row(run, answer, cases[answer.case]) for answer in page)

        self._home.audit("run.export", run=run.name, format=form)
        return write_table(rows(), exports.SHEET_COLUMNS, target, form)

    def ready_to_read(self, run: Run) -> RunStatus:
        """Do now what would otherwise slow the first look at a large run."""
        status = self.status(run.name)
        if status.scored >= _WORTH_PREPARING:
            self._workspace.analysis.prepare(run.name)
        return status

    def _pages(self, scoring: Scoring, case: str | None) -> Iterator[builtins.list[ScoredAnswer]]:
        database, key = self._home.database, self._home.key
        with database.read() as connection:
            positions = answers.positions(connection, scoring, case)
        for start in range(0, len(positions), PAGE):
            with database.read() as connection:
                page = answers.read(connection, key, scoring, positions[start : start + PAGE])
            yield page

    def _requests(
        self,
        dataset: str,
        models: Sequence[str],
        prompt: str | Prompt | None,
        repeats: int,
        limit: int | None,
    ) -> builtins.list[planning.Request]:
        with self._home.database.read() as connection:
            version = datasets.find_version(connection, dataset)
            if prompt is None:
                sample = datasets.case_page(connection, version.id, 0, PAGE)
                prompt = default_prompt([reference_text(case.reference) for case in sample])
        if isinstance(prompt, str):
            prompt = self._workspace.prompts.find(prompt)
        loaded = map(self._workspace.models.load, dict.fromkeys(models))
        return [
            planning.Request(
                dataset=version, model=model, prompt=prompt, repeats=repeats, limit=limit
            )
            for model in loaded
        ]

    def _require_queue(self) -> None:
        if not self.can_queue:
            raise UsageError(NEEDS_POSTGRES)

    def _ticket(self, run: Run) -> Ticket | None:
        with self._home.database.read() as connection:
            return of_run(connection, run.id)

    def _check(self, model: Model, *, queue: bool) -> None:
        if not queue:
            model.check()
            return
        self._require_queue()
        if model.endpoint and not model.settings.external:
            require_local(model.endpoint)

    def _plan(
        self, name: str, rubric: RubricChoice, budget: float | None, *, queue: bool = False
    ) -> Plan:
        run = self.get(name)
        model = self.model_of(run)
        self._check(model, queue=queue)
        if budget is not None:
            Allowance.of(budget, model)
        references_id = run.dataset_id
        if rubric is None and run.scoring_id is not None:
            shown = self.scoring(run.name)
            rubric, references_id = self.scorer_of(shown), shown.dataset_id
        with self._home.database.read() as connection:
            prompt = versions.load(connection, VersionKind.PROMPT, run.prompt_version, Prompt)
        return Plan(
            stores=self._home,
            run=run,
            model=model,
            prompt=prompt,
            rules=rules.configured_rules(self._workspace, rubric),
            references_id=references_id,
            budget=budget,
        )
