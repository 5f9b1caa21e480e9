"""A de-identified study, as a test set holds it."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.references import Gold, Labels, PatientContext, Reference, Sex

PSEUDONYM = re.compile(r"(?:patient|case|tag)-[0-9a-f]{16}")


class Picture(Struct, frozen=True):
    """A freshly encoded, de-identified image in the workspace's image store."""

    name: str
    """Content hash and extension, as `ImageStore.put` gives it."""
    view: str | None = None


class GoldStatus(StrEnum):
    GIVEN = "given"
    """The reference as it was imported."""
    DRAFT = "draft"
    """Drafted by the extractor, and not yet approved by a person."""
    APPROVED = "approved"


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    patient: str
    """A pseudonym. A case with no known patient has one of its own."""
    report: str | None = None
    gold: Gold | None = None
    labels: Labels | None = None
    gold_status: GoldStatus = GoldStatus.GIVEN
    pictures: tuple[Picture, ...] = ()
    view: str | None = None
    age: float | None = None
    sex: Sex | None = None
    indication: str = ""
    tags: dict[str, str] = {}
    identifier_hashes: tuple[str, ...] = ()
    """Keyed hashes by which the patient's own identifiers are recognised in an answer."""

    @property
    def reference(self) -> Reference:
        if self.gold is not None:
            return self.gold
        return self.labels if self.labels is not None else self.report or ""

    @property
    def context(self) -> PatientContext:
        return PatientContext(self.age, self.sex, self.indication)


def replacement_id(key: WorkspaceKey, original: str) -> str:
    """The id of a case whose own id held an identifier. Recorded answers join through it."""
    return key.pseudonym("case", original)


def patient_pseudonym(key: WorkspaceKey, patient: str) -> str:
    """From the id that the source gave the patient. A pseudonym stays as it is."""
    return patient if PSEUDONYM.fullmatch(patient) else key.pseudonym("patient", patient)


class Origin(Struct, frozen=True, omit_defaults=True):
    """How a version was made. It holds settings and counts, never a path or a row's content."""

    kind: str = "derived"
    render: dict[str, Any] = {}
    masked: bool = False
    exclusions: dict[str, int] = {}
    notes: dict[str, int] = {}


class DatasetVersion(Struct, frozen=True):
    """One frozen version of a test set."""

    id: int
    name: str
    number: int
    hash: str
    """Of the cases alone, whatever their order."""
    size: int
    created_at: datetime
    note: str
    parent_id: int | None
    origin: Origin

    @property
    def label(self) -> str:
        return f"{self.name}@{self.number}"
