"""The two networks that rapidocr ships inside its wheel: one finds text, and one reads it.

They are run directly. rapidocr's own pipeline takes seconds to import and can download models.
"""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cxreval.domain.errors import UsageError
from cxreval.files.parallel import cores
from cxreval.imaging.pixels import Grey

STRIDE = 32
_LINE_HEIGHT = 48
_MOST_THREADS = 4
_LARGE_INPUT = 400_000


class Words(NamedTuple):
    text: str
    confidence: float


def detect(grey: Grey) -> NDArray[np.float32]:
    """For each pixel, the chance that it lies on the core of a line of text."""
    rows, columns = grey.shape
    padded = np.pad(grey, ((0, -rows % STRIDE), (0, -columns % STRIDE)), constant_values=128)
    return _run("det", padded)[0, :rows, :columns]


def recognise(line: Grey) -> Words:
    """Read one upright line."""
    width = int(np.clip(round(_LINE_HEIGHT * line.shape[1] / line.shape[0]), 16, 1600))
    method = cv2.INTER_AREA if len(line) > _LINE_HEIGHT else cv2.INTER_LINEAR
    scaled = np.asarray(cv2.resize(line, (width, _LINE_HEIGHT), interpolation=method), np.uint8)
    chances = _run("rec", np.pad(scaled, ((0, 0), (0, -width % 16)), mode="edge"))
    best = chances.argmax(axis=1)
    kept = (best != 0) & (best != np.r_[0, best[:-1]])
    if not kept.any():
        return Words("", 0.0)
    text = "".join(_alphabet()[index] for index in best[kept])
    return Words(text.strip(), float(chances.max(axis=1)[kept].mean()))


def _run(model: str, grey: Grey) -> NDArray[np.float32]:
    batch = np.empty((1, 3, *grey.shape), np.float32)
    batch[:] = grey * np.float32(2 / 255) - 1
    session = _session(model)
    options = _freeing_memory() if grey.size > _LARGE_INPUT else None
    output: NDArray[np.float32] = session.run(None, {"x": batch}, options)[0][0]
    return output


def _freeing_memory() -> Any:
    """The runtime would keep, for good, as much memory as its largest input needed."""
    import onnxruntime

    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return options


@cache
def _alphabet() -> list[str]:
    """Class 0 is the gap between characters, and the last is the space."""
    characters = _session("rec").get_modelmeta().custom_metadata_map["character"]
    return ["", *characters.splitlines(), " "]


@cache
def _session(model: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = min(cores(), _MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Inputs change shape from film to film, and a plan kept for each shape would only grow.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(_model_file(model), options, ["CPUExecutionProvider"])


def _model_file(model: str) -> Path:
    package = find_spec("rapidocr")
    if package and package.origin:
        path = Path(package.origin).with_name("models") / f"PP-OCRv6_{model}_small.onnx"
        if path.is_file():
            return path
    raise UsageError(
        "Masking burned-in text needs the models inside rapidocr 3.10. "
        'Run: pip install "rapidocr>=3.10.1,<3.11"'
    )
