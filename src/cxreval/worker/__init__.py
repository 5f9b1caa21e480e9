"""`cxreval worker`: queued runs' calls and scoring, on as many machines as there are."""

import asyncio
import threading
from collections.abc import Collection

from cxreval.domain.errors import UsageError as UsageError
from cxreval.workspace import Workspace


def work(workspace: Workspace, stopping: threading.Event, models: Collection[str] = ()) -> None:
    """Serve the queue, or only these models' runs, until `stopping` is set. Then drain."""
    workspace.home.require_postgres()
    _ = workspace.home.images  # A wrong key or setting refuses to start.
    for name in models:
        workspace.models.load(name)
    from cxreval.worker.service import Service

    # psycopg cannot use the loop that is the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(Service(workspace, stopping, models).run())
