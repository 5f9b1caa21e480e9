"""A case with the reference that a reviewer has corrected or approved."""

from msgspec import structs

from cxreval.compliance import Scrubber
from cxreval.domain.cases import Case, GoldStatus
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.references import Gold, Labels, Reference
from cxreval.files.values import parse_reference


def scrubbed(text: str, case: Case, key: WorkspaceKey) -> str:
    """A reviewer who has looked the patient up may write their name."""
    plain = "\n".join(text.replace("\0", "").splitlines())
    return Scrubber.from_hashes(key, case.identifier_hashes).scrub(plain).strip()


def corrected(case: Case, reference: Reference, key: WorkspaceKey) -> Case:
    if isinstance(reference, Gold):
        reference = reference.rewritten(lambda text: scrubbed(text, case, key))
    elif isinstance(reference, str):
        reference = scrubbed(reference, case, key)
    return structs.replace(
        case,
        report=reference if isinstance(reference, str) else case.report,
        gold=reference if isinstance(reference, Gold) else None,
        labels=reference if isinstance(reference, Labels) else None,
        gold_status=GoldStatus.APPROVED,
    )


def approved(case: Case) -> Case:
    return structs.replace(case, gold_status=GoldStatus.APPROVED)


def parse_correction(value: object) -> Reference:
    """From what a reviewer typed or sent."""
    try:
        return parse_reference(value)
    except InputError as error:
        raise UsageError(f"The corrected reference: {error}") from None
