"""What a report says, in one schema for both languages."""

from enum import StrEnum

from msgspec import Struct

Span = tuple[int, int]
"""Start and end, in code points of the untouched text."""

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 as fractions of the image."""


class Category(StrEnum):
    OPACITY = "opacity"
    PNEUMONIA = "pneumonia"
    TUBERCULOSIS = "tuberculosis"
    ATELECTASIS = "atelectasis"
    NODULE = "nodule"
    MASS = "mass"
    TUMOUR = "tumour"
    GRANULOMA = "granuloma"
    SCARRING = "scarring"
    CAVITY = "cavity"
    INTERSTITIAL = "interstitial"
    MARKINGS = "markings"
    BRONCHIECTASIS = "bronchiectasis"
    EMPHYSEMA = "emphysema"
    LOW_VOLUME = "low_volume"
    EDEMA = "edema"
    CONGESTION = "congestion"
    EFFUSION = "effusion"
    BLUNTING = "blunting"
    PLEURAL_THICKENING = "pleural_thickening"
    PNEUMOTHORAX = "pneumothorax"
    CARDIOMEGALY = "cardiomegaly"
    AORTIC_TORTUOSITY = "aortic_tortuosity"
    AORTIC_CALCIFICATION = "aortic_calcification"
    MEDIASTINAL_WIDENING = "mediastinal_widening"
    MEDIASTINAL_SHIFT = "mediastinal_shift"
    HILAR_ENLARGEMENT = "hilar_enlargement"
    DIAPHRAGM_ELEVATION = "diaphragm_elevation"
    HERNIA = "hernia"
    FREE_AIR = "free_air"
    SOFT_TISSUE_AIR = "soft_tissue_air"
    FRACTURE = "fracture"
    DEGENERATION = "degeneration"
    SCOLIOSIS = "scoliosis"
    DEVICE = "device"
    POSTSURGICAL = "postsurgical"
    OTHER = "other"


class Assertion(StrEnum):
    PRESENT = "present"
    PROBABLE = "probable"
    POSSIBLE = "possible"
    ABSENT = "absent"


class Side(StrEnum):
    """The patient's side."""

    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


class Severity(StrEnum):
    """Amount or degree, in rising order: 少量 is mild, 大量 is severe."""

    TRACE = "trace"
    MILD = "mild"
    MODERATE = "moderate"
    SEVERE = "severe"


class Change(StrEnum):
    """Change since an earlier film."""

    NEW = "new"
    WORSE = "worse"
    STABLE = "stable"
    BETTER = "better"
    RESOLVED = "resolved"


class Priority(StrEnum):
    """Clinical urgency, in rising order."""

    EXPECTED = "expected"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Fact(Struct, frozen=True, gc=False):
    """One mention of a finding, asserted, hedged or denied."""

    concept: str
    category: Category
    assertion: Assertion
    span: Span
    side: Side | None = None
    regions: tuple[str, ...] = ()
    descriptors: tuple[str, ...] = ()
    severity: Severity | None = None
    size_mm: float | None = None
    change: Change | None = None
    bbox: Box | None = None
    sentence: int = 0
    """Facts with the same number were said together."""
    in_conclusion: bool = False
    explains: int | None = None
    """For a diagnosis, the index of the fact that it interprets."""


class Reading(Struct, frozen=True, gc=False):
    """Everything that a reader made of one text."""

    facts: tuple[Fact, ...] = ()
    unread: tuple[Span, ...] = ()
    """Clauses that could not be interpreted."""
    suspect: tuple[Span, ...] = ()
    """The unread clauses that look as if they report something abnormal."""
    says_normal: bool = False
    """Some part of the chest is called normal or unchanged."""
    all_clear: Span | None = None
    """Where the whole study is called normal, without reservation."""
    has_conclusion: bool = False
