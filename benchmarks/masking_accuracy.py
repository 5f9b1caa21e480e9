"""How many freshly drawn strings are masked, and how many drawn side markers are kept.

python -m benchmarks.masking_accuracy [--films DIR] [--strings 200] [--seed N] [--misses DIR]

Without --films, the strings are drawn on synthetic chests. Needs the Noto CJK, DejaVu and
Liberation fonts.
"""

import argparse
import random
import re
import string
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cxreval.imaging.film import read_film
from cxreval.imaging.masking import find_text
from cxreval.imaging.phantom import draw_chest
from cxreval.imaging.picture import black_out
from cxreval.imaging.refusals import ImageError

FONTS = sorted(Path("/usr/share/fonts").rglob("*.tt[fc]"))
CHINESE_FONTS = [font for font in FONTS if "CJK" in font.name]
LATIN_FONTS = [font for font in FONTS if re.match(r"NotoS.*CJK|DejaVuS|Liberation", font.name)]
SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹丁于"
GIVEN = "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华建国文玉兰一三小"
NAMES = ["Smith", "Okafor", "Li", "Nguyen", "Garcia", "Wu", "Miller", "Kowalski", "Zhang", "Mary"]
STRINGS_A_FILM = 4
LEAST_CONTRAST = 25
LEAST_VISIBLE = 10


def invent(rng):
    def digits(count):
        return "".join(rng.choices(string.digits, k=count))

    name = rng.choice(SURNAMES) + "".join(rng.choices(GIVEN, k=rng.randint(1, 2)))
    first, last = rng.sample(NAMES, 2)
    day = f"{rng.randint(1930, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    chinese = [name, f"姓名：{name}", f"{name} 男 {digits(2)}岁", f"住院号 {digits(8)}"]
    chinese += [f"{name[1:]}市第二人民医院", f"检查日期 {day}"]
    english = [f"{last}^{first}".upper(), f"{first} {last}", f"MRN {digits(7)}", f"DOB: {day}"]
    english += [digits(rng.randint(6, 12)), f"St {first} Hospital"]
    return rng.choice(chinese + english)


def letter(rng, film, text, band, bands):
    """Draw in one horizontal band of the film, and return where the ink is."""
    rows, columns = film.shape
    height = max(round(max(film.shape) * 0.01 * 4 ** rng.random()), 10)
    font = ImageFont.truetype(rng.choice(LATIN_FONTS if text.isascii() else CHINESE_FONTS), height)
    left, top, right, bottom = font.getbbox(text)
    stamp = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(stamp).text((-left, -top), text, 255, font)
    if len(text) > 1 and stamp.width < rows // bands - height and rng.random() < 0.2:
        stamp = stamp.rotate(rng.choice([90, 270]), expand=True)
    x = rng.randint(0, columns - stamp.width)
    y = rng.randint(band * rows // bands, (band + 1) * rows // bands - stamp.height - height // 2)
    place = np.s_[y : y + stamp.height, x : x + stamp.width]
    under, cover = film[place].mean(), np.asarray(stamp) / 255
    shade = rng.choice([s for s in (255, 255, 255, 200, 0) if abs(s - under) >= LEAST_CONTRAST])
    visible = np.abs(film[place].astype(int) - shade) >= LEAST_VISIBLE
    film[place] = film[place] * (1 - cover) + shade * cover
    return place, (cover > 0.4) & visible


def load_films(folder):
    if folder is None:
        return [(draw_chest(seed, size=1024).pixels >> 4).astype(np.uint8) for seed in range(6)]
    films = []
    for path in sorted(folder.iterdir()):
        try:
            films.append(
                np.asarray(Image.fromarray(read_film(path, path.name).show()).convert("L"))
            )
        except ImageError:
            continue
    return films


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=Path)
    parser.add_argument("--strings", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--misses", type=Path, help="save a picture of each failure here")
    options = parser.parse_args()
    rng, films, counts = random.Random(options.seed), load_films(options.films), Counter()
    for trial in range(options.strings // STRINGS_A_FILM):
        image = Image.fromarray(films[trial % len(films)])
        scale = rng.choice([max(image.size), 1024, 2048, 3000]) / max(image.size)
        film = np.array(image.resize([round(side * scale) for side in image.size]))
        texts = [invent(rng) for _ in range(STRINGS_A_FILM)] + [rng.choice("LR")]
        rng.shuffle(texts)
        inks = [letter(rng, film, text, band, len(texts)) for band, text in enumerate(texts)]
        hidden = np.zeros(film.shape, bool)
        black_out(hidden, find_text(film), True)
        for text, (place, ink) in zip(texts, inks, strict=True):
            share = hidden[place][ink].mean()
            kind = "markers kept" if len(text) == 1 else "strings masked"
            right = share == 0 if len(text) == 1 else share >= 0.99
            counts[kind, right] += 1
            if not right and options.misses:
                around = tuple(slice(max(s.start - 30, 0), s.stop + 30) for s in place)
                picture = np.dstack([film[around], *[film[around] >> hidden[around]] * 2])
                file = (
                    options.misses / f"{trial}-{len(film)}-{text.replace(':', '')}-{share:.2f}.png"
                )
                Image.fromarray(picture.astype(np.uint8)).save(file)
    print(f"seed {options.seed}; a string counts when 99% of its visible ink is covered")
    print("target: 99% of strings masked")
    for kind in ("strings masked", "markers kept"):
        print(f"{kind}: {counts[kind, True]} of {counts[kind, True] + counts[kind, False]}")


if __name__ == "__main__":
    main()
