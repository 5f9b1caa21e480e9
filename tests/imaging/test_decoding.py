import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from cxreval.imaging.film import read_film
from cxreval.imaging.picture import render
from tests.support.dcmtk import reference_picture
from tests.support.dicom import ENCODERS, chest_pixels, dicom_bytes, dicom_dataset, encode

CHEST = chest_pixels(size=128)
GREY = (CHEST >> 4).astype(np.uint8)
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])
NO_WINDOW = {"WindowCenter": None, "WindowWidth": None}
LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000}


def shown(data):
    return read_film(data, "film").show().astype(int)


def lut(first, bits, entries):
    item = Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    item.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [item]


CURVE = np.sqrt(np.arange(4096) / 4095)
SIGNED = CHEST.astype(np.int16) - 2048
GREY_PATHS = {
    "window": (CHEST, {"WindowCenter": 1800, "WindowWidth": 1500}),
    "first of two windows": (CHEST, {"WindowCenter": [1000, 3000], "WindowWidth": [900, 200]}),
    "sigmoid": (CHEST, {"WindowWidth": 1500, "VOILUTFunction": "SIGMOID"}),
    "no window": (CHEST, NO_WINDOW),
    "monochrome1": (CHEST, {"PhotometricInterpretation": "MONOCHROME1"}),
    "monochrome1 and inverse": (
        CHEST,
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
    ),
    "inverse": (CHEST, {"PresentationLUTShape": "INVERSE"}),
    "overlay in a high bit": (CHEST | 0x8000 * (CHEST % 2), {}),
    "shifted bits": (CHEST << 4, {"HighBit": 15}),
    "signed": (SIGNED, {"WindowCenter": 0}),
    "negative slope": (CHEST, {"RescaleSlope": -2, "RescaleIntercept": 6000}),
    "voi lut": (CHEST, {"VOILUTSequence": lut(0, 16, CURVE * 65535)}),
    "signed voi lut": (SIGNED, {"VOILUTSequence": lut(-2048, 12, CURVE * 4095)}),
    "modality lut": (CHEST, {"ModalityLUTSequence": lut(0, 12, CURVE * 4095)}),
    "8 bits": (GREY, {}),
    "colour": (COLOUR, {}),
}


@pytest.mark.parametrize("case", GREY_PATHS)
def test_each_grey_scale_path_agrees_with_dcmtk_and_so_does_its_copy(case, tmp_path, workspace):
    pixels, keywords = GREY_PATHS[case]
    path = tmp_path / "film.dcm"
    path.write_bytes(dicom_bytes(pixels, **keywords))
    expected = reference_picture(path, tmp_path)
    assert np.abs(shown(path) - expected).max() <= 1
    (copy,) = workspace.images.deidentify(path, tmp_path / "out", masking=False).written
    assert np.abs(reference_picture(copy.file, tmp_path) - expected).max() <= 1


def test_public_files_agree_with_dcmtk(shared_data, tmp_path):
    files = {path.name: path for path in (shared_data / "dicom").rglob("*") if path.is_file()}
    narrow = files.pop("voi_lut_narrow.dcm")
    assert np.abs(shown(narrow) - shown(files["voi_lut.dcm"])).max() <= 1
    assert len(files) > 20
    for name, path in files.items():
        assert np.abs(shown(path) - reference_picture(path, tmp_path)).max() <= 2, name


@pytest.mark.parametrize(
    "syntax",
    [*uid.UncompressedTransferSyntaxes, uid.RLELossless, *ENCODERS],
    ids=lambda s: s.keyword,
)
def test_each_transfer_syntax_gives_the_same_picture(syntax):
    pixels = GREY if syntax == uid.JPEGBaseline8Bit else CHEST
    error = np.abs(shown(dicom_bytes(pixels, syntax=syntax)) - shown(dicom_bytes(pixels)))
    assert error.max() <= (4 if syntax in LOSSY else int(syntax == uid.JPEGLSNearLossless))


@pytest.mark.parametrize(
    "syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.JPEGLosslessSV1]
)
def test_compressed_colour(syntax):
    assert np.array_equal(shown(dicom_bytes(COLOUR, syntax=syntax)), COLOUR)


