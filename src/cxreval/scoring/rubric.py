"""A rubric: every number that scoring uses. `rubrics/clinical.toml` says what each one means."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.facts import Assertion, Change, Priority, Severity
from cxreval.domain.rubrics import ComplianceRules, GateRules, ReviewRules, Share
from cxreval.domain.versions import content_hash
from cxreval.files.settings import convert_settings, parse_toml, read_toml

BUILT_IN = ("clinical", "classic")

Amount = Annotated[float, Meta(ge=0, le=1_000_000)]
Positive = Annotated[float, Meta(gt=0, le=1_000_000)]
_STATED = {Assertion.PRESENT, Assertion.PROBABLE, Assertion.POSSIBLE}


class _Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Weights(_Part, frozen=True):
    detection: Positive
    localisation: Amount
    description: Amount
    logic: Amount


class TotalRules(_Part, frozen=True):
    rest_of_film: Amount
    detection_from: Priority
    critical_miss_factor: Share
    high_miss_factor: Share
    false_detail_costs: Share


class InventionRules(_Part, frozen=True):
    proportional: bool
    cushion: Positive
    each: Share
    cap: Share
    serious_from: Priority
    wrong_diagnosis: Share
    overdiagnosis: Share
    longest_differential: Annotated[int, Meta(ge=1)]


class PriorityRule(_Part, frozen=True):
    concepts: tuple[str, ...]
    set: Priority | None = None
    raise_to: Priority | None = None
    severities: tuple[Severity, ...] = ()
    changes: tuple[Change, ...] = ()
    descriptors: tuple[str, ...] = ()
    contexts: tuple[str, ...] = ()
    from_size_mm: float | None = None
    from_age: float | None = None
    below_age: float | None = None

    def __post_init__(self) -> None:
        if (self.set is None) == (self.raise_to is None):
            raise ValueError("A priority rule needs either `set` or `raise_to`")


class PriorityRules(_Part, frozen=True):
    weights: dict[Priority, Positive]
    critical: tuple[str, ...]
    unread_weight: Positive
    rules: tuple[PriorityRule, ...]


class ConceptCredits(_Part, frozen=True):
    more_specific: Share
    equivalent: Share
    vaguer: Share
    diagnosis_for_sign: Share
    sign_for_diagnosis: Share
    sibling: Share
    neighbouring: Share
    hit_from: Share
    distinct_pairs: tuple[tuple[str, str], ...]
    equivalent_pairs: tuple[tuple[str, str], ...]


class CertaintyRules(_Part, frozen=True):
    weight: dict[Assertion, Annotated[float, Meta(gt=0, le=1)]]
    credit: dict[Assertion, dict[Assertion, Share]]

    def __post_init__(self) -> None:
        keys = [
            self.weight.keys(),
            self.credit.keys(),
            *(row.keys() for row in self.credit.values()),
        ]
        if any(given != _STATED for given in keys):
            raise ValueError("Certainty is present, probable or possible")


class LocalisationCredits(_Part, frozen=True):
    wrong_side_keeps: Share
    side_omitted: Share
    region_omitted: Share
    minor_region_omitted: Share
    wrong_region: Share
    compatible_region: Share
    neighbouring_region: Share
    box_overlap: Annotated[float, Meta(gt=0, le=1)]


class DescriptionCredits(_Part, frozen=True):
    severity_steps: tuple[Share, Share, Share]
    severity_omitted: Share
    size_tolerance: Share
    size_tolerance_mm: Amount
    size_limit: Share
    size_omitted: Share
    change_reversed: Share
    change_wrong: Share
    change_omitted: Share
    change_unsupported: Share
    change_minor: Share
    descriptor_wrong: Share
    descriptor_neighbouring: Share
    descriptor_omitted: Share

    def __post_init__(self) -> None:
        if self.size_limit <= self.size_tolerance:
            raise ValueError("`size_limit` must be above `size_tolerance`")


class UnreadRules(_Part, frozen=True):
    alike_from: Share


class Rubric(_Part, frozen=True):
    name: str
    weights: Weights
    total: TotalRules
    invention: InventionRules
    priority: PriorityRules
    concepts: ConceptCredits
    certainty: CertaintyRules
    localisation: LocalisationCredits
    description: DescriptionCredits
    unread: UnreadRules
    gate: GateRules
    compliance: ComplianceRules
    review: ReviewRules

    @property
    def version(self) -> str:
        return content_hash(self)


def load_rubric(name_or_path: str | os.PathLike[str] = "clinical") -> Rubric:
    """A built-in rubric, or a file. A file gives only what differs from the rubric it extends."""
    name = os.fspath(name_or_path)
    if name.lower() in BUILT_IN:
        return _built_in(name.lower())
    path = Path(name)
    if not path.is_file():
        raise NotFoundError(
            f"No rubric {name!r}. Name a TOML file, or one of: {', '.join(BUILT_IN)}."
        )
    table = {"name": path.stem, "extends": "clinical"} | read_toml(path, dict[str, Any])
    return convert_settings(_extended(table, name), Rubric, name)


def built_in_text(name: str) -> str:
    return (files("cxreval.scoring") / "rubrics" / f"{name}.toml").read_text(encoding="utf-8")


@cache
def _built_in(name: str) -> Rubric:
    return convert_settings(_built_in_table(name), Rubric, name)


def _built_in_table(name: str) -> dict[str, Any]:
    return _extended(parse_toml(built_in_text(name), dict[str, Any], name), name)


def _extended(table: dict[str, Any], source: str) -> dict[str, Any]:
    base = table.pop("extends", None)
    if base is None:
        return table
    if (base := str(base).lower()) not in BUILT_IN:
        raise UsageError(f"{source}: `extends` must be one of: {', '.join(BUILT_IN)}.")
    merged: dict[str, Any] = _overlay(_built_in_table(base), table, "")
    return merged


def _overlay(below: Any, above: Any, key: str) -> Any:
    """A value replaces the one below it, except that priority rules are added after the others."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {
            name: _overlay(below.get(name), value, name) for name, value in above.items()
        }
    adds = key == "rules" and isinstance(below, list) and isinstance(above, list)
    return below + above if adds else above
