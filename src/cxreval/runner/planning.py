"""From a test set, a model and a prompt to the items of a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from statistics import fmean

import sqlalchemy as sa

from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.replies import Usage
from cxreval.domain.runs import Estimate, Run
from cxreval.domain.versions import content_hash
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt
from cxreval.store import datasets, items, runs, versions
from cxreval.store.items import Item
from cxreval.store.sql import take_turns
from cxreval.store.tables import now
from cxreval.store.versions import VersionKind

MAX_REPEATS = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is asked of whom. Equal requests mean the same run."""

    dataset: DatasetVersion
    model: Model
    prompt: Prompt
    repeats: int = 1
    limit: int | None = None
    only: tuple[str, ...] | None = None
    """The ids of the cases to ask, in place of the whole test set."""
    trial: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise UsageError(f"Repeats must be from 1 to {MAX_REPEATS}, not {self.repeats}.")
        if self.only == ():
            raise UsageError("The list of cases to ask is empty.")
        if self.limit is not None and self.limit < 1:
            raise UsageError(f"The limit must be 1 or more, not {self.limit}.")

    @property
    def cases(self) -> int:
        return min(self.dataset.size, self.limit or self.dataset.size)

    @property
    def hash(self) -> str:
        asked = (self.model.name, self.model.version, self.prompt.version)
        # Not the count of cases, which falls when a patient is erased.
        limit = self.cases if self.cases < self.dataset.size else None
        return content_hash((self.dataset.id, limit, self.only, self.trial, self.repeats, asked))

    def questions(self, case: Case) -> list[str]:
        """A hash for each repeat. No reference enters it, so a corrected label costs no call."""
        question = self.prompt.question(case.context, case.view)
        pictures = [picture.name for picture in case.pictures]
        sent = (question.system, question.text, case.context, pictures)
        first = content_hash((self.model.version, case.id, case.patient, sent))
        return [first, *(f"{first}.{repeat}" for repeat in range(1, self.repeats))]


def find_or_create(connection: sa.Connection, requests: list[Request], *, fresh: bool) -> list[Run]:
    take_turns(connection, "plan")
    moment, found = now(), _runs_to_resume(connection, requests, fresh=fresh)
    return [
        run or _create_run(connection, request, moment, fresh)
        for request, run in zip(requests, found, strict=True)
    ]


def estimates(connection: sa.Connection, requests: list[Request], *, fresh: bool) -> list[Estimate]:
    found = _runs_to_resume(connection, requests, fresh=fresh)
    return [
        _estimate(connection, request, run, fresh)
        for request, run in zip(requests, found, strict=True)
    ]


def _runs_to_resume(
    connection: sa.Connection, requests: list[Request], *, fresh: bool
) -> list[Run | None]:
    """The run that each request continues, if any.

    A fresh command that was cut short is continued as a whole: the models that it had finished,
    whose runs were made in the same moment, are not paid for again.
    """
    newest = [runs.newest_for(connection, request.hash) for request in requests]
    if not fresh:
        return newest
    cut_short = {run.created_at for run in newest if run and run.fresh and not run.finished_at}
    return [run if run and run.fresh and run.created_at in cut_short else None for run in newest]


def _create_run(connection: sa.Connection, request: Request, moment: datetime, fresh: bool) -> Run:
    model, prompt = request.model, request.prompt
    versions.save(connection, VersionKind.MODEL, model.name, model.identity, model.version)
    versions.save(connection, VersionKind.PROMPT, prompt.name, prompt, prompt.version)
    fields = {
        "name": content_hash((request.hash, moment))[:10],
        "request": request.hash,
        "fresh": fresh,
        "trial": request.trial,
        "dataset_id": request.dataset.id,
        "model": model.name,
        "model_version": model.version,
        "simulated": model.settings.simulated,
        "prompt": prompt.name,
        "prompt_version": prompt.version,
        "repeats": request.repeats,
        "created_at": moment,
    }
    run = runs.create(connection, fields)
    position, pictured = 0, False
    for page in _pages(connection, request):
        known = {} if fresh else items.newest_replies(connection, [q for _, _, q in page])
        planned = [
            Item(run.id, at, case, repeat, question, _reply_key(run, question, known.get(question)))
            for at, (case, repeat, question) in enumerate(page, position)
        ]
        items.add(connection, planned)
        position += len(page)
        pictured = pictured or any(case.pictures for case, _, _ in page)
    if model.needs_pictures and not pictured:
        raise UsageError(
            f"Test set {request.dataset.label} has no images to show to {model.name}. "
            "Import it with its images, or use a recorded model."
        )
    items.note_added(connection, position)
    return run


def _reply_key(run: Run, question: str, known: items.KnownReply | None) -> str:
    if run.fresh:
        return f"{question}-{run.name}"
    return known.key if known else question


def _pages(connection: sa.Connection, request: Request) -> Iterator[list[tuple[Case, int, str]]]:
    """Each item's case, repeat and question. A case's repeats are neighbours."""
    size = items.PAGE // request.repeats
    cases = _cases(connection, request)
    while page := list(islice(cases, size)):
        yield [(case, *asked) for case in page for asked in enumerate(request.questions(case))]


def _cases(connection: sa.Connection, request: Request) -> Iterator[Case]:
    if request.only is None:
        return datasets.iter_cases(connection, request.dataset.id, limit=request.cases)
    found = datasets.get_cases(connection, request.dataset.id, request.only)
    if missing := [case_id for case_id in request.only if case_id not in found]:
        raise NotFoundError(f"Test set {request.dataset.label} has no case {missing[0]!r}.")
    return (found[case_id] for case_id in request.only[: request.cases])


def _estimate(
    connection: sa.Connection, request: Request, resumed: Run | None, fresh: bool
) -> Estimate:
    """Token counts come from stored replies to the same questions, where there are any."""
    model = request.model
    count, stored = 0, 0
    measured: list[tuple[int, int]] = []
    guessed: list[tuple[int, int]] = []
    for page in _pages(connection, request):
        known = items.newest_replies(connection, [question for _, _, question in page]).values()
        count, stored = count + len(page), stored + len(known)
        measured += [
            (reply.input_tokens, reply.output_tokens)
            for reply in known
            if reply.input_tokens is not None and reply.output_tokens is not None
        ]
        guessed += [_guess(request, case) for case, repeat, _ in page if not repeat]
    if resumed:
        calls = items.count_without_reply(connection, resumed)
    else:
        calls = count if fresh else count - stored
    each = Usage(*(round(fmean(column)) for column in zip(*measured or guessed, strict=True)))
    cost = model.price.cost(each) if model.price else None
    return Estimate(
        model=model.name,
        items=count,
        calls=calls,
        input_tokens=each.input_tokens * calls,
        output_tokens=each.output_tokens * calls,
        cost=None if cost is None else cost * calls,
        currency=model.price.currency if model.price else None,
        measured_on=len(measured),
    )


def _guess(request: Request, case: Case) -> tuple[int, int]:
    question = request.prompt.question(case.context, case.view)
    usage = request.model.estimate(question.system + question.text, len(case.pictures))
    return usage.input_tokens, usage.output_tokens
