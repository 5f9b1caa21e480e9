"""CPU time to render a film, against highdicom with Pillow, and to mask it, against rapidocr.

python -m benchmarks.imaging [--film DICOM] [--films FOLDER]

Without --film and --films, the films are synthetic chests.
"""

import argparse
import io
import os
import time
from pathlib import Path

os.environ.update(ORT_DISABLE_TELEMETRY="1", CXREVAL_JOBS="1")

import highdicom
import numpy as np
from PIL import Image
from pydicom import uid
from rapidocr import RapidOCR

from cxreval.imaging.film import read_film
from cxreval.imaging.masking import find_text
from cxreval.imaging.picture import render
from cxreval.imaging.refusals import ImageError
from tests.support.dicom import burn, chest_pixels, dicom_bytes

SYNTAXES = {
    "uncompressed": uid.ExplicitVRLittleEndian,
    "JPEG lossless": uid.JPEGLosslessSV1,
    "JPEG-LS": uid.JPEGLSLossless,
    "JPEG 2000": uid.JPEG2000Lossless,
}


def least_ms(function, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def with_highdicom(data):
    frame = highdicom.imread(io.BytesIO(data)).get_frame(
        1, apply_voi_transform=True, voi_output_range=(0, 255), dtype=np.float32
    )
    image = Image.fromarray(frame.astype(np.uint8))
    image.thumbnail((1024, 1024))
    image.save(io.BytesIO(), "PNG")


def large_film(path):
    """3000 x 2500 and 12 bits, with the noise of a detector, which is what decoders labour on."""
    shown = read_film(path, path.name).show() * 16.0 if path else chest_pixels(0, 1024)
    large = np.asarray(Image.fromarray(shown.astype(np.float32)).resize((2500, 3000)))
    noise = np.random.default_rng(0).normal(0, 8, large.shape)
    return np.clip(large + noise, 0, 4095).astype(np.uint16)


def time_rendering(path):
    print("| to a 1024 px PNG | highdicom + Pillow, ms | cxreval, ms | ratio | target |")
    print("|---|---|---|---|---|")
    pixels = large_film(path)
    for label, syntax in SYNTAXES.items():
        data = dicom_bytes(pixels, syntax=syntax)
        peer = least_ms(with_highdicom, data)
        ours = least_ms(lambda file: render(file, "film", masking=False), data)
        target = 2 if syntax == uid.JPEGLSLossless else 3
        print(f"| {label} | {peer:.0f} | {ours:.0f} | {peer / ours:.1f}x | {target}x |")


def films_in(folder):
    for path in sorted(folder.iterdir()):
        try:
            yield read_film(path, path.name).show()
        except ImageError:
            continue


def labelled(film):
    height = max(len(film) // 50, 10)
    for row, text in enumerate(["DOE^JANE  F  61Y", "MRN 00412877", "2024-03-05 09:41"]):
        film = burn(film, text, (height, round(height * (1 + 1.4 * row))), height, 255)
    return film


def time_masking(folder):
    drawn = ((chest_pixels(seed, 1024) >> 4).astype(np.uint8) for seed in range(3))
    films = list(films_in(folder) if folder else drawn)
    grey = [Image.fromarray(film).convert("L") for film in films[:4]]
    sets = {"as they are": films}
    for size in ((853, 1024), (2500, 3000)):
        resized = [labelled(np.asarray(image.resize(size))) for image in grey]
        sets[f"{size[1]} px, three lines of text"] = resized
    stock = RapidOCR(
        params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
    )
    print(
        "\n| masking a film | rapidocr, ms | cxreval, ms | ratio | target |\n|---|---|---|---|---|"
    )
    for label, pictures in sets.items():
        peer, ours = (
            np.mean([least_ms(function, picture, repeats=2) for picture in pictures])
            for function in (stock, find_text)
        )
        figures = f"{peer:.0f} | {ours:.0f} | {peer / ours:.1f}x | 2x"
        print(f"| {len(pictures)} films, {label} | {figures} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--film", type=Path, help="a film to enlarge and encode in each syntax")
    parser.add_argument("--films", type=Path, help="a folder of films to mask")
    options = parser.parse_args()
    time_rendering(options.film)
    time_masking(options.films)
