"""Whether the workspace works, and what is going on in it. Nothing here is about a patient."""

from collections import Counter, defaultdict

from msgspec import Struct

from cxreval.domain.errors import DatabaseError
from cxreval.domain.runs import RunState
from cxreval.runner import turns
from cxreval.store import activity, properties, queue, runs, throttle
from cxreval.store.tables import now
from cxreval.workspace.home import Home


class Activity(Struct, frozen=True):
    runs: dict[RunState, int]
    unasked: dict[str, int]
    """The items that live runs have yet to ask, by model."""
    calls: dict[tuple[str, str], int]
    """By model and result."""
    spent: dict[tuple[str, str], float]
    """By model and currency."""
    workers: int
    failed_sign_ins: int
    """Those that still count towards the throttle."""


class Monitoring:
    def __init__(self, home: Home) -> None:
        self._home = home

    def is_healthy(self) -> bool:
        """Whether the database answers, and is a workspace's."""
        try:
            with self._home.database.read() as connection:
                return properties.get(connection, properties.FINGERPRINT) is not None
        except DatabaseError:
            return False

    def activity(self) -> Activity:
        database = self._home.database
        with database.read() as connection:
            current = [turns.as_it_stands(database, run) for run in runs.listing(connection)]
            calls: Counter[tuple[str, str]] = Counter()
            spent: dict[tuple[str, str], float] = defaultdict(float)
            for group in activity.calls(connection):
                calls[group.model, group.result] += group.calls
                if group.currency and group.cost is not None:
                    spent[group.model, group.currency] += group.cost
            return Activity(
                runs=dict.fromkeys(RunState, 0) | Counter(run.state for run in current),
                unasked=activity.unasked(connection, [r.id for r in current if r.state.live]),
                calls=dict(calls),
                spent=dict(spent),
                workers=queue.load(connection).workers,
                failed_sign_ins=activity.failed_sign_ins(connection, now() - throttle.WINDOW),
            )
