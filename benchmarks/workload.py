"""Generated test sets for the benchmarks of runs, and the measuring of a whole command."""

import os
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from cxreval.domain.cases import Case, Picture
from cxreval.workspace import Workspace

PICTURE_BYTES = 400_000
SENTENCES = (
    "There is a {size} {side} pleural effusion.",
    "A {size} {side} apical pneumothorax is seen.",
    "Patchy opacity in the {side} lower lobe, concerning for pneumonia.",
    "A {mm} mm nodule projects over the {side} upper lung.",
    "The heart is mildly enlarged.",
    "Mild degenerative changes of the thoracic spine.",
)
NORMAL = "The mediastinal contours are normal. No acute bony abnormality. The trachea is midline."


def report(rng):
    findings = [
        sentence.format(
            size=rng.choice(["small", "moderate", "large"]),
            side=rng.choice(["left", "right"]),
            mm=rng.randint(3, 29),
        )
        for sentence in rng.sample(SENTENCES, rng.randint(1, 3))
    ]
    return f"FINDINGS: {' '.join(findings)} {NORMAL} IMPRESSION: {findings[0]}"


def build(folder, count, picture_bytes=PICTURE_BYTES):
    """A workspace with the test set `bench`. No client decodes a picture, so noise will do."""
    rng = random.Random(0)
    with Workspace(folder) as workspace:

        def case(number):
            stored = ()
            if picture_bytes:
                data = b"\x89PNG\r\n\x1a\n" + rng.randbytes(picture_bytes)
                stored = (Picture(workspace.home.images.put(data, "png")),)
            return Case(id=f"c{number}", patient=f"p{number}", report=report(rng), pictures=stored)

        workspace.datasets.save("bench", map(case, range(count)))


def configure(folder, **settings):
    """Make the model `m`."""
    lines = ["[models.m]", *(f"{name} = {value!r}" for name, value in settings.items())]
    Path(folder, "cxreval.toml").write_text("\n".join(lines), encoding="utf-8")


def cxreval(*arguments):
    return [sys.executable, "-m", "cxreval", *map(str, arguments)]


RUN = cxreval("run", "--dataset", "bench", "--model", "m", "--fresh", "--json")


class Trial(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: bytes


def measure(command, folder):
    """From start to exit. CPU time and resident memory are summed over all its processes."""
    started, cpu_before, peak = time.perf_counter(), _cpu_of_children(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(lambda: (*process.communicate(), time.perf_counter()))
        while not wait([ended], 0.1).done:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
    out, err, stopped = ended.result()
    if process.returncode:
        sys.exit(f"{command} failed:\n{err.decode()}")
    return Trial(stopped - started, _cpu_of_children() - cpu_before, peak / 1e6, out)


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


HEADING = "| what | cases | seconds | cases/s | CPU seconds | peak MB |\n|---|--:|--:|--:|--:|--:|"


def show(name, count, trials):
    """Print a row under `HEADING`, and give its cases a second."""
    seconds = statistics.median(trial.seconds for trial in trials)
    cpu = statistics.median(trial.cpu_seconds for trial in trials)
    memory = max(trial.peak_mb for trial in trials)
    figures = f"{count:,} | {seconds:.2f} | {count / seconds:,.0f} | {cpu:.2f} | {memory:.0f}"
    print(f"| {name} | {figures} |", flush=True)
    return count / seconds
