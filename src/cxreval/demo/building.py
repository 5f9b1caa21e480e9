"""Filling a workspace with the demo, through the same calls that a user's own data goes through."""

from importlib.resources import files

from cxreval.demo.studies import write_studies
from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.workspace import Workspace
from cxreval.workspace.config import FILE_NAME

DATASET = "synthetic-chests"
MODELS = ("sim-terse", "sim-mirrored", "sim-blind")

_SAMPLES = "synthetic-export"


def build_demo(workspace: Workspace, progress: Progress = no_progress) -> list[str]:
    """Draw, import, ask and score. Returns the runs' names. A second call resumes the first."""
    _claim(workspace)
    cases = write_studies(workspace.root / _SAMPLES, progress)
    version = workspace.datasets.import_(cases, DATASET, progress=progress).version
    runs = (workspace.runs.run(version.label, model, progress=progress) for model in MODELS)
    return [status.run.name for status in runs]


def _claim(workspace: Workspace) -> None:
    """Simulated results must never land among real ones."""
    root = workspace.root
    if not (root / _SAMPLES).is_dir() and root.exists() and any(root.iterdir()):
        raise UsageError(f"{root} is in use, and not by the demo. Choose another with --folder.")
    (root / _SAMPLES).mkdir(parents=True, exist_ok=True)
    if not (root / FILE_NAME).exists():
        (root / FILE_NAME).write_bytes(files("cxreval.demo").joinpath(FILE_NAME).read_bytes())
