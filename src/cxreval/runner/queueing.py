"""A run in the hands of workers. Any process may take the next step, and none is in charge."""

import random
import time

import sqlalchemy as sa

from cxreval.domain.errors import DatabaseError
from cxreval.domain.progress import Progress
from cxreval.domain.replies import Outcome, Reply
from cxreval.domain.runs import Run, RunState
from cxreval.runner import turns
from cxreval.runner.budget import Allowance
from cxreval.runner.scoring import open_scoring
from cxreval.runner.session import STOPPED, Plan, conclude, put_on_record
from cxreval.runner.stores import Stores
from cxreval.store import calls, items, jobs, queue, runs, scorings
from cxreval.store.queue import Stage, Ticket
from cxreval.store.sealing import Sealer

# Jobs are made a page at a time, so that a run of any size is quick to queue and to stop.
_FEED = 1000
_POLL_S = 0.2
MAX_DEATHS = 4
"""A job that has taken this many workers with it is given up."""
_SPREAD_S = 8


def enqueue(plan: Plan) -> None:
    """Hand the run to the workers, unless someone is at it."""
    database, run = plan.stores.database, plan.run
    if (lock := turns.take(database, run)) is None:
        return
    try:
        with database.using_cases(), database.write() as connection:
            earlier = runs.spending(connection, run)
            if plan.budget is not None:
                Allowance.of(plan.budget, plan.model).check_earlier(earlier)
            scoring = open_scoring(connection, run, plan.references_id, plan.rules)
            runs.begin(connection, run, RunState.WAITING, plan.budget)
            if left := items.count_without_reply(connection, run):
                put_on_record(plan, left)
            name = queue.issue(connection, run.id, scoring.id, earlier.total, earlier.dearest)
            advance(connection, plan.stores, name)
    finally:
        lock.release()


def advance(connection: sa.Connection, stores: Stores, name: str) -> None:
    """Keep jobs waiting while items are left, and then call for the scoring."""
    ticket = queue.claim(connection, name)
    if ticket is None or ticket.stage is not Stage.ASKING:
        return
    run = runs.find(connection, ticket.run)
    if ticket.halted:
        jobs.drop_waiting(connection, name)
    elif run.state is RunState.WAITING and turns.enter(stores.database, run, RunState.QUEUED):
        return
    waiting, taken = jobs.count(connection, name)
    if not ticket.halted and waiting < _FEED:
        page = items.unanswered_positions(connection, run, ticket.fed, _FEED)
        if page:
            jobs.add_asking(connection, name, page)
            queue.set_fed(connection, name, page[-1])
            return
    if waiting or taken:
        return
    if scorings.count_unscored(connection, scorings.get(connection, ticket.scoring_id)):
        queue.set_stage(connection, name, Stage.SCORING)
        jobs.add_scoring(connection, name)
    else:
        if runs.outcomes(connection, run)[0]:
            runs.show_scoring(connection, run, ticket.scoring_id)
        close(connection, name)


def halt(connection: sa.Connection, name: str, reason: str, exit_status: int = 0) -> None:
    """Have every worker stop asking. With an exit status, the reason is a fault."""
    queue.halt(connection, name, reason, exit_status)
    jobs.drop_waiting(connection, name)


def hand_back(connection: sa.Connection, name: str, position: int | None) -> None:
    """A new job in place of one that a leaving worker did not do, which counts as no death."""
    if (ticket := queue.claim(connection, name)) is None:
        return
    if position is None:
        jobs.add_scoring(connection, name)
    elif not ticket.halted:
        jobs.add_asking(connection, name, [position])


def close(connection: sa.Connection, name: str) -> None:
    """The workers are done with the run, and its state says how it went."""
    if (ticket := queue.claim(connection, name)) is None:
        return
    run = runs.find(connection, ticket.run)
    if ticket.exit_status:
        runs.set_state(connection, run, RunState.STOPPED, ticket.reason)
    else:
        conclude(connection, run, ticket.reason or STOPPED)
    queue.set_stage(connection, name, Stage.DONE)


def reclaim(connection: sa.Connection, stores: Stores) -> int:
    """Put dead workers' jobs back in the queue, and count them."""
    orphans = jobs.orphans(connection, queue.SILENCE_S)
    for job in orphans:
        ticket = queue.claim(connection, job.ticket)
        if ticket and job.position is not None:
            queue.write_off(connection, job.ticket, job.position)
        if ticket and job.attempts + 1 < MAX_DEATHS:
            # Spread out, the jobs that died beside a deadly one do not meet it again.
            jobs.retry(connection, job, random.uniform(0, _SPREAD_S) if job.attempts else 0)
            continue
        jobs.drop(connection, job)
        if ticket:
            _give_up(connection, stores, ticket, job.position)
    return len(orphans)


def _give_up(
    connection: sa.Connection, stores: Stores, ticket: Ticket, position: int | None
) -> None:
    died = f"{MAX_DEATHS} workers died at it. See their logs, and their memory."
    if position is None:
        halt(connection, ticket.name, f"The scoring was given up: {died}", 1)
        close(connection, ticket.name)
    elif item := items.get(connection, runs.find(connection, ticket.run), position):
        failed = calls.Settled(item, Reply(Outcome.ERROR, detail=f"Given up: {died}"))
        calls.record(connection, Sealer(stores.key), [failed])


def follow(stores: Stores, run: Run, progress: Progress) -> None:
    """Show the run's progress until it ends. Leaving changes nothing."""
    while True:
        began = time.monotonic()
        try:
            live = turns.state_now(stores.database, run).live
            with stores.database.read() as connection:
                _show(connection, run, progress, live)
            if not live:
                return
        except DatabaseError:
            progress("waiting for the database", 0, None)
            began = time.monotonic()
        # Counting a very large run takes a while, and must not keep the database busy.
        time.sleep(max(_POLL_S, 3 * (time.monotonic() - began)))


def _show(connection: sa.Connection, run: Run, progress: Progress, live: bool) -> None:
    ticket = queue.of_run(connection, run.id)
    counts, pending = runs.outcomes(connection, run)
    asked = sum(counts.values())
    if live and ticket and not queue.load(connection).workers:
        progress("waiting for `cxreval worker` to be started", 0, None)
    progress(f"{run.model}: asking", asked, asked + pending)
    if ticket and ticket.stage is not Stage.ASKING:
        progress(f"{run.model}: scoring", scorings.count(connection, ticket.scoring_id), asked)
