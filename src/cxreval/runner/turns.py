"""Who works on which run. A process holds a run's lock while it does, and loses it by dying."""

import msgspec

from cxreval.domain.runs import Run, RunState
from cxreval.store import items, runs
from cxreval.store.database import Database, take_turns
from cxreval.store.locks import Lock

INTERRUPTED = "Interrupted. The same command resumes it."


def run_lock(database: Database, run: Run) -> Lock:
    return database.lock(f"run:{run.name}")


def as_it_stands(database: Database, run: Run) -> Run:
    """A run whose process was killed is still written down as live."""
    if not run.state.live or run.state is RunState.QUEUED or run_lock(database, run).is_held():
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
