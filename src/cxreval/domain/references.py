"""The truth that an answer is scored against, in each of its three forms."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from cxreval.domain.facts import Assertion, Box, Category, Priority


class GoldFinding(Struct, frozen=True, omit_defaults=True):
    anatomy: str = ""
    appearance: str = ""
    characteristics: tuple[str, ...] = ()
    impression: str = ""
    priority: Priority | None = None
    bbox: Box | None = None

    @property
    def line(self) -> str:
        """The finding as one line of a report."""
        parts = (f"{self.anatomy} {self.appearance}", *self.characteristics, self.impression)
        words = [" ".join(part.split()) for part in parts if part.strip()]
        return (", " if "".join(words).isascii() else "，").join(words)


class Gold(Struct, frozen=True, omit_defaults=True):
    """A structured reference, in the shape that teams already keep."""

    findings: tuple[GoldFinding, ...]
    overall_impression: str = ""
    critical_findings_present: bool = False
    study_uid: str | None = None

    @property
    def text(self) -> str:
        return "\n".join([*(finding.line for finding in self.findings), self.overall_impression])

    def rewritten(self, rewrite: Callable[[str], str]) -> Gold:
        """With every text passed through `rewrite`, and without the study's UID."""
        findings = tuple(
            GoldFinding(
                rewrite(finding.anatomy),
                rewrite(finding.appearance),
                tuple(map(rewrite, finding.characteristics)),
                rewrite(finding.impression),
                finding.priority,
                finding.bbox,
            )
            for finding in self.findings
        )
        return Gold(findings, rewrite(self.overall_impression), self.critical_findings_present)


class Label(Struct, frozen=True, omit_defaults=True):
    category: Category
    assertion: Assertion = Assertion.PRESENT
    bbox: Box | None = None


class Labels(Struct, frozen=True):
    """A label-only reference. It says nothing about categories outside `judged`."""

    labels: tuple[Label, ...]
    judged: tuple[Category, ...]

    @property
    def text(self) -> str:
        return "\n".join(f"{label.category}: {label.assertion}" for label in self.labels)


Reference = str | Gold | Labels


def reference_text(reference: Reference) -> str:
    """The text that a score's reference spans point into."""
    return reference if isinstance(reference, str) else reference.text


class Sex(StrEnum):
    FEMALE = "F"
    MALE = "M"
    OTHER = "O"


class PatientContext(Struct, frozen=True, gc=False):
    """What is known of the patient besides the film."""

    age: float | None = None
    """In years."""
    sex: Sex | None = None
    indication: str = ""
