"""What a DICOM header says of the study, and every identifier that it holds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import BinaryIO

from pydicom import uid
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_for_tag
from pydicom.dataset import Dataset

from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.domain.references import Sex
from cxreval.imaging.dicom_file import number, read_dicom, text, texts
from cxreval.imaging.refusals import damaged, reading

MAX_AGE = 90.0

_SIGNATURES = {
    "PNG": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "JPEG": re.compile(rb"\xff\xd8\xff"),
    "TIFF": re.compile(rb"II\*\x00|MM\x00\*"),
    "BMP": re.compile(rb"BM.{4}\x00{4}", re.DOTALL),
}
RADIOGRAPH_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
)
_XRAY_MODALITIES = {"CR", "DX", "DR", "RG"}
_UNSPECIFIC_MODALITIES = {"OT", "SC", ""}
_PAPERWORK = re.compile(
    r"DOSE[ _]?(REP|INFO|SUM|REC|SHEET)|^DOSE$|(EXAM|PATIENT)[ _]PROTOCOL|REPORT|REQUEST|"
    r"剂量|报告|申请单"
)
_DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription", "ProtocolName")
_CHEST = re.compile(r"CHEST|THORA|LUNG|RIB|HEART|TORSO|CXR|胸|肺|肋")
_OTHER_PARTS = re.compile(
    r"ABDOM|PELVI|SPINE|SKULL|NECK|KNEE|FOOT|ANKLE|WRIST|ELBOW|SHOULDER|FEMUR|THIGH|TIBIA|HUMERUS|"
    r"FINGER|THUMB|EXTREMITY|BREAST|COCCYX|SACRUM|CALCANEUS|"
    r"(?<![A-Z])(FORE|UPR|UPPER|LOW|LOWER)?(HIP|HEAD|HAND|ARM|LEG|TOE|JAW|KUB)S?(?![A-Z])|"
    r"椎|腹|盆|髋|头|颅|颈|膝|手(?![术动])|足|踝|腕|肘|肩|臂|腿|股|胫|肱|指|趾"
)
_VIEWS = {
    "LATERAL": re.compile(r"(?<![A-Z])(LL|RL|LAT|LATERAL)(?![A-Z])|侧位"),
    "OBLIQUE": re.compile(r"(?<![A-Z])([LR][LAP]O|OBL|OBLIQUE)(?![A-Z])|斜位"),
    "PA": re.compile(r"(?<![A-Z])(PA|POSTERO-?ANTERIOR)(?![A-Z])|后前位|正侧位"),
    "AP": re.compile(r"(?<![A-Z])(AP|ANTERO-?POSTERIOR|[LR]LD)(?![A-Z])|前后位"),
}
_SEXES = {"M": Sex.MALE, "男": Sex.MALE, "F": Sex.FEMALE, "女": Sex.FEMALE, "O": Sex.OTHER}
_AGE = re.compile(r"(\d{1,3})\s*([YMWD岁月周天]?)")
_UNITS_A_YEAR = {"M": 12, "月": 12, "W": 365.25 / 7, "周": 365.25 / 7, "D": 365.25, "天": 365.25}

_NUMBER_KEYWORDS = re.compile(
    r"(Patient|Study|Admission|Procedure|ProcedureStep|Subject|Reading|Episode)IDs?$|"
    r"AccessionNumber|OrderNumber|Telephone|Telecom|SerialNumber|MedicalRecordLocator|"
    r"InsurancePlan|InstanceUID$|FrameOfReferenceUID$"
)
_PLACE_KEYWORDS = re.compile(r"Address$|InstitutionName|StationName|Residence$|PatientLocation")


@dataclass(frozen=True, slots=True, kw_only=True)
class Header:
    study_uid: str = field(repr=False)
    series_uid: str = field(repr=False)
    instance_uid: str = field(repr=False)
    accession: str = field(repr=False)
    patient_id: str = field(repr=False)
    patient_name: str = field(repr=False)
    age: float | None
    """In years, capped at 90."""
    sex: Sex | None
    view: str | None
    """`PA`, `AP`, `LATERAL` or `OBLIQUE`."""
    modality: str = field(repr=False)
    body_part: str = field(repr=False)
    position: tuple[float, float]
    """The series number and the instance number."""
    is_capture: bool
    """A secondary capture: a scanned film, or else a screenshot or some program's result."""
    for_processing: bool
    """Raw detector data, usually exported beside a twin that is meant for viewing."""
    is_radiograph: bool
    is_chest: bool
    """False only where the header names another part of the body."""
    identifiers: tuple[Identifier, ...]


def picture_kind(start: bytes) -> str | None:
    """The name of the ordinary picture format that a file's first 16 bytes announce."""
    return next((kind for kind, pattern in _SIGNATURES.items() if pattern.match(start)), None)


def read_header(opener: Callable[[], BinaryIO], name: str) -> Header | None:
    """Read up to the pixels and no further. None if the file is not DICOM."""
    with reading(name), opener() as file:
        dataset = read_dicom(file, name, pixels=False)
        if dataset is None:
            return None
        # The parser takes a header that was cut short for a complete one without a picture.
        kind = text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID")
        if "Rows" not in dataset and kind in RADIOGRAPH_CLASSES:
            raise damaged(name)
        return describe(dataset)


