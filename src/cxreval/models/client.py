"""The one retry loop, which every provider's calls go through."""

import asyncio
import logging
import random
from contextlib import suppress
from typing import Any, Protocol

from cxreval.domain.replies import Outcome, Reply
from cxreval.models.failures import ModelUnusableError, Setback, TransientError
from cxreval.models.limits import Limiter
from cxreval.models.outcomes import presentable, settle
from cxreval.models.provider import Provider
from cxreval.models.question import Question

_LOG = logging.getLogger(__name__)

MAX_BACKOFF_S = 30.0
MAX_RETRY_AFTER_S = 120.0
"""Azure's hint can be a day when the limit passes in a minute."""

# How many cases in a row may use up their retries in this way before the fault is the server's.
_HOPELESS = {
    Setback.UNREACHABLE: (1, "Check that the server is running and that base_url is right."),
    Setback.THROTTLED: (3, "Check the account's quota, or lower requests_per_minute."),
}


class AttemptLog(Protocol):
    """Told of each attempt at one question."""

    async def started(self) -> None:
        """Awaited before the attempt is sent. If it raises, nothing is sent."""

    def finished(self, result: str, detail: str) -> None:
        """`result` is an `Outcome`, a `Setback` or `fatal`."""


class _NoLog:
    async def started(self) -> None:
        pass

    def finished(self, result: str, detail: str) -> None:
        pass


class Client:
    def __init__(self, name: str, provider: Provider[Any], limiter: Limiter) -> None:
        self._name = name
        self._provider = provider
        self._limiter = limiter
        self._answers = 0
        self._given_up = 0
        self._warned_at: int | None = None
        self._stopped = asyncio.Event()
        self._stop_reason = ""

    async def ask(self, question: Question, log: AttemptLog | None = None) -> Reply:
        """A reply with a named outcome. Raises only if no case at all can succeed."""
        answers_before = self._answers
        retries = 0
        while True:
            async with self._limiter.slot():
                result = await self._attempt(question, log or _NoLog())
                if isinstance(result, Reply):
                    self._answers, self._given_up = self._answers + 1, 0
                    await self._limiter.succeeded()
                    return result
                wait = retry_wait(self._provider.settings.backoff, retries, result.retry_after)
                # A local server that is sent too much queues the calls until they time out.
                if result.kind in (Setback.THROTTLED, Setback.TIMEOUT):
                    asked = result.retry_after and min(result.retry_after, MAX_RETRY_AFTER_S)
                    await self._limiter.throttled(wait, asked)
            if retries == self._provider.settings.max_retries:
                return self._give_up(result, retries + 1, silent=self._answers == answers_before)
            retries += 1
            self._warn_of_outage(result)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), wait)

    async def _attempt(self, question: Question, log: AttemptLog) -> Reply | TransientError:
        if self._stopped.is_set():
            raise ModelUnusableError(self._stop_reason)
        await log.started()
        try:
            reply = settle(await self._provider.send(question), self._provider.key)
        except TransientError as error:
            detail = presentable(str(error), self._provider.key)
            log.finished(error.kind, detail)
            # A new one, as the old one's traceback would keep the request's body in memory.
            return TransientError(detail, error.kind, error.retry_after)
        except ModelUnusableError as error:
            stop = self._stop(presentable(str(error), self._provider.key))
            log.finished("fatal", str(stop))
            raise stop from None
        log.finished(reply.outcome, reply.detail)
        return reply

    def _warn_of_outage(self, setback: TransientError) -> None:
        """Once an outage, or a mistyped port would be a minute of silence."""
        if setback.kind is Setback.UNREACHABLE and self._warned_at != self._answers:
            self._warned_at = self._answers
            _LOG.warning("Model %r: %s. Retrying.", self._name, setback)

    def _give_up(self, last: TransientError, attempts: int, *, silent: bool) -> Reply:
        detail = f"{last} (gave up after attempt {attempts})"
        if silent and attempts > 1 and last.kind in _HOPELESS:
            self._given_up += 1
            cases, fix = _HOPELESS[last.kind]
            if self._given_up >= cases:
                raise self._stop(f"{detail}. {fix}")
        return Reply(Outcome.ERROR, detail=detail)

    def _stop(self, reason: str) -> ModelUnusableError:
        self._stop_reason = f"Model {self._name!r}: {reason}"
        self._stopped.set()
        return ModelUnusableError(self._stop_reason)


def retry_wait(backoff: float, retries: int, retry_after: float | None) -> float:
    """Jitter keeps calls that failed together from coming back together."""
    wait = min(backoff * 2.0**retries, MAX_BACKOFF_S) * random.uniform(0.5, 1)
    return max(wait, min(retry_after or 0.0, MAX_RETRY_AFTER_S))
