"""A de-identified DICOM copy: a new header, and the pixels decoded, masked and written plainly."""

import hashlib
import io
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from pydicom.dataset import Dataset
from pydicom.filewriter import dcmwrite

from cxreval.domain.facts import Box
from cxreval.domain.keys import WorkspaceKey
from cxreval.imaging.clean_header import clean_header, decimal
from cxreval.imaging.dicom_file import open_source, read_dicom
from cxreval.imaging.film import AS_IT_IS, Film, from_dicom
from cxreval.imaging.greyscale import Greyscale, Lut
from cxreval.imaging.header import describe
from cxreval.imaging.picture import Rendered, black_out, finish, region
from cxreval.imaging.pixels import Grey, Pixels
from cxreval.imaging.refusals import ImageError, Refusal, Source, reading
from cxreval.imaging.settings import RenderSettings, Window

_PREVIEW = RenderSettings(size=512)


@dataclass(frozen=True, slots=True, kw_only=True)
class CleanCopy:
    name: str
    """A file name made of pseudonyms. The same file and key always give the same one."""
    data: bytes = field(repr=False)
    preview: Rendered
    patient_id: str
    accession: str
    study_uid: str


def clean_copy(source: Source, name: str, key: WorkspaceKey, *, masking: bool = True) -> CleanCopy:
    with reading(name), open_source(source) as file:
        content = hashlib.sha256(file.read()).hexdigest()
        file.seek(0)
        if (original := read_dicom(file, name, pixels=True)) is None:
            raise ImageError(name, Refusal.NOT_AN_IMAGE, "It is not DICOM.")
        film = from_dicom(original, name)
        plain = film.greyscale is not None and film.pixels.itemsize <= 2
        clean = clean_header(original, describe(original), key, content, grey=plain, masked=masking)
    shown = film.show()
    film.refuse_if_blank(shown)
    boxes = _text_in_any_window(film, shown) if masking else ()
    if film.greyscale and plain:
        pixels, scale = film.greyscale.stored(film.pixels), film.greyscale
    else:
        # No radiograph class holds colour or 32-bit values, so these are kept as they are shown.
        pixels, scale = shown.copy(), AS_IT_IS
    black_out(pixels, boxes, pixels.flat[shown.argmin()])
    _add_pixels(clean, pixels, scale, film.aspect)
    buffer = io.BytesIO()
    dcmwrite(buffer, clean, enforce_file_format=True)
    return CleanCopy(
        name=f"{clean.PatientID}-{key.digest('file', content)[:8].hex()}.dcm",
        data=buffer.getvalue(),
        preview=finish(film, shown, boxes, _PREVIEW),
        patient_id=clean.PatientID,
        accession=clean.AccessionNumber or "",
        study_uid=str(clean.StudyInstanceUID),
    )


def _text_in_any_window(film: Film, shown: Grey) -> tuple[Box, ...]:
    """A copy keeps every stored value, so text that the file's window hides is still in it."""
    from cxreval.imaging.masking import find_text

    boxes = find_text(shown)
    whole_range = film.show(Window.AUTO)
    if not np.any((shown == 0) | (shown == 255), where=(whole_range != shown)):
        return boxes
    black_out(covered := np.zeros(shown.shape[:2], bool), boxes, True)
    return boxes + tuple(
        box for box in find_text(whole_range) if not covered[region(box, covered)].all()
    )


def _add_pixels(clean: Dataset, pixels: Pixels, scale: Greyscale, aspect: float) -> None:
    clean.Rows, clean.Columns = pixels.shape[:2]
    clean.BitsAllocated = 8 * pixels.itemsize
    clean.BitsStored = min(scale.bits, clean.BitsAllocated)
    clean.HighBit = clean.BitsStored - 1
    clean.PixelRepresentation = int(scale.signed)
    if pixels.ndim == 3:
        clean.SamplesPerPixel, clean.PlanarConfiguration = 3, 0
        clean.PhotometricInterpretation = "RGB"
    else:
        clean.SamplesPerPixel = 1
        _add_greyscale(clean, scale)
    if aspect != 1 and "PixelSpacing" not in clean and "ImagerPixelSpacing" not in clean:
        clean.PixelAspectRatio = list(Fraction(aspect).limit_denominator(1000).as_integer_ratio())
    data = pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes()
    clean.add_new("PixelData", "OW" if pixels.itemsize == 2 else "OB", data)


def _add_greyscale(clean: Dataset, scale: Greyscale) -> None:
    clean.PhotometricInterpretation = "MONOCHROME1" if scale.inverted else "MONOCHROME2"
    is_dx = "PresentationIntentType" in clean
    if is_dx:
        clean.PresentationLUTShape = "INVERSE" if scale.inverted else "IDENTITY"
    if scale.modality_lut:
        clean.ModalityLUTSequence = [_lut_item(scale.modality_lut, scale.signed)]
        clean.ModalityLUTSequence[0].ModalityLUTType = "US"
    elif is_dx or (scale.slope, scale.intercept) != (1, 0):
        clean.RescaleSlope, clean.RescaleIntercept = decimal(scale.slope), decimal(scale.intercept)
        clean.RescaleType = "US"
    if lut := scale.voi_lut:
        stretched = np.rint(lut.entries * (65_535 / (2**lut.bits - 1))).astype(np.uint16)
        clean.VOILUTSequence = [_lut_item(Lut(lut.first, 16, stretched), scale.signed)]
    if scale.window:
        clean.WindowCenter, clean.WindowWidth = map(decimal, scale.window)
        clean.VOILUTFunction = scale.function
    if scale.padding is not None:
        clean.add_new(
            "PixelPaddingValue", "SS" if scale.padding < 0 or scale.signed else "US", scale.padding
        )


def _lut_item(lut: Lut, signed: bool) -> Dataset:
    """With 16 bits an entry, the one depth that every class allows."""
    item = Dataset()
    vr = "SS" if signed or lut.first < 0 else "US"
    item.add_new("LUTDescriptor", vr, [len(lut.entries) % 65_536, lut.first, 16])
    item.add_new("LUTData", "OW", lut.entries.astype("<u2").tobytes())
    return item
