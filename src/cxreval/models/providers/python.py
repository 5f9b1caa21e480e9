"""A Python function as a model, for weights that no server wraps."""

import asyncio
import hashlib
import importlib
import inspect
import io
import sys
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, redirect_stdout
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import field, structs

from cxreval.domain.replies import Outcome, Reply
from cxreval.models.failures import ModelUnusableError, TransientError
from cxreval.models.outcomes import finished
from cxreval.models.provider import Provider
from cxreval.models.question import Question
from cxreval.models.settings import Concurrency, ModelSettings


def _first_image(question: Question) -> object:
    from PIL import Image

    return Image.open(io.BytesIO(question.images[0])).convert("RGB") if question.images else None


_ARGUMENTS: dict[str, Callable[[Question], object]] = {
    "image": _first_image,
    "images": lambda question: list(question.images),
    "prompt": lambda question: question.text,
    "system": lambda question: question.system,
    "context": lambda question: question.context,
}


class PythonSettings(ModelSettings, frozen=True, kw_only=True):
    function: str
    """`file.py:name` or `package.module:name`."""
    options: dict[str, Any] = field(default_factory=dict)
    """Further keyword arguments."""
    concurrency: Concurrency = 1

    def __post_init__(self) -> None:
        module, _, name = self.function.rpartition(":")
        if not (module and name.isidentifier()):
            raise ValueError('function must look like "my_model.py:report" or "my.module:report"')


class PythonProvider(Provider[PythonSettings]):
    settings_type = PythonSettings

    _threads: ThreadPoolExecutor

    def identity(self) -> dict[str, Any]:
        """Editing the function's file makes a new version, so that no stale answer is reused."""
        return super().identity() | {"source": self._source_hash}

    def check(self) -> None:
        super().check()
        try:
            inspect.signature(self._function).bind(
                **dict.fromkeys(self._wanted) | self.settings.options
            )
        except TypeError as error:
            raise ModelUnusableError(
                f"{self.settings.function}: {error}. Its parameters must be among "
                f"{', '.join(_ARGUMENTS)}, or be given in `options`."
            ) from None

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        with (
            ThreadPoolExecutor(self.settings.concurrency) as self._threads,
            _prints_diverted(),
        ):
            yield

    async def send(self, question: Question) -> Reply:
        started = time.perf_counter()
        try:
            call = partial(self._call, question)
            result = await asyncio.get_running_loop().run_in_executor(self._threads, call)
            if inspect.isawaitable(result):
                result = await result
        except TransientError, ModelUnusableError:
            raise
        except (Exception, SystemExit) as error:
            result = Reply(Outcome.ERROR, detail=f"{type(error).__name__}: {error}")
        return structs.replace(_as_reply(result), latency_s=time.perf_counter() - started)

    def _call(self, question: Question) -> object:
        if question.system and "system" not in self._wanted:
            question = structs.replace(question, text=f"{question.system}\n\n{question.text}")
        arguments = {name: _ARGUMENTS[name](question) for name in self._wanted}
        return self._function(**arguments | self.settings.options)

    @cached_property
    def _wanted(self) -> list[str]:
        return [name for name in inspect.signature(self._function).parameters if name in _ARGUMENTS]

    @cached_property
    def _function(self) -> Callable[..., object]:
        path = self._path
        try:
            with _prints_diverted():
                module = (
                    self._run_file(path) if self._is_file else importlib.import_module(self._module)
                )
            function: Callable[..., object] = getattr(module, self.settings.function.split(":")[-1])
        except (Exception, SystemExit) as error:
            raise ModelUnusableError(
                f"{self.settings.function} cannot be loaded: {type(error).__name__}: {error}"
            ) from None
        return function

    @property
    def _module(self) -> str:
        return self.settings.function.rpartition(":")[0]

    @property
    def _is_file(self) -> bool:
        return self._module.endswith(".py")

    @cached_property
    def _path(self) -> Path:
        path = self.site.resolve(self._module)
        # As when Python runs a script, the files beside it can be imported.
        folder = str(path.parent if self._is_file else self.site.resolve("."))
        if folder not in sys.path:
            sys.path.append(folder)
        if not self._is_file:
            try:
                spec = find_spec(self._module)
            except ImportError, ValueError:
                spec = None
            path = Path(spec.origin) if spec and spec.origin else path
        if not path.is_file():
            raise ModelUnusableError(f"{self._module} was not found. Correct `function`.")
        return path

    @cached_property
    def _source_hash(self) -> str:
        return hashlib.sha256(self._path.read_bytes()).hexdigest()[:32]

    def _run_file(self, path: Path) -> ModuleType:
        """Once for each version of the file, since it may load gigabytes of weights."""
        name = f"cxreval_model_{hashlib.sha256(bytes(path)).hexdigest()[:8]}_{self._source_hash}"
        if name not in sys.modules:
            module = ModuleType(name)
            module.__file__ = str(path)
            sys.modules[name] = module
            try:
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _prints_diverted() -> AbstractContextManager[object]:
    """What model code prints must not land among the JSON lines of `--json`."""
    # If two models overlap, only the first may put standard output back.
    return nullcontext() if sys.stdout is sys.stderr else redirect_stdout(sys.stderr)


def _as_reply(result: object) -> Reply:
    match result:
        case Reply():
            return result
        case str() | None:
            return Reply(Outcome.OK, result or "")
        case (str() as text, str() as reason):
            return finished(reason, text)
    detail = f"the function returned {type(result).__name__}. It must return the report's text."
    return Reply(Outcome.ERROR, detail=detail)
