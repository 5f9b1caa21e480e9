"""Asking one item. An asyncio pool calls this on one machine, and a queue task on many."""

import asyncio
import secrets
from dataclasses import dataclass, field

import msgspec

from cxreval.compliance import redact
from cxreval.domain.errors import InputError
from cxreval.domain.replies import Outcome, Reply
from cxreval.extraction.extractor import MAX_CHARACTERS
from cxreval.models.client import Client
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt
from cxreval.models.question import Question
from cxreval.runner.journal import Journal
from cxreval.store.calls import Charge, Ended, Settled, Started
from cxreval.store.images import ImageStore
from cxreval.store.items import Item
from cxreval.store.tables import now

_REPLIES = frozenset(Outcome)


class HaltedError(Exception):
    """The run is stopping. Nothing more was sent for this item, which stays to be asked."""


class _AnsweredError(Exception):
    """Another process has stored this item's reply."""


@dataclass
class Asker:
    model: Model
    client: Client
    prompt: Prompt
    images: ImageStore
    journal: Journal
    halted: bool = False
    """Once set, no request is sent, not even a retry."""
    in_flight: set[_Attempts] = field(default_factory=set)
    """The items that would be paid for twice if they were abandoned now."""

    async def ask(self, item: Item) -> Settled | None:
        """Get and store the item's reply. Gives None, with nothing sent, if it has one already."""
        attempts = _Attempts(self, item)
        try:
            reply = await self._reply(item, attempts)
            settled = attempts.close(reply, self._charge(reply))
            await self.journal.write(settled)
            return settled
        except _AnsweredError:
            return None
        finally:
            self.in_flight.discard(attempts)

    async def _reply(self, item: Item, attempts: _Attempts) -> Reply:
        try:
            question = await self._question(item)
        except InputError as error:
            return Reply(Outcome.ERROR, detail=str(error))
        return _within_limit(await self.client.ask(question, attempts))

    async def _question(self, item: Item) -> Question:
        case = item.case
        images: tuple[bytes, ...] = ()
        if self.model.needs_pictures:
            if not case.pictures:
                raise InputError(f"Case {case.id} has no image to show to the model.")
            images = await asyncio.to_thread(
                lambda: tuple(self.images.get(picture.name) for picture in case.pictures)
            )
        return self.prompt.question(case.context, case.view, images, case.id)

    def _charge(self, reply: Reply) -> Charge | None:
        price = self.model.price
        if price is None or (reply.outcome is Outcome.ERROR and reply.usage is None):
            return None
        amount = price.cost(reply.usage)
        return None if amount is None else Charge(amount, price.currency, price.version)


def _within_limit(reply: Reply) -> Reply:
    """A runaway answer that no reader accepts would keep its run from ever being finished."""
    if len(reply.text) <= MAX_CHARACTERS:
        return reply
    reply = msgspec.structs.replace(reply, text=reply.text[:MAX_CHARACTERS])
    if not reply.outcome.answered:
        return reply
    detail = f"only the first {MAX_CHARACTERS:,} characters were kept"
    return msgspec.structs.replace(reply, outcome=Outcome.TRUNCATED, detail=detail)


class _Attempts:
    """The client's `AttemptLog` for one item."""

    def __init__(self, asker: Asker, item: Item) -> None:
        self._asker = asker
        self._item = item
        self._id = ""
        self._replied = False

    async def started(self) -> None:
        if self._asker.halted:
            raise HaltedError
        self._id = secrets.token_hex(6)
        self._asker.in_flight.add(self)
        if await self._asker.journal.write(Started(self._item, self._id, now())):
            raise _AnsweredError

    def finished(self, result: str, detail: str) -> None:
        if result in _REPLIES:
            self._replied = True  # `close` writes it, with its cost.
        else:
            self._asker.journal.add(Ended(self._item, self._id, result, detail))
            self._asker.in_flight.discard(self)

    def close(self, reply: Reply, charge: Charge | None) -> Settled:
        if self._replied:
            if reply.detail:  # It may quote a response that could not be read, report and all.
                reply = msgspec.structs.replace(reply, detail=redact(reply.detail))
            self._asker.journal.add(
                Ended(self._item, self._id, reply.outcome, reply.detail, charge)
            )
        return Settled(self._item, reply, charge)
