"""`dataset import` on a RIS sheet and a PACS export: against a script, and at scale.

python -m benchmarks.importing [--studies 10000] [--masking] [--no-peer]

The films are synthetic. The scale run is killed a third of the way through, and started again.
"""

import argparse
import csv
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from tests.support.dicom import burn, chest_pixels, write_dicom
from tests.support.sources import HEADERS, report_row, write_sheet

COMPARED = 150


def full_size():
    large = np.asarray(
        Image.fromarray(chest_pixels(0, 1024).astype(np.float32)).resize((2500, 3000))
    )
    noise = np.random.default_rng(0).normal(0, 8, large.shape)
    return np.clip(large + noise, 0, 4095).astype(np.uint16)


def write_export(folder, count, large_every):
    large, small = full_size(), burn(chest_pixels(0, 256), "DOE JANE", (6, 6), 10)
    for number in range(count):
        pixels = (small if number % large_every else large).copy()
        pixels[-1, :16] = [4095 * int(bit) for bit in f"{number:016b}"]
        write_dicom(folder / f"pacs/{number}/IM0001", pixels, seed=number)
    write_sheet(folder / "ris.xlsx", [HEADERS, *map(report_row, range(count))])
    write_sheet(folder.with_suffix(".csv"), [HEADERS, *map(report_row, range(count))])


def run_import(folder, workspace, *options, kill_after=None):
    """Seconds, and the peak of memory summed over the command and its workers."""
    command = [sys.executable, "-m", "cxreval", "dataset", "import", folder, "--name=a", *options]
    environment = os.environ | {"CXREVAL_WORKSPACE": str(workspace)}
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        if kill_after and rendered(workspace) >= kill_after:
            process.kill()
        time.sleep(0.5 if kill_after else 0.05)
    assert kill_after or process.returncode == 0
    return time.perf_counter() - started, peak / 2**20


def rendered(workspace):
    return sum(1 for _ in workspace.glob(".cxreval/images/*/*.png"))


def peer_film(path):
    import highdicom

    image = highdicom.imread(path)
    frame = image.get_frame(
        1, apply_voi_transform=True, voi_output_range=(0, 255), dtype=np.float32
    )
    picture = Image.fromarray(frame.astype(np.uint8))
    picture.thumbnail((1024, 1024))
    picture.save(path.parents[3] / f"{path.parent.name}.png")
    return image.AccessionNumber


def peer(folder):
    """What a team writes for itself, on every core. It de-identifies nothing."""
    started = time.perf_counter()
    with folder.with_suffix(".csv").open(encoding="utf-8") as file:
        reports = {row[HEADERS[0]]: row for row in csv.DictReader(file)}
    with multiprocessing.get_context("spawn").Pool() as pool:
        joined = [reports[number] for number in pool.map(peer_film, folder.glob("pacs/*/*"))]
    assert len(joined) == COMPARED
    return time.perf_counter() - started


def compare(root):
    write_export(root / "export", COMPARED, 1)
    print(f"| {COMPARED} films of 3000 x 2500 | seconds | peak MB |\n|---|---|---|")
    print(f"| script: highdicom, Pillow and csv, on every core | {peer(root / 'export'):.1f} | |")
    for label, name, options in (
        ("cxreval --no-masking", "a", ["--no-masking"]),
        ("cxreval", "b", []),
        ("cxreval, the same films again", "b", []),
    ):
        seconds, peak = run_import(root / "export", root / name, *options)
        print(f"| {label} | {seconds:.1f} | {peak:.0f} |")


def scale(root, count, masking):
    folder, workspace = root / "export", root / "workspace"
    write_export(folder, count, 200)
    options = [] if masking else ["--no-masking"]
    print(f"\n| {count:,} studies | seconds | peak MB, target 1500 | films stored |")
    print("|---|---|---|---|")
    for label, place, flags, kill_after in (
        ("masked, the first films only", root / "masked", [], min(count // 3, 150)),
        ("until killed", workspace, options, count // 3),
        ("resumed", workspace, options, None),
    ):
        seconds, peak = run_import(folder, place, *flags, kill_after=kill_after)
        print(f"| {label} | {seconds:.0f} | {peak:.0f} | {rendered(place):,} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--masking", action="store_true", help="mask throughout the scale run")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    if not arguments.no_peer:
        with tempfile.TemporaryDirectory() as root:
            compare(Path(root))
    with tempfile.TemporaryDirectory() as root:
        scale(Path(root), arguments.studies, arguments.masking)


if __name__ == "__main__":
    main()
