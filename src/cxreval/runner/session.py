"""One sitting at a run: take its turn, ask what is left, score what is stored."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import sqlalchemy as sa

from cxreval.domain.errors import CxrevalError, InputError
from cxreval.domain.progress import Progress
from cxreval.domain.replies import Outcome
from cxreval.domain.runs import Run, RunState, Scoring
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt
from cxreval.runner import turns
from cxreval.runner.asking import Asker
from cxreval.runner.budget import Allowance, Budget, BudgetReachedError
from cxreval.runner.clerk import Clerk
from cxreval.runner.journal import Journal
from cxreval.runner.pacing import SharedLimiter
from cxreval.runner.pool import Brake, Pool, watch
from cxreval.runner.scoring import Rules, ScoringStage, open_scoring
from cxreval.runner.stores import Stores
from cxreval.store import items, runs, versions
from cxreval.store.items import Item
from cxreval.store.sealing import Sealer
from cxreval.store.versions import VersionKind

_POLL_S = 0.2
STOPPED = "Stopped on request. The same command resumes it."


@dataclass(kw_only=True)
class Plan:
    """All that is needed to take a run further, here or on workers."""

    stores: Stores
    run: Run
    model: Model
    prompt: Prompt
    rules: Rules
    references_id: int
    """The version of the test set to score against."""
    budget: float | None


@dataclass
class Session:
    plan: Plan
    progress: Progress
    _retry_errors: bool = field(default=True, init=False)
    _brake: Brake = field(default_factory=Brake, init=False)

    def __post_init__(self) -> None:
        self.run = self.plan.run
        self._stores = self.plan.stores
        self._database = self._stores.database

    def try_begin(self) -> bool:
        """Take the run, unless someone is at it. After True, `finish` must follow."""
        if (lock := turns.take(self._database, self.run)) is None:
            return False
        self._lock = lock
        try:
            with self._database.write() as connection:
                runs.begin(connection, self.run, RunState.WAITING, self.plan.budget)
        except BaseException:
            self._lock.release()
            raise
        return True

    def begin(self) -> None:
        """Take the run, following the progress of whoever has it now."""
        while not self.try_begin():
            if turns.state_now(self._database, self.run).live:
                # The errors that the other command ends with have had their retries just now.
                self._retry_errors = False
                with self._database.read() as connection:
                    counts, pending = runs.outcomes(connection, self.run)
                asked = sum(counts.values())
                self.progress(f"{self.run.model}: asked by another command", asked, asked + pending)
            time.sleep(_POLL_S)

    def finish(self) -> None:
        """Whatever ends the sitting, the run's state says why."""
        try:
            with self._database.using_cases():
                reason = self._ask_and_score()
            with self._database.write() as connection:
                conclude(connection, self.run, reason)
        except KeyboardInterrupt:
            self._set_state(RunState.STOPPED, turns.INTERRUPTED)
            raise
        except Exception as error:
            self._set_state(RunState.STOPPED, str(error))
            raise
        finally:
            self._lock.release()

    def _ask_and_score(self) -> str:
        """Gives the reason to show if anything is left unasked."""
        reason = STOPPED
        try:
            if self._take_turn():
                self._ask()
        except BudgetReachedError as reached:
            reason = str(reached)
        except CxrevalError:
            self._score()  # What was paid for before a key or quota died is still worth reading.
            raise
        self._score()
        return reason

    def _take_turn(self) -> bool:
        while other := turns.enter(self._database, self.run, RunState.ASKING):
            while turns.is_asking(self._database, other):
                if self._stop_requested():
                    return False
                self.progress(f"{self.run.model}: waiting for run {other.name}", 0, None)
                time.sleep(_POLL_S)
        return True

    def _ask(self) -> None:
        with self._database.read() as connection:
            counts, pending = runs.outcomes(connection, self.run)
        total = sum(counts.values()) + pending
        left = pending + (counts.get(Outcome.ERROR, 0) if self._retry_errors else 0)
        if not left:
            return
        pool = Pool(self._pending(), self._open_budget(), self._brake)
        put_on_record(self.plan, left)

        def tick() -> None:
            if self._stop_requested():
                self._brake.apply()
            stage = "storing the calls in flight" if self._brake.applied else "asking"
            self.progress(f"{self.run.model}: {stage}", total - left + pool.settled, total)

        tick()
        watch(self._ask_with(pool, left), self._brake, tick)
        tick()

    async def _ask_with(self, pool: Pool, left: int) -> None:
        stores, model = self._stores, self.plan.model
        with closing(Clerk(self._database)) as clerk:
            limiter = SharedLimiter(clerk, model) if self._database.is_postgres else None
            async with (
                Journal(self._database, Sealer(stores.key)) as journal,
                model.connect(limiter) as client,
            ):
                asker = Asker(model, client, self.plan.prompt, stores.images, journal)
                # The limiter caps the calls. The spare items wait at it with their pictures read,
                # so that a reply and the next attempt share one commit.
                await pool.run(asker, min(model.settings.concurrency * 5 // 4, left))

    def _open_budget(self) -> Budget | None:
        if self.plan.budget is None:
            return None
        with self._database.read() as connection:
            earlier = runs.spending(connection, self.run)
        return Budget(Allowance.of(self.plan.budget, self.plan.model), earlier)

    def _pending(self) -> Iterator[Item]:
        after = -1
        while True:
            with self._database.read() as connection:
                page = items.pending_page(
                    connection, self.run, after, retry_errors=self._retry_errors
                )
            if not page:
                return
            yield from page
            after = page[-1].position

    def _score(self) -> None:
        with self._database.write() as connection:
            if not runs.outcomes(connection, self.run)[0]:
                return
            runs.set_state(connection, self.run, RunState.SCORING)
            scoring = open_scoring(connection, self.run, self.plan.references_id, self.plan.rules)
        score_and_show(self._stores, self.run, scoring, self.plan.rules, self.progress)

    def _stop_requested(self) -> bool:
        with self._database.read() as connection:
            return runs.stop_requested(connection, self.run)

    def _set_state(self, state: RunState, message: str) -> None:
        with self._database.write() as connection:
            runs.set_state(connection, self.run, state, message)


def put_on_record(plan: Plan, left: int) -> None:
    """Before anything is sent: the price that will be used, and who asked."""
    run, model = plan.run, plan.model
    with plan.stores.database.write() as connection:
        if price := model.price:
            versions.save(connection, VersionKind.PRICE, model.name, price, price.version)
        plan.stores.audit(
            "run.ask",
            run=run.name,
            dataset=run.dataset,
            model=model.name,
            model_version=model.version,
            external=model.settings.external,
            items=left,
        )


def score_and_show(
    stores: Stores, run: Run, scoring: Scoring, rules: Rules, progress: Progress
) -> None:
    def show() -> None:
        with stores.database.write() as connection:
            runs.show_scoring(connection, run, scoring.id)

    stage = ScoringStage(stores, run, scoring, rules)
    try:
        stage.run(progress)
    except InputError:
        # Some scores are better than none, but must not displace a whole earlier scoring.
        if stage.saved and run.scoring_id is None:
            show()
        raise
    show()


def conclude(connection: sa.Connection, run: Run, reason: str) -> None:
    """Set the state of a run whose stored replies are all scored."""
    counts, pending = runs.outcomes(connection, run)
    if pending:
        runs.set_state(connection, run, RunState.STOPPED, reason)
    elif errors := counts.get(Outcome.ERROR):
        message = f"{errors} of the calls ended in an error. The same command retries only those."
        runs.set_state(connection, run, RunState.INCOMPLETE, message)
    else:
        runs.set_state(connection, run, RunState.COMPLETE)
