"""A configured model: the only way to call one, so that the guard always applies."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

from cxreval.domain.errors import UsageError
from cxreval.domain.replies import Reply, Usage
from cxreval.domain.versions import content_hash
from cxreval.models.client import Client
from cxreval.models.failures import ModelUnusableError
from cxreval.models.limits import Limiter, LocalLimiter
from cxreval.models.prices import Price, list_price
from cxreval.models.provider import Provider
from cxreval.models.question import Question
from cxreval.models.settings import ChatSettings, HttpSettings, ModelSettings

# Round figures for an estimate: a film of 1024 px, and a full report.
_PICTURE_TOKENS = 1200
_REPORT_TOKENS = 400


class Model:
    def __init__(
        self, name: str, provider: Provider[Any], on_asking: Callable[[Model, int], None]
    ) -> None:
        """`on_asking` is told the number of questions before `ask_all` sends any."""
        self._on_asking = on_asking
        self.name = name
        self.settings: ModelSettings = provider.settings
        self.endpoint = provider.endpoint
        self.needs_pictures = provider.needs_pictures
        self._provider = provider

    @cached_property
    def identity(self) -> dict[str, Any]:
        return self._provider.identity()

    @cached_property
    def version(self) -> str:
        return content_hash(self.identity)

    @cached_property
    def price(self) -> Price | None:
        """The user's own, else the vendor's. A local server's is unknown, whatever its model."""
        given = self.settings.price
        if isinstance(given, Price):
            return given
        served = self.settings.model if isinstance(self.settings, HttpSettings) else ""
        if given is None:
            listed = self.settings.external and self.endpoint
            return list_price(served, url=self.endpoint) if listed else None
        if (price := list_price(served, vendor=given)) is None:
            raise UsageError(
                f"Model {self.name!r}: no list price is known for {served!r} at {given!r}. "
                'Give your own: price = { input = 1.6, output = 4, currency = "CNY" }'
            )
        return price

    def estimate(self, text: str, pictures: int) -> Usage:
        """Rough tokens for one call, leaving out any reasoning."""
        limit = self.settings.max_tokens if isinstance(self.settings, ChatSettings) else None
        # Three bytes are one Chinese character, or most of an English word.
        asked = len(text.encode()) // 3 + pictures * _PICTURE_TOKENS
        return Usage(asked, min(_REPORT_TOKENS, limit or _REPORT_TOKENS))

    def check(self) -> None:
        """Raise if no call could succeed. Nothing is sent."""
        try:
            self._provider.check()
        except ModelUnusableError as error:
            raise ModelUnusableError(f"Model {self.name!r}: {error}") from None

    @asynccontextmanager
    async def connect(self, limiter: Limiter | None = None) -> AsyncIterator[Client]:
        await asyncio.to_thread(self.check)
        settings = self.settings
        limiter = limiter or LocalLimiter(settings.concurrency, settings.requests_per_minute)
        async with self._provider.connected():
            yield Client(self.name, self._provider, limiter)

    def ask_all(
        self,
        questions: Sequence[Question],
        on_reply: Callable[[int, Reply], None] | None = None,
    ) -> list[Reply]:
        """Blocks until each question has a reply. `on_reply` gets each one, with its index."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # A notebook's own loop is running on this thread.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self.ask_all, questions, on_reply).result()
        return asyncio.run(self._ask_all(questions, on_reply))

    async def _ask_all(
        self, questions: Sequence[Question], on_reply: Callable[[int, Reply], None] | None
    ) -> list[Reply]:
        waiting = enumerate(questions)
        replies: dict[int, Reply] = {}

        async def work(client: Client) -> None:
            for index, question in waiting:
                replies[index] = await client.ask(question)
                if on_reply:
                    on_reply(index, replies[index])

        async with self.connect() as client:
            self._on_asking(self, len(questions))
            workers = [work(client) for _ in range(self.settings.concurrency)]
            # Calls in flight are paid for, so they finish even if another has failed.
            for failure in await asyncio.gather(*workers, return_exceptions=True):
                if failure:
                    raise failure
        return [replies[index] for index in range(len(questions))]
