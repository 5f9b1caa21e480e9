"""The entries of a lexicon file. Built-in files and users' files have the same shape."""

from enum import StrEnum

from msgspec import Struct

from cxreval.domain.facts import Category, Change, Priority, Severity, Side


class System(StrEnum):
    """Findings share a place only within a system, or between lung and pleura."""

    LUNG = "lung"
    PLEURA = "pleura"
    HEART = "heart"
    MEDIASTINUM = "mediastinum"
    BONE = "bone"
    WALL = "wall"
    ABDOMEN = "abdomen"
    DEVICE = "device"


CHEST = (System.LUNG, System.PLEURA)


def related(one: System, other: System) -> bool:
    return one is other or (one in CHEST and other in CHEST)


class Laterality(StrEnum):
    SIDED = "sided"
    PAIRED = "paired"
    """One a side, so that the plural means both."""
    DIFFUSE = "diffuse"
    """On both sides unless the text says otherwise."""
    MIDLINE = "midline"
    OWN = "own"
    """Mostly in the midline. It has a side only where its own words give one."""


class Section(StrEnum):
    FINDINGS = "findings"
    CONCLUSION = "conclusion"
    DIFFERENTIAL = "differential"
    NEGATIVES = "negatives"
    PREAMBLE = "preamble"
    """History, technique and comparison."""
    ADVICE = "advice"


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    terms: tuple[str, ...] = ()


class Named(Entry, frozen=True, kw_only=True):
    names: tuple[str, str]
    """In English and in Chinese."""

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def name_zh(self) -> str:
        return self.names[1]


class Concept(Named, frozen=True, kw_only=True):
    category: Category
    priority: Priority
    system: System
    laterality: Laterality = Laterality.SIDED
    parent: str | None = None
    group: bool = False
    """Its children are different things, not versions of one thing."""
    generic: bool = False
    """Its shape says what it is: a nodular opacity is a nodule."""
    formed: dict[str, tuple[str, ...]] = {}
    """The states of each anatomy that amount to this finding."""
    becomes: dict[str, str] = {}
    """What it is instead, given a descriptor, an anatomy or a system."""
    beside: dict[str, str] = {}
    """What it is instead, if the report has that other finding on the same side."""
    includes: tuple[str, ...] = ()
    """Findings that its name also states."""
    signs: tuple[str, ...] = ()
    """What it looks like on a film."""
    same: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    misplaced: str | None = None
    """For a device, the finding that it is in the wrong place."""
    right_sites: tuple[str, ...] = ()
    wrong_sites: tuple[str, ...] = ()
    clearance_mm: tuple[float, float] | None = None
    """Its tip belongs further from the carina than the first, and nearer than the second."""


INHERITED = (
    "category",
    "priority",
    "system",
    "laterality",
    "signs",
    "misplaced",
    "right_sites",
    "wrong_sites",
)
"""What a concept takes from its parent, unless it says otherwise."""


class Anatomy(Entry, frozen=True, kw_only=True):
    system: System
    parent: str | None = None
    paired: bool = False
    lobar: bool = False
    """It turns "upper" into a lobe, where anything else makes it a zone."""
    region: str | None = None
    """Where in the lung a finding beside it lies."""
    site: str | None = None
    """The descriptor of a device that ends here."""
    normal: tuple[str, ...] = ()
    """The findings that calling it normal denies."""


class State(Entry, frozen=True, kw_only=True):
    """What a structure can be. Said of a finding instead, it is one of its attributes."""

    like: str | None = None
    """Another state, whose findings it forms too."""
    change: Change | None = None
    severity: Severity | None = None
    descriptor: str | None = None
    alone: str | None = None
    """The finding that it names when nothing is said to be so."""


class Attribute(Named, frozen=True, kw_only=True):
    """A region or a descriptor. Two on one axis disagree, unless they are listed as alike."""

    axis: str | None = None
    same: tuple[str, ...] = ()
    near: tuple[str, ...] = ()
    concept: str | None = None
    """For a shape, the finding that a shadow of that shape is."""
    side: Side | None = None
    """For a region, the side of a finding there, unless the text gives one."""
    vague: bool = False
    """A shape that gives way to any other: a round, nodular shadow is only a nodule."""
    paired: bool = False


class Level(Entry, frozen=True, kw_only=True):
    """Upper, middle or lower, which the next word makes a lobe or a zone."""

    lobe: str
    zone: str
    last_front_rib: int
    last_back_rib: int
