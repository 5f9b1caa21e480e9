"""Runs: ask models, score their replies, follow, stop, resume, rescore and export."""

import builtins
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Unpack

from cxreval.domain.errors import CxrevalError, InputError, NotFoundError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.runs import Estimate, Run, RunStatus, ScoredAnswer, Scoring
from cxreval.files.tables import TableFormat
from cxreval.runner import planning, rescoring, turns
from cxreval.runner.session import Session
from cxreval.scoring import Scorer
from cxreval.store import runs, scorings
from cxreval.store.queue import Ticket, of_run
from cxreval.workspace import exports, rules, run_plans
from cxreval.workspace.run_plans import Questions
from cxreval.workspace.texts import RubricChoice, configured_scorer

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

# With fewer scores, analysis is quick enough on first use, and its libraries need not load now.
_WORTH_PREPARING = 5000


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
        rubric: RubricChoice = None,
        fresh: bool = False,
        budget: float | None = None,
        progress: Progress = no_progress,
        **questions: Unpack[Questions],
    ) -> RunStatus:
        """Ask the model about every case and score its replies. The same call again resumes."""
        scorer = self.scorer(rubric)
        [run] = self.prepare(dataset, [model], fresh=fresh, budget=budget, **questions)
        return self.resume(run.name, rubric=scorer, budget=budget, progress=progress)

    def prepare(
        self,
        dataset: str,
        models: Sequence[str],
        *,
        fresh: bool = False,
        budget: float | None = None,
        queue: bool = False,
        **questions: Unpack[Questions],
    ) -> builtins.list[Run]:
        """Check every model's settings, then find or plan a run for each. Nothing is sent."""
        requests = run_plans.requests(self._workspace, dataset, models, **questions)
        for request in requests:
            run_plans.check(self._workspace, request.model, budget, queue=queue)
        with self._home.database.write() as connection:
            return planning.find_or_create(connection, requests, fresh=fresh)

    def estimate(
        self,
        dataset: str,
        models: Sequence[str],
        *,
        fresh: bool = False,
        **questions: Unpack[Questions],
    ) -> builtins.list[Estimate]:
        """What `run` would ask and cost. Nothing is sent or stored, and no key is needed."""
        requests = run_plans.requests(self._workspace, dataset, models, **questions)
        with self._home.database.read() as connection:
            return planning.estimates(connection, requests, fresh=fresh)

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
        session = Session(run_plans.plan(self._workspace, self.get(name), rubric, budget), progress)
        session.begin()
        session.finish()
        return self.ready_to_read(session.run)

    def start(
        self, name: str, *, rubric: RubricChoice = None, budget: float | None = None
    ) -> RunStatus:
        """As `resume`, on a thread of its own. A run that is going already is left alone."""
        session = Session(
            run_plans.plan(self._workspace, self.get(name), rubric, budget), no_progress
        )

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
        plan = run_plans.plan(self._workspace, self.get(name), rubric, budget, queue=True)
        from cxreval.runner import queueing

        queueing.enqueue(plan)
        return self.status(plan.run.name)

    def follow(self, name: str, progress: Progress = no_progress) -> RunStatus:
        """Wait for a queued run to end, through any outage. A fault that stopped it is raised."""
        self._home.require_postgres()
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
        run, chosen = self.get(name), rules.configured_rules(self._workspace, rubric)
        scoring = rescoring.rescore(self._home, run, chosen, dataset, progress, adopt=adopt)
        if adopt:
            self.ready_to_read(run)
        return scoring

    def answers(self, name: str, case: str | None = None) -> Iterator[ScoredAnswer]:
        """The scored answers in the test set's order, with identifiers masked."""
        return chain.from_iterable(exports.pages(self._home, self.scoring(name), case))

    def export(self, name: str, target: Path | BinaryIO, form: TableFormat | None = None) -> int:
        """Write a row for each scored answer, and count them."""
        run = self.get(name)
        return exports.export(self._home, run, self.scoring(run.name), target, form)

    def ready_to_read(self, run: Run) -> RunStatus:
        """Do now what would otherwise slow the first look at a large run."""
        status = self.status(run.name)
        if status.scored >= _WORTH_PREPARING:
            self._workspace.analysis.prepare(run.name)
        return status

    def _ticket(self, run: Run) -> Ticket | None:
        with self._home.database.read() as connection:
            return of_run(connection, run.id)
