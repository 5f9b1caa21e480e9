"""A small hospital export: drawn films as DICOM files, and a cases file with their gold."""

import io
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from cxreval.demo.wording import NORMAL_IMPRESSION, as_report, gold_finding, mirrored
from cxreval.domain.facts import Box, Priority, Side
from cxreval.domain.progress import Progress
from cxreval.domain.references import Gold
from cxreval.imaging.phantom import WHITE, Lesion, LesionKind, draw_chest

STUDIES = 48
POOL_STUDIES = 24
"""Further patients, to draw more of a weak slice from. They have reports, and no gold yet."""
MISLABELLED = 26
"""The study whose gold has the wrong side, for a reviewer to correct."""

_SIZE = 512
_MIX = (
    (),
    (LesionKind.PNEUMOTHORAX,),
    (LesionKind.EFFUSION,),
    (LesionKind.NODULE,),
    (),
    (LesionKind.CONSOLIDATION,),
    (LesionKind.EFFUSION, LesionKind.CARDIOMEGALY),
    (LesionKind.CARDIOMEGALY,),
    (),
    (LesionKind.PNEUMOTHORAX, LesionKind.NODULE),
    (LesionKind.CONSOLIDATION, LesionKind.CARDIOMEGALY),
    (LesionKind.NODULE,),
)
_OLD_NODULE = len(_MIX) - 1
_INDICATIONS = ("体检", "咳嗽一周", "胸闷气促", "胸痛", "术前检查")


@dataclass(frozen=True, slots=True)
class Study:
    number: int
    age: int
    sex: str
    indication: str
    lesions: tuple[Lesion, ...]


def plan(number: int) -> Study:
    """The same number always gives the same study."""
    rng = random.Random(number)
    sides = rng.sample([Side.LEFT, Side.RIGHT], 2)
    lesions = tuple(
        Lesion(kind, None if kind == LesionKind.CARDIOMEGALY else side)
        for kind, side in zip(_MIX[number % len(_MIX)], sides, strict=False)
    )
    return Study(number, rng.randint(22, 84), rng.choice("FM"), rng.choice(_INDICATIONS), lesions)


def case_id(number: int) -> str:
    return f"demo-{number:02}"


def true_gold(study: Study) -> Gold:
    return _gold(study, study.lesions, draw_chest(study.number, study.lesions, _SIZE).boxes)


def write_studies(folder: Path, numbers: range, progress: Progress) -> Path:
    """Returns the cases file."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in numbers:
        rows.append(_write_study(plan(number), folder))
        progress("Drawing synthetic films", number, STUDIES + POOL_STUDIES)
    cases = folder / "cases.jsonl"
    cases.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return cases


def _write_study(study: Study, folder: Path) -> dict[str, object]:
    name, phantom = case_id(study.number), draw_chest(study.number, study.lesions, _SIZE)
    # Given the path, pydicom would paste a traceback into the message of a full disk.
    _film(study, phantom.pixels).save_as(data := io.BytesIO(), enforce_file_format=True)
    (folder / f"{name}.dcm").write_bytes(data.getvalue())
    labelled = mirrored(study.lesions) if study.number == MISLABELLED else study.lesions
    gold = _gold(study, labelled, phantom.boxes)
    return {
        "id": name,
        "images": [f"{name}.dcm"],
        "reference": gold if study.number <= STUDIES else as_report(gold),
        "indication": study.indication,
        "tags": {"site": "A" if study.number % 5 < 3 else "B"},
    }


def _gold(study: Study, lesions: Sequence[Lesion], boxes: Sequence[Box]) -> Gold:
    old = study.number % len(_MIX) == _OLD_NODULE
    findings = tuple(gold_finding(*both, old=old) for both in zip(lesions, boxes, strict=True))
    impression = "；".join(finding.impression for finding in findings) or NORMAL_IMPRESSION
    critical = any(finding.priority == Priority.CRITICAL for finding in findings)
    return Gold(findings, f"{impression}。", critical)


def _film(study: Study, pixels: NDArray[np.uint16]) -> Dataset:
    """The header, and the pixels of every third test film, hold a name for the import to remove."""
    film = Dataset()
    film.file_meta = FileMetaDataset()
    film.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    film.SOPClassUID, film.Modality = uid.ComputedRadiographyImageStorage, "CR"
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        setattr(film, keyword, uid.generate_uid(entropy_srcs=[keyword, str(study.number)]))
    film.PatientName, film.PatientID = "SYNTHETIC^PHANTOM", f"SYN{900_000 + study.number}"
    film.PatientAge, film.PatientSex = f"{study.age:03}Y", study.sex
    film.BodyPartExamined, film.ViewPosition = "CHEST", "PA"
    if study.number % 3 == 0 and study.number <= STUDIES:
        pixels = _lettered(pixels, f"PHANTOM  {film.PatientID}")
    if study.number % 2:
        film.set_pixel_data(WHITE - pixels, "MONOCHROME1", 12, generate_instance_uid=False)
    else:
        film.set_pixel_data(pixels, "MONOCHROME2", 12, generate_instance_uid=False)
    film.WindowCenter, film.WindowWidth = (WHITE + 1) // 2, WHITE + 1
    return film


def _lettered(pixels: NDArray[np.uint16], text: str) -> NDArray[np.uint16]:
    ink = Image.new("L", (_SIZE, _SIZE))
    ImageDraw.Draw(ink).text((10, 8), text, 255, ImageFont.load_default(15))
    return np.asarray(np.maximum(pixels, np.asarray(ink, np.uint16) << 4))
