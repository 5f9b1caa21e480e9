"""A stored case as a line of a cases file."""

from collections.abc import Callable, Mapping

from msgspec import structs

from cxreval.domain.cases import Case, GoldStatus
from cxreval.domain.references import Gold


def case_row(case: Case, path_of: Callable[[str], str]) -> dict[str, object]:
    """Keys with no value are left out. `path_of` gives a stored picture's path."""
    row = {
        "id": case.id,
        "images": [path_of(picture.name) for picture in case.pictures] or None,
        "reference": _in_full(case.gold) if case.gold else case.reference,
        "patient": case.patient,
        "view": case.view,
        "age": int(case.age) if case.age is not None and case.age % 1 == 0 else case.age,
        "sex": case.sex,
        "indication": case.indication or None,
        "tags": dict(sorted(case.tags.items())) or None,
        "source_report": None if isinstance(case.reference, str) else case.report,
        "gold_status": None if case.gold_status is GoldStatus.GIVEN else case.gold_status,
    }
    return _given(row)


def _in_full(gold: Gold) -> dict[str, object]:
    """Scripts that read gold expect its empty texts and its false flag too."""
    findings = [_given(structs.asdict(finding)) for finding in gold.findings]
    return _given(structs.asdict(gold) | {"findings": findings})


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value is not None}
