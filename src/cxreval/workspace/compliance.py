"""The checker and the second judge that a workspace is set up with."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from cxreval.compliance import Checker, Judge, default_checker
from cxreval.compliance.classifier import Classifiers
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.flags import Flag
from cxreval.files.parallel import parallel_map
from cxreval.files.tables import replacing
from cxreval.workspace.home import Home

if TYPE_CHECKING:
    from cxreval.compliance.examples import Example
    from cxreval.compliance.training import Refit

WEIGHTS_FILE = "compliance-weights.json"
_JUDGED_AT_ONCE = 256


class ComplianceSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    judge: str | None = None
    """A configured model that gives a second opinion on every answer."""


class Compliance:
    def __init__(self, home: Home) -> None:
        self._home = home

    @property
    def weights_path(self) -> Path:
        """Where `train` keeps its result. Without this file, the built-in classifiers are used."""
        return self._home.root / WEIGHTS_FILE

    def checker(self) -> Checker:
        path = self.weights_path
        if not path.exists():
            return default_checker()
        try:
            return Checker(msgspec.json.decode(path.read_bytes(), type=Classifiers))
        except msgspec.DecodeError:
            raise UsageError(
                f"{path} is damaged. Run `cxreval compliance train` again, or delete the file."
            ) from None

    def judge(self) -> Judge | None:
        name = self._home.config.section("compliance", ComplianceSettings).judge
        if name is None:
            return None
        from cxreval.workspace.models import Models

        models = Models(self._home)
        version = models.live(name).version
        return Judge(name, version, lambda texts, system: models.ask(name, texts, system))

    def check(self, texts: Iterable[str]) -> Iterator[tuple[Flag, ...] | InputError]:
        """Each text's flags, as a run would raise them, or why the second judge failed on it."""
        checker, judge = self.checker(), self.judge()
        if judge is None:
            yield from parallel_map(checker.check, texts)
            return
        rest = iter(texts)
        while batch := list(islice(rest, _JUDGED_AT_ONCE)):
            yield from judge.review([(text, checker.check(text)) for text in batch])

    def train(self, examples: Iterable[Example]) -> Refit:
        """Refit on the built-in sentences and these, in place of any earlier refit."""
        from cxreval.compliance.training import refit

        result = refit(examples)
        with replacing(self.weights_path) as file:
            file.write(msgspec.json.encode(result.classifiers))
        version = Checker(result.classifiers).version
        self._home.audit("compliance.train", examples=result.examples, version=version)
        return result
