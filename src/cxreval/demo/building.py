"""Filling a workspace with the demo, through the same calls that a user's own data goes through."""

from importlib.resources import files

from cxreval.demo.studies import POOL_STUDIES, STUDIES, write_studies
from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.files.tables import replacing
from cxreval.workspace import Workspace
from cxreval.workspace.config import FILE_NAME

DATASET = "synthetic-chests"
POOL = "synthetic-pool"
MODELS = ("sim-terse", "sim-mirrored", "sim-blind")

_SAMPLES = "synthetic-export"


def build_demo(workspace: Workspace, progress: Progress = no_progress) -> list[str]:
    """Draw, import, ask and score. Returns the runs' names. A second call resumes the first."""
    _claim(workspace)
    # Importing again would undo the corrections that were made in review.
    if POOL not in {version.name for version in workspace.datasets.list()}:
        folder, last = workspace.root / _SAMPLES, STUDIES + POOL_STUDIES
        cases = write_studies(folder, range(1, STUDIES + 1), progress)
        pool = write_studies(folder / "pool", range(STUDIES + 1, last + 1), progress)
        workspace.datasets.import_(cases, DATASET, progress=progress)
        workspace.datasets.import_(pool, POOL, masking=False)
    runs = (workspace.runs.run(f"{DATASET}@1", model, progress=progress) for model in MODELS)
    return [status.run.name for status in runs]


def _claim(workspace: Workspace) -> None:
    """Simulated results must never land among real ones."""
    root = workspace.root
    if not (root / _SAMPLES).is_dir() and root.exists() and any(root.iterdir()):
        raise UsageError(f"{root} is in use, and not by the demo. Choose another with --folder.")
    (root / _SAMPLES).mkdir(parents=True, exist_ok=True)
    if not (root / FILE_NAME).exists():
        with replacing(root / FILE_NAME) as file:
            file.write(files("cxreval.demo").joinpath(FILE_NAME).read_bytes())
