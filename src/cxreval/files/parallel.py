"""One way to spread work on files and rows over the cores."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any

from cxreval.domain.errors import InputError, UsageError

# Starting workers costs about this long, so a shorter job is better off without them.
_WORTH_A_POOL_S = 1.0
_BATCH_S = 0.05
_MAX_BATCH = 256
_MAX_WORKERS_ON_WINDOWS = 61

_starting = threading.Lock()
_task: Callable[[Any], Any] | None = None


def cores() -> int:
    """The cores that this process may use, or `CXREVAL_JOBS`. A worker has one."""
    if _task is not None:
        return 1
    if jobs := os.environ.get("CXREVAL_JOBS"):
        if not jobs.isdecimal() or int(jobs) < 1:
            raise UsageError(f"CXREVAL_JOBS is {jobs!r}. Set it to a whole number, 1 or more.")
        return int(jobs)
    return min(os.process_cpu_count() or 1, _MAX_WORKERS_ON_WINDOWS)


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    max_workers: int | None = None,
    crashed: Callable[[T], R] | None = None,
) -> Iterator[R]:
    """Like `map`: lazy and in order, but on every core once the job proves long enough.

    `function` must pickle from an importable module; each worker receives it once. Only a few
    batches of `items` are read ahead. Where an item kills its worker, as a damaged file can in a
    native decoder, `crashed(item)` stands in for its result.
    """
    workers = min(cores(), max_workers or sys.maxsize)
    total = len(items) if isinstance(items, Sized) else None
    rest = iter(items)
    if workers == 1 or multiprocessing.current_process().daemon:
        yield from map(function, rest)
        return
    spent = 0.0
    for done, item in enumerate(rest):
        started = time.perf_counter()
        result = function(item)
        # The first item pays for imports, so it says little about the others.
        spent += time.perf_counter() - started if done else 0.0
        yield result
        each = spent / max(done, 1)
        ahead = spent if total is None else each * (total - done - 1)
        if spent > _BATCH_S and ahead > _WORTH_A_POOL_S * (1 if total is None else 2):
            size = min(max(int(_BATCH_S / each), 1), _MAX_BATCH)
            batches = iter(lambda: list(islice(rest, size)), [])  # noqa: B023
            yield from _Pool(function, workers, crashed).map(batches)
            return


class _Pool[T, R]:
    def __init__(
        self, function: Callable[[T], R], workers: int, crashed: Callable[[T], R] | None
    ) -> None:
        self._pickled = pickle.dumps(function)
        self._workers = workers
        self._crashed = crashed
        self._executor = self._start()

    def map(self, batches: Iterator[list[T]]) -> Iterator[R]:
        flying: deque[tuple[list[T], Future[list[R]]]] = deque()
        try:
            while True:
                for batch in islice(batches, 2 * self._workers - len(flying)):
                    flying.append((batch, self._submit(batch)))
                if not flying:
                    return
                if isinstance(flying[0][1].exception(), BrokenProcessPool):
                    self._restart()
                    yield from map(self._alone, chain.from_iterable(b for b, _ in flying))
                    flying.clear()
                else:
                    yield from flying.popleft()[1].result()
        finally:
            self._executor.shutdown(cancel_futures=True)

    def _submit(self, batch: list[T]) -> Future[list[R]]:
        try:
            return self._executor.submit(_run_batch, batch)
        except BrokenProcessPool as error:
            failed: Future[list[R]] = Future()
            failed.set_exception(error)
            return failed

    def _alone(self, item: T) -> R:
        """Run one item with nothing beside it, so that a second crash has one suspect."""
        try:
            return self._submit([item]).result()[0]
        except BrokenProcessPool:
            if self._crashed is None:
                raise InputError(
                    "A worker process died. If memory is short, set CXREVAL_JOBS=1 and try again."
                ) from None
            self._restart()
            return self._crashed(item)

    def _restart(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self._executor = self._start()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._workers, _Context(), _begin, (self._pickled,))


class _Process(SpawnProcess):
    def start(self) -> None:
        # A spawned process runs the parent's main script again, and a user's script often has no
        # `if __name__ == "__main__"` guard. Workers need nothing from it, so they are shown none.
        with _starting:
            main = sys.modules["__main__"]
            sys.modules["__main__"] = types.ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


def _begin(pickled: bytes) -> None:
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    _task = pickle.loads(pickled)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(batch: list[Any]) -> list[Any]:
    assert _task is not None
    return [_task(item) for item in batch]
