"""Rubrics by name alone, for callers who may not name this machine's files."""

from msgspec import Struct

from cxreval.domain.errors import NotFoundError
from cxreval.scoring import Rubric, Scorer, load_rubric
from cxreval.scoring.rubric import BUILT_IN
from cxreval.store import versions
from cxreval.store.versions import VersionKind
from cxreval.workspace.home import Home
from cxreval.workspace.texts import configured_scorer


class RubricVersion(Struct, frozen=True):
    label: str
    """Its name, or `NAME@VERSION` where the name now means another version."""
    name: str
    version: str


class Rubrics:
    def __init__(self, home: Home) -> None:
        self._home = home

    def list(self) -> list[RubricVersion]:
        """The configured rubric, the built-in ones, then every other that scored a run."""
        found: dict[str, RubricVersion] = {}
        for rubric in (configured_scorer(self._home, None).rubric, *map(load_rubric, BUILT_IN)):
            taken = any(one.name == rubric.name for one in found.values())
            label = f"{rubric.name}@{rubric.version}" if taken else rubric.name
            found.setdefault(rubric.version, RubricVersion(label, rubric.name, rubric.version))
        with self._home.database.read() as connection:
            for old in reversed(versions.history(connection, VersionKind.RUBRIC)):
                label = f"{old.name}@{old.version}"
                found.setdefault(old.version, RubricVersion(label, old.name, old.version))
        return [*found.values()]

    def scorer(self, label: str | None) -> Scorer:
        """By a label from `list` or by `NAME@VERSION`. None is the configured rubric."""
        configured = configured_scorer(self._home, None)
        if label is None:
            return configured
        known = self.list()
        for one in known:
            if label in (one.label, f"{one.name}@{one.version}"):
                return Scorer(self._rubric(one.version, configured), configured.lexicon)
        choices = ", ".join(one.label for one in known)
        raise NotFoundError(f"No rubric is named {label!r}. Choose from: {choices}.")

    def _rubric(self, version: str, configured: Scorer) -> Rubric:
        for rubric in (configured.rubric, *map(load_rubric, BUILT_IN)):
            if rubric.version == version:
                return rubric
        with self._home.database.read() as connection:
            return versions.load(connection, VersionKind.RUBRIC, version, Rubric)
