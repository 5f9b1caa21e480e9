"""The result of comparing one answer with its reference."""

from enum import StrEnum

from msgspec import Struct

from cxreval.domain.facts import Category, Priority, Side, Span


class Dimension(StrEnum):
    DETECTION = "detection"
    LOCALISATION = "localisation"
    DESCRIPTION = "description"
    LOGIC = "logic"
    HALLUCINATION = "hallucination"


class Dimensions(Struct, frozen=True, gc=False):
    """Each in 0..1, or None where it does not apply: leave those out of averages."""

    detection: float | None
    localisation: float | None
    description: float | None
    logic: float | None
    hallucination: float
    """A deduction, so 0 is best."""


class VerdictKind(StrEnum):
    MATCHED = "matched"
    PARTIAL = "partial"
    """Reported, but only vaguely, as a neighbouring concept or as a mere possibility."""
    WRONG_SIDE = "wrong_side"
    MISSED = "missed"
    DENIED = "denied"
    INVENTED = "invented"


class Verdict(Struct, frozen=True, gc=False):
    """The fate of one reference finding, or of one invented finding.

    Only `MATCHED` is a hit for sensitivity. Concept, category, priority, side and region are
    the reference's, except for an invention.
    """

    kind: VerdictKind
    concept: str
    category: Category
    priority: Priority
    side: Side | None = None
    region: str | None = None
    credit: float = 0.0
    """The detection credit earned, 0..1."""
    serious: bool = False
    """An error that the rubric counts as serious."""
    said_concept: str | None = None
    """What the answer called it."""
    reference_spans: tuple[Span, ...] = ()
    candidate_spans: tuple[Span, ...] = ()


class Deduction(Struct, frozen=True, gc=False):
    """Points lost, with the rule that took them and the words on both sides."""

    rule: str
    dimension: Dimension
    points: float
    """Share of the total. A score's deductions add up to 1 - total."""
    message: str
    concept: str | None = None
    priority: Priority | None = None
    reference_span: Span | None = None
    reference_quote: str = ""
    candidate_span: Span | None = None
    candidate_quote: str = ""


class Score(Struct, frozen=True, gc=False):
    total: float
    dimensions: Dimensions
    errors: tuple[Deduction, ...]
    """Largest first."""
    verdicts: tuple[Verdict, ...]
    normal_reference: bool
    """The reference holds nothing beyond what is expected for the patient."""
    unread_share: float
    """The share of the answer's characters that could not be interpreted."""
    reader: str
