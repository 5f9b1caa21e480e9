"""Who works on which run.

A process holds a run's lock while it does, and loses it by dying. Workers hold its ticket.
"""

import msgspec

from cxreval.domain.runs import Run, RunState
from cxreval.store import items, queue, runs
from cxreval.store.database import Database
from cxreval.store.locks import Lock
from cxreval.store.sql import take_turns

INTERRUPTED = "Interrupted. The same command resumes it."


def _run_lock(database: Database, run: Run) -> Lock:
    return database.lock(f"run:{run.name}")


def take(database: Database, run: Run) -> Lock | None:
    """The run's lock, held, unless another process or the workers have the run."""
    lock = _run_lock(database, run)
    if _with_workers(database, run) or not lock.try_acquire():
        return None
    try:
        if _with_workers(database, run):  # It was queued between the two looks.
            lock.release()
            return None
        if database.is_postgres:
            _revoke_ticket(database, run)
    except BaseException:
        lock.release()
        raise
    return lock


def _with_workers(database: Database, run: Run) -> bool:
    with database.read() as connection:
        ticket = queue.of_run(connection, run.id)
    return ticket is not None and ticket.live


def _revoke_ticket(database: Database, run: Run) -> None:
    from cxreval.store import jobs

    with database.write() as connection:
        if name := queue.revoke(connection, run.id):
            jobs.drop_waiting(connection, name)


def as_it_stands(database: Database, run: Run) -> Run:
    """A run whose process was killed is still written down as live."""
    if not run.state.live or _run_lock(database, run).is_held() or _with_workers(database, run):
        return run
    with database.read() as connection:
        latest = runs.find(connection, run.name)
    if latest.state is not run.state:  # It moved on between the two looks.
        return latest
    return msgspec.structs.replace(latest, state=RunState.STOPPED, message=INTERRUPTED)


def state_now(database: Database, run: Run) -> RunState:
    with database.read() as connection:
        latest = runs.find(connection, run.name)
    return as_it_stands(database, latest).state


def is_asking(database: Database, run: Run) -> bool:
    return state_now(database, run) in (RunState.ASKING, RunState.QUEUED)


def enter(database: Database, run: Run, state: RunState) -> Run | None:
    """Put the run in `state`, unless another is asking some of its questions: then give that one.

    Waiting for it, and then taking its replies, is what keeps two commands from paying twice.
    """
    with database.write() as connection:
        take_turns(connection, "enter")
        for other in runs.asking_same_model(connection, run):
            if is_asking(database, other) and items.overlap(connection, run, other):
                return other
        items.take_stored_replies(connection, run)
        runs.set_state(connection, run, state)
    return None
