from pathlib import Path

import cv2
import numpy as np
import pytest

from cxreval.imaging.film import read_film
from cxreval.imaging.masking import find_text
from cxreval.imaging.picture import black_out, region
from tests.support.dicom import burn, chest_pixels
from tests.support.needs import require

FILM = (chest_pixels(size=1024) >> 4).astype(np.uint8)
MARKER = (0.89, 0.02, 0.95, 0.09)


@pytest.fixture(scope="module")
def chinese():
    fonts = sorted(Path("/usr/share/fonts").rglob("NotoSansCJK-Regular.ttc"))
    return require(fonts, "the Noto CJK fonts")[0]


def hidden(film):
    mask = np.zeros(film.shape[:2], bool)
    black_out(mask, find_text(film), True)
    return mask


def ink(text, **options):
    return burn(np.zeros_like(FILM), text, value=255, **options)


def stamped(film, stamp, shade=255):
    return np.rint(film + (shade - film.astype(int)) * (stamp / 255)).astype(np.uint8)


def assert_masked(stamp, shade=255):
    mask = hidden(stamped(FILM, stamp, shade))
    assert mask[stamp > 100].all()
    assert not mask[region(MARKER, mask)].any()
    assert mask.mean() < 0.08


@pytest.mark.parametrize(
    ("text", "at", "height", "shade"),
    [
        ("DOE^JANE 1961-04-02", (0, 0), 20, 255),
        ("MRN 00412877", (200, 420), 11, 255),
        ("Li Wu", (700, 500), 64, 255),
        ("JOHN  L  SMITH", (100, 900), 28, 0),
        ("ACC 20240305117", (400, 960), 18, 255),
        ("DOE JANE\nMRN 00412877\nDOB 1961-04-02\nRiverside Clinic", (8, 8), 16, 255),
    ],
)
def test_english_text_goes_and_the_marker_stays(text, at, height, shade):
    assert_masked(ink(text, at=at, height=height), shade)


@pytest.mark.parametrize("text", ["王芳", "张　　伟", "姓名：欧阳雪 女 45岁", "李\n建\n国"])
def test_chinese_text(text, chinese):
    assert_masked(ink(text, at=(180, 330), height=26, font=chinese))


@pytest.mark.parametrize(("legible", "faded"), [("姓名：", "郑娟霞"), ("郑", "娟")])
def test_a_name_that_fades_after_its_first_part(legible, faded, chinese):
    options = {"at": (180, 330), "height": 26, "font": chinese}
    mask = hidden(stamped(FILM, ink(legible, **options)))
    assert mask[ink(legible + faded, **options) > 100].all()


@pytest.mark.parametrize("angle", [90, 180, 270, 30])
def test_turned_text(angle):
    turn = cv2.getRotationMatrix2D((400, 500), angle, 1)
    assert_masked(cv2.warpAffine(ink("DOE JANE 00412877", at=(280, 490)), turn, FILM.shape))


def test_mirrored_text():
    assert_masked(ink("DOE JANE 00412877", at=(500, 400))[:, ::-1])


def test_small_print_on_a_large_film():
    film = cv2.resize(FILM, (2500, 3000))
    stamp = burn(np.zeros_like(film), "DOE JANE 00412877", (60, 2900), 16, 255)
    assert hidden(stamped(film, stamp))[stamp > 100].all()


def test_coloured_text_as_bright_as_its_background():
    stamp, film = ink("DOE JANE 00412877", at=(300, 900)), FILM.copy()
    film[880:] = 150
    colour = np.dstack([stamped(film, stamp, shade) for shade in (0, 255, 0)])
    assert hidden(colour)[stamp > 100].all()


@pytest.mark.parametrize("text", ["R", "左", "RIGHT", "R PORTABLE", "AP SUPINE L"])
def test_a_marker_stays_under_a_name(text, chinese):
    name, marker = ink("DOE JANE", at=(30, 20)), ink(text, at=(30, 50), height=28, font=chinese)
    mask = hidden(stamped(FILM, name | marker))
    assert mask[name > 100].all()
    assert not mask[marker > 100].any()


def test_wires_staples_and_electrodes_stay():
    film = FILM.copy()
    for step in range(6):
        cv2.ellipse(film, (512, 280 + 45 * step), (14, 7), 15, 0, 360, 250, 2, cv2.LINE_AA)
    for step in range(12):
        cv2.line(film, (640 + 11 * step, 400), (642 + 11 * step, 412), 250, 2, cv2.LINE_AA)
    for centre in ((300, 300), (335, 300)):
        cv2.circle(film, centre, 11, 250, 3, cv2.LINE_AA)
    assert find_text(film) == ()


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 5), (33, 47), (300, 300, 3)])
def test_any_shape_gives_boxes_inside_the_film(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert all(0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1 for x0, y0, x1, y1 in find_text(noise))


def test_the_name_on_a_public_film_goes_and_its_marker_stays(shared_data):
    film = read_film(shared_data / "dicom" / "tcia_pseudophi_chest.dcm", "film").show()
    mask, name = hidden(film), region((0, 0, 0.4, 0.06), film)
    assert (film[name] > 180).sum() > 5000
    assert mask[name][film[name] > 180].all()
    assert not mask[region((0.945, 0.1, 0.975, 0.135), film)].any()


def test_public_films_lose_no_lung(shared_data):
    films = [path for path in (shared_data / "films").iterdir() if path.suffix != ".jsonl"]
    assert films
    for path in films:
        mask = hidden(read_film(path, path.name).show())
        assert not mask[region((0.05, 0.05, 0.8, 0.95), mask)].any(), path.name
        assert not mask[region((0.05, 0.28, 0.95, 0.95), mask)].any(), path.name
