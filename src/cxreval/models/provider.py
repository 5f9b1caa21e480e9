"""The extension point: one class a wire format, found through the `cxreval.providers` group."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from cxreval.domain.errors import UsageError
from cxreval.domain.replies import Reply
from cxreval.models import guard
from cxreval.models.keys import read_key
from cxreval.models.question import Question
from cxreval.models.settings import ModelSettings

ENTRY_POINT_GROUP = "cxreval.providers"


@dataclass(frozen=True, slots=True)
class Site:
    """What a provider may know of the workspace."""

    resolve: Callable[[str], Path]
    """A path as written in the configuration."""
    replacement_id: Callable[[str], str]
    """The id that a case was given if its own held an identifier."""


class Provider[S: ModelSettings](ABC):
    """Makes single attempts. Retries, limits, refusals in prose and costs are the client's job."""

    settings_type: ClassVar[type[ModelSettings]] = ModelSettings
    needs_pictures: ClassVar[bool] = True

    def __init__(self, settings: S, site: Site) -> None:
        self.settings = settings
        self.site = site

    @property
    def endpoint(self) -> str | None:
        """The URL that data goes to, if any. The guard checks it before the first call."""
        return None

    @property
    def key_variable(self) -> str | None:
        return self.settings.api_key_env

    @cached_property
    def key(self) -> str | None:
        return read_key(self.key_variable) if self.key_variable else None

    def identity(self) -> dict[str, Any]:
        """All that decides the answers. It is stored, and a change makes a new model version."""
        operational = set(ModelSettings.__struct_fields__) - {"provider"}
        settings = msgspec.to_builtins(self.settings)
        return {name: value for name, value in settings.items() if name not in operational}

    def check(self) -> None:
        """Raise if no call could succeed. Nothing is sent."""
        if self.endpoint and not self.settings.external:
            guard.require_local(self.endpoint)
        _ = self.key

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Holds what calls share, such as connections."""
        yield

    @abstractmethod
    async def send(self, question: Question) -> Reply:
        """One attempt. Raises `TransientError` to be retried, or `ModelUnusableError` to stop."""


def provider_type(name: object) -> type[Provider[Any]]:
    installed = entry_points(group=ENTRY_POINT_GROUP)
    wanted = str(name).strip().lower()
    if wanted not in installed.names:
        problem = "`provider` is missing" if name is None else f"unknown provider {name!r}"
        raise UsageError(
            f"{problem}. Choose from: {', '.join(sorted(installed.names))}. "
            'vLLM, Ollama and DashScope take provider = "openai".'
        )
    try:
        loaded: type[Provider[Any]] = installed[wanted].load()
    except (ImportError, AttributeError) as error:
        raise UsageError(f"provider {name!r} cannot be loaded ({error}). Reinstall it.") from None
    return loaded
