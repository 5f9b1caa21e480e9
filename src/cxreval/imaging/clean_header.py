"""A new DICOM header, built from an allow-list.

Nothing is copied. A value is either one of the standard's own terms or a number that was parsed
and is written afresh, so even an allowed element cannot carry a name.
"""

from collections.abc import Collection

from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.valuerep import DSfloat

from cxreval.domain.keys import WorkspaceKey
from cxreval.imaging.dicom_file import number, numbers, text, texts
from cxreval.imaging.header import RADIOGRAPH_CLASSES, Header

_DX_CLASSES = RADIOGRAPH_CLASSES[1:]
_TERMS: dict[str, Collection[str]] = {
    "ViewPosition": {"AP", "PA", "LL", "RL", "RLD", "LLD", "RLO", "LLO"},
    "BodyPartExamined": {
        *("CHEST", "LUNG", "HEART", "RIB", "CHESTABDOMEN", "ABDOMEN", "PELVIS", "HIP"),
        *("SKULL", "HEAD", "NECK", "SPINE", "CSPINE", "TSPINE", "LSPINE", "SHOULDER", "ARM"),
        *("ELBOW", "WRIST", "HAND", "LEG", "KNEE", "ANKLE", "FOOT", "EXTREMITY"),
    },
}
# With the largest believable value, which a record number typed into the field would exceed.
_MEASURES = {
    "PixelSpacing": 100,
    "ImagerPixelSpacing": 100,
    "KVP": 1000,
    "DistanceSourceToDetector": 10_000,
}
_COUNTS = ("SeriesNumber", "InstanceNumber")
_REQUIRED_BUT_EMPTY = (
    *("PatientBirthDate", "StudyDate", "StudyTime", "StudyID", "ReferringPhysicianName"),
    *("Manufacturer", "PatientOrientation", "ViewPosition", "BodyPartExamined", *_COUNTS),
)
_PROFILE = ("113100", "DCM", "Basic Application Confidentiality Profile")
_KEEPS_AGE_AND_SEX = ("113108", "DCM", "Retain Patient Characteristics Option")
_MASKED = ("113101", "DCM", "Clean Pixel Data Option")
_CHEST = ("816094009", "SCT", "Chest")


def clean_header(
    original: Dataset, header: Header, key: WorkspaceKey, content: str, *, grey: bool, masked: bool
) -> Dataset:
    """All but the pixels. `content` stands in for any identifier that the original lacks."""
    clean = Dataset()
    for keyword in _REQUIRED_BUT_EMPTY:
        setattr(clean, keyword, None)
    _add_pseudonyms(clean, header, key, content)
    _add_allowed(clean, original, header)
    _add_class(clean, original, header, grey)
    clean.PatientIdentityRemoved = "YES"
    methods = [_PROFILE, _KEEPS_AGE_AND_SEX, *([_MASKED] if masked else [])]
    clean.DeidentificationMethodCodeSequence = [_code(*method) for method in methods]
    clean.LongitudinalTemporalInformationModified = "REMOVED"
    still_there = not masked and text(original, "BurnedInAnnotation") == "YES"
    clean.BurnedInAnnotation = "YES" if still_there else "NO"
    clean.file_meta = FileMetaDataset()
    clean.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return clean


def decimal(value: float) -> DSfloat:
    """Within the 16 characters that a decimal string may have."""
    return DSfloat(value, auto_format=True)


def _add_pseudonyms(clean: Dataset, header: Header, key: WorkspaceKey, content: str) -> None:
    def new_uid(purpose: str, old: str) -> str:
        return f"2.25.{int.from_bytes(key.digest(purpose, old or content)[:16])}"

    patient = header.patient_id or header.study_uid or content
    clean.PatientID = key.pseudonym("patient", patient)
    clean.PatientName = f"{clean.PatientID}^"
    accession = key.digest("accession", header.accession)[:8].hex()
    clean.AccessionNumber = accession if header.accession else None
    clean.StudyInstanceUID = new_uid("study", header.study_uid)
    clean.SeriesInstanceUID = new_uid("series", header.series_uid)
    clean.SOPInstanceUID = new_uid("instance", header.instance_uid)


