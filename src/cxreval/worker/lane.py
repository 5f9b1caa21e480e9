"""One worker's share of asking one run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from cxreval.domain.errors import DatabaseError, UsageError
from cxreval.domain.runs import Run
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt
from cxreval.runner import queueing
from cxreval.runner.asking import Asker, HaltedError
from cxreval.runner.budget import Allowance, SharedBudget
from cxreval.runner.pacing import SharedLimiter
from cxreval.store import items, jobs, queue, runs, scorings, versions
from cxreval.store.calls import Settled
from cxreval.store.items import Item
from cxreval.store.queue import Ticket
from cxreval.store.versions import VersionKind
from cxreval.worker.consuming import consume
from cxreval.worker.crew import LOG, Crew

_TICK_S = 0.05
_PICTURES_TRIED = 5


class Lane:
    """It takes no more jobs than the model's concurrency, so that none waits here unasked."""

    _run: Run

    def __init__(self, crew: Crew, ticket: Ticket) -> None:
        self.ticket = ticket
        self._crew = crew
        self._asker: Asker | None = None
        self._budget: SharedBudget | None = None
        self._ending = asyncio.Event()
        self._waits: set[asyncio.Timeout] = set()
        self._asked = 0
        self.task = asyncio.create_task(self._work())

    @property
    def has_calls(self) -> bool:
        return bool(self._asker and self._asker.in_flight)

    def end(self) -> None:
        """Send nothing more. `task` ends once the calls in flight are stored."""
        self._ending.set()

    async def _work(self) -> None:
        crew = self._crew
        with suppress(DatabaseError):
            try:
                await crew.clerk.do(queue.attend, self.ticket.name)
                model, prompt = await asyncio.to_thread(self._prepare)
                async with model.connect(SharedLimiter(crew.clerk, model)) as client:
                    images = crew.workspace.home.images
                    self._asker = Asker(model, client, prompt, images, crew.journal)
                    await self._consume(self._asker)
            except Exception as error:
                await crew.halt(self.ticket.name, error)

    def _prepare(self) -> tuple[Model, Prompt]:
        """Whatever this machine lacks shows now, before anything is paid for."""
        crew = self._crew
        with crew.workspace.home.database.read() as connection:
            run = self._run = runs.find(connection, self.ticket.run)
            prompt = versions.load(connection, VersionKind.PROMPT, run.prompt_version, Prompt)
            scoring = scorings.get(connection, self.ticket.scoring_id)
            unasked = items.pending_page(connection, run, -1, retry_errors=False)
        model = crew.model_of(run)
        crew.rules_of(scoring)
        if model.needs_pictures:
            self._check_pictures(unasked)
        if run.budget is not None:
            allowance = Allowance.of(run.budget, model)
            self._budget = SharedBudget(allowance, crew.clerk, self.ticket.name)
        return model, prompt

    def _check_pictures(self, page: list[Item]) -> None:
        """A worker that looks in the wrong place would fail every case, and quickly."""
        images = self._crew.workspace.home.images
        named = dict.fromkeys(picture.name for item in page for picture in item.case.pictures)
        tried = list(named)[:_PICTURES_TRIED]
        if tried and not any(map(images.size, tried)):
            raise UsageError(
                f"it cannot see the run's pictures, such as {images.location(tried[0])}. "
                "Set CXREVAL_IMAGES to one shared folder or S3 bucket on every machine."
            )

    async def _consume(self, asker: Asker) -> None:
        model = asker.model

        async def task(ticket: str, position: int) -> None:
            await self._do(asker, ticket, position)

        LOG.info("Run %s: asking %s.", self._run.name, model.name)
        connector, width = self._crew.connector, model.settings.concurrency
        consumer = asyncio.create_task(
            consume(connector, self.ticket.name, jobs.ASK, task, width, self._ending)
        )
        consumer.add_done_callback(lambda _: self.end())
        await self._ending.wait()
        asker.halted = True
        while not consumer.done():
            if not asker.in_flight:
                while self._waits:
                    self._waits.pop().reschedule(0)
            await asyncio.wait([consumer], timeout=_TICK_S)
        consumer.result()
        LOG.info("Run %s: %d asked here.", self._run.name, self._asked)

    async def _do(self, asker: Asker, ticket: str, position: int) -> None:
        """The queue's task. It gives its job up only when done, or when another stands for it."""
        settled, done = None, False
        try:
            with suppress(HaltedError):
                async with self._interruptible():
                    settled, done = await self._ask(asker, position), True
            if self._budget:
                await self._budget.release(position, settled)
        except Exception as error:
            asker.halted = True
            self.end()
            await self._crew.halt(ticket, error)
        if not done:
            await self._crew.clerk.do(queueing.hand_back, ticket, position)

    async def _ask(self, asker: Asker, position: int) -> Settled | None:
        if (item := await self._crew.clerk.do(items.get, self._run, position)) is None:
            return None
        if self._budget:
            await self._budget.admit(position)
        settled = await asker.ask(item)
        self._asked += 1
        return settled

    @asynccontextmanager
    async def _interruptible(self) -> AsyncIterator[None]:
        """A wait for the rate limit, a retry or the budget is cut short when the lane ends."""
        wait = asyncio.timeout(None)
        try:
            async with wait:
                self._waits.add(wait)
                yield
        except TimeoutError:
            if wait.expired():
                raise HaltedError from None
            raise
        finally:
            self._waits.discard(wait)
