"""The parts of a rubric that decide what happens after scoring."""

from typing import Annotated

from msgspec import Meta, Struct

from cxreval.domain.flags import FlagKind

Share = Annotated[float, Meta(ge=0, le=1)]


class GateRules(Struct, frozen=True, forbid_unknown_fields=True):
    confidence: Annotated[float, Meta(gt=0.5, lt=1)]
    critical_sensitivity: Share
    high_sensitivity: Share
    """Of high and critical findings together."""
    serious_inventions_on_normal: Share
    failed_calls: Share
    total_margin: Share
    """The loss in mean total that `--against` tolerates."""
    sensitivity_margin: Share
    """The loss in sensitivity that `--against` tolerates."""


class ComplianceRules(Struct, frozen=True, forbid_unknown_fields=True):
    fail_case: tuple[FlagKind, ...]
    """An answer with such a flag counts as failing compliance. Its score is unchanged."""
    fail_gate: tuple[FlagKind, ...]


class ReviewRules(Struct, frozen=True, forbid_unknown_fields=True):
    total_below: Share
    unread_above: Share
