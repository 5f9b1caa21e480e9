"""What a job may name."""

from datetime import datetime

from msgspec import Struct

from cxreval.web.access import Viewer
from cxreval.web.api.records import record_router
from cxreval.workspace.rubrics import RubricVersion

router = record_router("Catalogue")


class ModelEntry(Struct, frozen=True):
    name: str
    provider: str
    external: bool
    simulated: bool
    version: str | None
    problem: str | None


class DatasetEntry(Struct, frozen=True):
    label: str
    cases: int
    hash: str
    created_at: datetime


class PromptEntry(Struct, frozen=True):
    name: str
    version: str


@router.get("/models")
def models(workspace: Viewer) -> list[ModelEntry]:
    """The models in `cxreval.toml`. One with a `problem` cannot be run."""
    return [
        ModelEntry(one.name, one.provider, one.external, one.simulated, one.version, one.problem)
        for one in workspace.models.list()
    ]


@router.get("/datasets")
def datasets(workspace: Viewer) -> list[DatasetEntry]:
    """Every version of every test set."""
    versions = workspace.datasets.list()
    return [DatasetEntry(one.label, one.size, one.hash, one.created_at) for one in versions]


@router.get("/prompts")
def prompts(workspace: Viewer) -> list[PromptEntry]:
    """The current version of each prompt."""
    return [PromptEntry(one.name, one.version) for one in workspace.prompts.list()]


@router.get("/rubrics")
def rubrics(workspace: Viewer) -> list[RubricVersion]:
    """The configured rubric, the built-in ones, then every other that scored a run."""
    return workspace.rubrics.list()