def names_other_part(label: str) -> bool:
    """Whether a body part or an examination's name is of something other than the chest."""
    label = re.sub(r"THORACIC[ _-]*SPINE|胸腰?椎", "SPINE", label.upper())
    return bool(_OTHER_PARTS.search(label)) and not _CHEST.search(label)


def describe(dataset: Dataset) -> Header:
    part = text(dataset, "BodyPartExamined").upper()
    return Header(
        study_uid=text(dataset, "StudyInstanceUID"),
        series_uid=text(dataset, "SeriesInstanceUID"),
        instance_uid=text(dataset, "SOPInstanceUID"),
        accession=text(dataset, "AccessionNumber"),
        patient_id=text(dataset, "PatientID"),
        patient_name=text(dataset, "PatientName"),
        age=_age(dataset),
        sex=_SEXES.get(text(dataset, "PatientSex")[:1].upper()),
        view=_view(dataset),
        modality=text(dataset, "Modality").upper(),
        body_part=part,
        position=(number(dataset, "SeriesNumber", 0), number(dataset, "InstanceNumber", 0)),
        is_capture=text(dataset, "SOPClassUID").startswith(uid.SecondaryCaptureImageStorage),
        for_processing=text(dataset, "PresentationIntentType") == "FOR PROCESSING"
        or text(dataset, "SOPClassUID") == uid.DigitalXRayImageStorageForProcessing,
        is_radiograph=_is_radiograph(dataset),
        is_chest=_is_chest(dataset),
        identifiers=tuple(dict.fromkeys(_identifiers(dataset))),
    )


def _is_radiograph(dataset: Dataset) -> bool:
    if "Rows" not in dataset or number(dataset, "NumberOfFrames", 1) > 1:
        return False
    if text(dataset, "SOPClassUID") in RADIOGRAPH_CLASSES:
        return True
    # Dose screens and scanned request forms are secondary captures too.
    labels = [*texts(dataset, "ImageType"), text(dataset, "SeriesDescription")]
    if text(dataset, "ConversionType") == "SD" or any(_PAPERWORK.search(x.upper()) for x in labels):
        return False
    return text(dataset, "Modality").upper() in _XRAY_MODALITIES | _UNSPECIFIC_MODALITIES


def _is_chest(dataset: Dataset) -> bool:
    """By the first label that names any part of the body."""
    for keyword in ("BodyPartExamined", *_DESCRIPTIONS):
        label = text(dataset, keyword).upper()
        if _CHEST.search(label) or _OTHER_PARTS.search(label):
            return not names_other_part(label)
    return True


def _view(dataset: Dataset) -> str | None:
    labels = [
        text(dataset, "ViewPosition"),
        *(text(code, "CodeMeaning") for code in dataset.get("ViewCodeSequence") or ()),
        *(text(dataset, keyword) for keyword in _DESCRIPTIONS),
    ]
    for label in labels:
        views = [view for view, pattern in _VIEWS.items() if pattern.search(label.upper())]
        # "PA and lateral" names the examination, not this image.
        if len(views) == 1:
            return views[0]
    # The rows of a lateral film run towards the patient's front or back.
    return "LATERAL" if text(dataset, "PatientOrientation") in ("A", "P") else None


def _age(dataset: Dataset) -> float | None:
    years = None
    if stated := _AGE.fullmatch(text(dataset, "PatientAge").upper()):
        years = int(stated[1]) / _UNITS_A_YEAR.get(stated[2], 1)
    born, seen = _date(dataset, "PatientBirthDate"), _date(dataset, "StudyDate")
    if not years and born and seen and born <= seen and born.year > 1900:
        whole = seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
        years = whole if whole >= 2 else (seen - born).days / 365.25
    elif stated and not years and stated[2] in ("Y", ""):
        return None  # Devices write 000Y for an age that nobody entered.
    return None if years is None else min(float(years), MAX_AGE)


def _date(dataset: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(re.sub(r"\D", "", text(dataset, keyword)))
    except ValueError:
        return None


def _identifiers(dataset: Dataset) -> Iterator[Identifier]:
    for element in list(dataset.elements()):
        vr = dictionary_VR(element.tag) if dictionary_has_tag(element.tag) else element.VR or ""
        if vr == "SQ":
            for item in dataset[element.tag].value or ():
                yield from _identifiers(item) if isinstance(item, Dataset) else ()
        elif kind := _kind(vr, keyword_for_tag(element.tag)):
            for value in texts(dataset, element.tag):
                # A name can come in three scripts at once: Wang^XiaoDong=王^小东=
                forms = value.split("=") if vr == "PN" else [value[:8] if vr == "DT" else value]
                yield from (
                    Identifier(kind, form.strip("^ ")) for form in forms if form.strip("^ ")
                )


def _kind(vr: str, keyword: str) -> IdentifierKind | None:
    if vr == "PN":
        return IdentifierKind.NAME
    if vr in ("DA", "DT"):
        return IdentifierKind.DATE
    if vr not in ("LO", "SH", "ST", "LT", "UI", "UC"):
        return None
    if _NUMBER_KEYWORDS.search(keyword):
        return IdentifierKind.NUMBER
    return IdentifierKind.PLACE if _PLACE_KEYWORDS.search(keyword) else None
