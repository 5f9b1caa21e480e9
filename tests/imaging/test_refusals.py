import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from cxreval.imaging import refusals
from cxreval.imaging.header import read_header
from cxreval.imaging.picture import render
from cxreval.imaging.refusals import ImageError, Refusal
from tests.support.dicom import dicom_bytes, png_bytes

SYNTAXES = [
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian),
    *(uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
]


def refusal(source):
    with pytest.raises(ImageError) as caught:
        render(source, "the-film", masking=False)
    assert str(caught.value).startswith("the-film: ")
    return caught.value.reason


def test_files_that_hold_no_radiograph(tmp_path):
    assert refusal(tmp_path / "absent.dcm") == Refusal.MISSING
    assert refusal(b"") == refusal(b"<html>Not found</html>") == Refusal.NOT_AN_IMAGE
    assert refusal(dicom_bytes(NumberOfFrames=30)) == Refusal.NOT_AN_IMAGE
    report = dicom_bytes(SOPClassUID=uid.XRayRadiationDoseSRStorage, Rows=None, PixelData=None)
    assert refusal(report) == Refusal.NOT_AN_IMAGE


def test_blank_films():
    assert refusal(dicom_bytes(np.full((64, 64), 900, np.uint16))) == Refusal.BLANK
    with pytest.raises(ImageError, match='window = "auto"'):
        render(dicom_bytes(WindowCenter=60000, WindowWidth=10), "film", masking=False)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_file_cut_short_is_never_shown_in_part(syntax):
    data = dicom_bytes(syntax=syntax)
    for share in (0.3, 0.6, 0.95):
        assert refusal(data[: int(len(data) * share)]) == Refusal.UNDECODABLE


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_header_that_claims_an_absurd_size(syntax):
    data = dicom_bytes(
        Rows=60000, Columns=60000, syntax=syntax if syntax != uid.RLELossless else SYNTAXES[0]
    )
    assert refusal(data) == Refusal.OVERSIZED


def test_a_stream_that_claims_an_absurd_size_under_a_modest_header():
    jpeg = dicom_bytes(syntax=uid.JPEGLosslessSV1)
    at = jpeg.index(b"\xff\xc3") + 5
    assert refusal(jpeg[:at] + b"\xf0\x00\xf0\x00" + jpeg[at + 4 :]) == Refusal.OVERSIZED
    wavelets = dicom_bytes(syntax=uid.JPEG2000Lossless)
    at = wavelets.index(b"\xff\x4f\xff\x51") + 8
    huge = wavelets[:at] + struct.pack(">II", 10**6, 10**6) + wavelets[at + 8 :]
    assert refusal(huge) == Refusal.OVERSIZED


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_png_that_claims_an_absurd_size(side):
    png = png_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    assert (
        refusal(png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:])
        == Refusal.OVERSIZED
    )


def test_a_deflated_file_is_measured_by_what_it_inflates_to(monkeypatch):
    data = dicom_bytes(np.zeros((512, 512), np.uint16), syntax=uid.DeflatedExplicitVRLittleEndian)
    monkeypatch.setattr(refusals, "MAX_FILE_BYTES", 10 * len(data))
    assert refusal(data) == Refusal.OVERSIZED


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_damage_anywhere_gives_a_picture_or_a_refusal_and_quotes_nothing(syntax, capfd, caplog):
    rng, whole = random.Random(syntax), dicom_bytes(size=32, syntax=syntax)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(132, len(data))] = rng.randrange(256)
        try:
            read_header(lambda data=data: io.BytesIO(data), "film")
            picture = Image.open(io.BytesIO(render(bytes(data), "film", masking=False).data))
        except ImageError as error:
            assert "TESTPATIENT" not in str(error)
        else:
            assert picture.mode in ("L", "RGB")
    assert capfd.readouterr().out == caplog.text == ""