def test_other_colour_layouts():
    planar = dicom_dataset(COLOUR, PlanarConfiguration=1)
    planar.PixelData = COLOUR.transpose(2, 0, 1).tobytes()
    ybr = convert_color_space(COLOUR, "RGB", "YBR_FULL")
    files = [
        encode(planar),
        dicom_bytes(ybr, PhotometricInterpretation="YBR_FULL"),
        dicom_bytes(COLOUR, syntax=uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"),
    ]
    for data in files:
        assert np.abs(shown(data) - COLOUR).mean() < 3


def test_palette_colour():
    dataset = dicom_dataset(GREY, PhotometricInterpretation="PALETTE COLOR", **NO_WINDOW)
    ramp = np.arange(256)
    for colour, table in {"Red": ramp, "Green": ramp // 2, "Blue": 255 - ramp}.items():
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data = (table * 257).astype("<u2").tobytes()
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", data)
    assert np.array_equal(shown(encode(dataset)), COLOUR)


def test_a_frame_in_many_fragments():
    dataset = dicom_dataset(CHEST, syntax=uid.JPEGLSLossless)
    dataset.PixelData = encapsulate([imagecodecs.jpegls_encode(CHEST)], fragments_per_frame=5)
    assert np.array_equal(shown(encode(dataset)), shown(dicom_bytes(CHEST)))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_file_without_preamble_or_meta(syntax):
    headless = dicom_bytes(CHEST, syntax=syntax, preamble=False)
    bare = headless[12 + struct.unpack_from("<I", headless, 8)[0] :]
    for data in (headless, bare):
        assert np.array_equal(shown(data), shown(dicom_bytes(CHEST)))


def test_linear_exact_reaches_black_and_white_at_the_edges_of_the_window():
    ramp = np.tile(np.arange(98, 103, dtype=np.uint16), (4, 1))
    data = dicom_bytes(ramp, WindowCenter=100, WindowWidth=4, VOILUTFunction="LINEAR_EXACT")
    assert shown(data)[0].tolist() == [0, 64, 128, 191, 255]


def test_a_lut_that_declares_16_bits_and_holds_12_is_not_dark():
    narrow, true = (dicom_bytes(CHEST, VOILUTSequence=lut(0, n, CURVE * 4095)) for n in (16, 12))
    assert np.array_equal(shown(narrow), shown(true))


def test_one_saturated_spot_does_not_darken_a_film_without_a_window():
    hot = CHEST.copy()
    hot[:3, :3] = 65535
    with_spot, without = (shown(dicom_bytes(p, BitsStored=16, **NO_WINDOW)) for p in (hot, CHEST))
    assert np.abs(with_spot - without)[3:].max() <= 1


@pytest.mark.parametrize("width", ["0", "", "-5"])
def test_an_unusable_window_counts_as_none(width):
    expected = shown(dicom_bytes(CHEST, **NO_WINDOW))
    assert np.array_equal(shown(dicom_bytes(CHEST, WindowWidth=width)), expected)


@pytest.mark.parametrize("pixels", [CHEST, CHEST << 4, np.dstack([CHEST] * 3)])
def test_a_16_bit_png_uses_the_whole_grey_scale(pixels):
    expected = shown(dicom_bytes(CHEST, **NO_WINDOW))
    assert np.abs(shown(imagecodecs.png_encode(pixels)) - expected).max() <= 1


def test_a_photograph_is_turned_as_its_exif_says():
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(buffer, "JPEG", quality=98, exif=exif)
    assert np.abs(shown(buffer.getvalue()) - GREY).mean() < 2


def test_jpeg_2000_at_half_resolution_looks_like_the_whole():
    large = np.asarray(Image.fromarray(CHEST).resize((1201, 2051), Image.Resampling.BILINEAR))
    files = dicom_bytes(large, syntax=uid.JPEG2000Lossless), dicom_bytes(large)
    assert read_film(files[0], "film", 1024).pixels.shape == (1026, 601)
    half, whole = (imagecodecs.png_decode(render(f, "film", masking=False).data) for f in files)
    assert np.abs(half.astype(int) - whole).mean() < 1
