"""Workers for tests: on threads where that will do, and as processes where one must die."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from cxreval.worker import work
from cxreval.workspace import Workspace
from tests.support.runs import start_command


class Workers(ExitStack):
    def __init__(self, workspace):
        super().__init__()
        self._workspace = workspace

    def thread(self, root=None, models=()):
        """Gives a function that stops the worker and waits for it."""
        stopping = threading.Event()
        workspace = self.enter_context(Workspace(root or self._workspace.root))
        working = self.enter_context(ThreadPoolExecutor(1)).submit(
            work, workspace, stopping, models
        )

        def stop():
            stopping.set()
            working.result(timeout=120)

        self.callback(stop)
        return stop

    def process(self):
        process = self.enter_context(start_command(self._workspace, "worker"))
        self.callback(process.kill)
        return process
