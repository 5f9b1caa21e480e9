import io

import msgspec
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from cxreval.imaging.picture import render
from cxreval.imaging.settings import RenderSettings
from tests.support.dicom import chest_pixels, dicom_bytes

WIDE = chest_pixels(size=256)[:128]


def picture(data=None, **settings):
    settings = msgspec.convert(settings, RenderSettings)
    rendered = render(data or dicom_bytes(WIDE), "film", settings, masking=False)
    return Image.open(io.BytesIO(rendered.data))


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({}, (256, 128)),
        ({"size": 100}, (100, 50)),
        ({"size": 0}, (256, 128)),
        ({"size": 100, "pad": True}, (100, 100)),
    ],
)
def test_size_keeps_the_aspect(settings, size):
    assert picture(**settings).size == size


@pytest.mark.parametrize(
    "keywords",
    [{"ImagerPixelSpacing": [0.4, 0.2]}, {"ImagerPixelSpacing": None, "PixelAspectRatio": [2, 1]}],
)
def test_tall_pixels_are_made_square(keywords):
    assert picture(dicom_bytes(WIDE, **keywords)).size == (256, 256)


def test_a_box_follows_the_film_into_its_padding():
    rendered = render(dicom_bytes(WIDE), "film", RenderSettings(size=128, pad=True), masking=False)
    assert rendered.place((0.5, 0.0, 1.0, 0.5)) == (0.5, 0.25, 1.0, 0.5)


def test_every_setting_changes_the_picture_and_the_version():
    changes = [
        *({}, {"size": 64}, {"pad": True}, {"clahe": 2}, {"format": "jpeg"}),
        *({"window": window} for window in ("auto", "percentile", [1500, 800])),
        *({"denoise": method} for method in ("median", "bilateral")),
        {"format": "jpeg", "quality": 50},
    ]
    assert len({picture(**change).tobytes() for change in changes}) == len(changes)
    assert len({msgspec.convert(c, RenderSettings).version for c in changes}) == len(changes)


@pytest.mark.parametrize("method", ["median", "bilateral"])
def test_denoising_lessens_noise(method):
    noise = np.random.default_rng(0).normal(0, 120, WIDE.shape)
    noisy = dicom_bytes(np.clip(WIDE + noise, 0, 4095).astype(np.uint16))
    before, after = (
        np.abs(np.asarray(picture(noisy, denoise=d), int) - np.asarray(picture())).mean()
        for d in ("none", method)
    )
    assert after < 0.8 * before


def test_a_picture_is_encoded_afresh_without_its_metadata():
    notes, buffer = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text("Patient", "Zhang San")
    picture().save(buffer, "PNG", pnginfo=notes)
    data = render(buffer.getvalue() + b"Zhang San", "film", masking=False).data
    assert b"Zhang" not in data
    assert Image.open(io.BytesIO(data)).tobytes() == picture().tobytes()