def _add_allowed(clean: Dataset, original: Dataset, header: Header) -> None:
    clean.PatientSex = header.sex.value if header.sex else None
    if header.age is not None:
        clean.PatientAge = _age_string(header.age)
    clean.ViewPosition = {"PA": "PA", "AP": "AP"}.get(header.view or "")
    for keyword, terms in _TERMS.items():
        if (term := text(original, keyword).upper()) in terms:
            setattr(clean, keyword, term)
    for keyword, most in _MEASURES.items():
        values = numbers(original, keyword)
        if len(values) == (2 if "Spacing" in keyword else 1) and all(0 < v < most for v in values):
            setattr(clean, keyword, [decimal(value) for value in values])
    for keyword in _COUNTS:
        if 0 <= (count := number(original, keyword, -1)) < 10_000:
            setattr(clean, keyword, int(count))
    directions = texts(original, "PatientOrientation")
    if len(directions) == 2 and all(len(d) < 4 and set(d) <= set("APRLHF") for d in directions):
        clean.PatientOrientation = directions
    # An import tells the views apart by this where the standard has no term.
    if header.view and not clean.ViewPosition:
        clean.SeriesDescription = header.view
    clean.ImageLaterality = _term(original, "ImageLaterality", "U", "L", "R", "B")
    syntax = original.file_meta.TransferSyntaxUID
    lossy = syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless)
    clean.LossyImageCompression = (
        "01" if lossy else _term(original, "LossyImageCompression", "00", "01")
    )


def _add_class(clean: Dataset, original: Dataset, header: Header, grey: bool) -> None:
    """The original's class where the copy has all that it requires, else a secondary capture."""
    kind = text(original, "SOPClassUID")
    clean.ImageType = ["DERIVED", "SECONDARY"]
    clean.Modality = header.modality if header.modality in ("CR", "DX", "RG") else "OT"
    if grey and kind == uid.ComputedRadiographyImageStorage:
        clean.SOPClassUID, clean.Modality = kind, "CR"
    elif grey and kind in _DX_CLASSES and _suits_dx(clean, original, header):
        clean.SOPClassUID, clean.Modality = kind, "DX"
        clean.ImageType = ["DERIVED", "SECONDARY", ""]
        intent = (
            "PROCESSING" if kind == uid.DigitalXRayImageStorageForProcessing else "PRESENTATION"
        )
        clean.PresentationIntentType = f"FOR {intent}"
        clean.PixelIntensityRelationship = _term(
            original, "PixelIntensityRelationship", "LOG", "LIN"
        )
        sign = original.get("PixelIntensityRelationshipSign")
        clean.PixelIntensityRelationshipSign = 1 if sign == 1 else -1
        clean.AnatomicRegionSequence = [_code(*_CHEST)] if clean.BodyPartExamined else []
        clean.AcquisitionContextSequence = []
        clean.DetectorType = clean.PositionerType = None
    else:
        clean.SOPClassUID = uid.SecondaryCaptureImageStorage
        clean.ConversionType = "WSD"


def _suits_dx(clean: Dataset, original: Dataset, header: Header) -> bool:
    plain = (
        not original.PixelRepresentation
        and number(original, "RescaleSlope", 1) == 1
        and number(original, "RescaleIntercept", 0) == 0
        and "ModalityLUTSequence" not in original
    )
    windowed = numbers(original, "WindowWidth") or original.get("VOILUTSequence")
    placed = "ImagerPixelSpacing" in clean and clean.PatientOrientation
    placed = placed and clean.BodyPartExamined in (None, "CHEST")
    return bool(plain and placed and bool(windowed) != header.for_processing)


def _term(original: Dataset, keyword: str, default: str, *others: str) -> str:
    term = text(original, keyword).upper()
    return term if term in others else default


def _age_string(years: float) -> str:
    if years >= 2:
        return f"{int(years):03}Y"
    return f"{round(years * 12):03}M" if years >= 1 / 12 else f"{round(years * 365.25):03}D"


def _code(value: str, scheme: str, meaning: str) -> Dataset:
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, scheme, meaning
    return item
