"""Which of a study's several reports stands."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.studies import Signature, Study

_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\D?(\d\d)(\d\d)(\d\d)?)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EXCEL_DAYS = re.compile(r"[3-7]\d{4}(?:[.,]\d+)?")
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def one_report_each(studies: Iterable[Study], ledger: Ledger) -> list[Study]:
    """Of a study's draft, signed and amended reports, the one that stands."""
    groups: dict[str, list[Study]] = defaultdict(list)
    for study in studies:
        groups[study.study_uid or study.id].append(study)
    kept = []
    for group in groups.values():
        standing = _standing(group)
        if standing is None:
            advice = "Keep one of its study's reports, or add a column with their status or time."
            for study in group:
                study.exclude(ledger, Reason.CONFLICT, advice)
            continue
        for study in group:
            if study is not standing:
                study.exclude(ledger, Reason.SUPERSEDED)
        if standing.signature is Signature.UNSIGNED:
            standing.exclude(ledger, Reason.UNSIGNED)
        else:
            kept.append(standing)
    uses = Counter(study.id for study in kept)
    return [replace(s, id=s.study_uid) if uses[s.id] > 1 and s.study_uid else s for s in kept]


def _standing(group: Sequence[Study]) -> Study | None:
    stage = max(study.signature for study in group)
    # An addendum may be the whole report again, or one sentence to add to it.
    if stage is Signature.ADDENDUM and any(s.reference != group[0].reference for s in group):
        return None
    rivals = [study for study in group if study.signature is stage]
    if stage is not Signature.UNSIGNED and _differ(rivals):
        rivals = _latest(rivals)
        return None if not rivals or _differ(rivals) else rivals[0]
    return rivals[0]


def _differ(studies: Sequence[Study]) -> bool:
    return any(study.reference != studies[0].reference for study in studies)


def _latest(studies: Sequence[Study]) -> list[Study]:
    """01/02/2024 has two readings. A report is the latest only if it is so under both."""
    readings = [_moments(study.signed_at) for study in studies]
    if not all(readings):
        return []
    ends = [max(reading[at] for reading in readings) for at in (0, -1)]
    return [s for s, r in zip(studies, readings, strict=True) if [r[0], r[-1]] == ends]


def _moments(text: str) -> list[tuple[int, ...]]:
    """Year, month, day, hour, minute and second: read day first, and month first."""
    if _EXCEL_DAYS.fullmatch(text):
        return [(_EXCEL_EPOCH + timedelta(float(text.replace(",", ".")))).timetuple()[:6]]
    text = text.lower()
    compact = _TIME.fullmatch(text)
    digits = compact.groups("0") if compact else re.findall(r"\d{1,9}", text)
    parts = [int(part) for part in digits]
    if month := next((n for n, name in enumerate(_MONTHS, 1) if name in text), 0):
        parts[:2] = [max(parts[:2], default=0), month, min(parts[:2], default=0)]
    if len(parts) < 3:
        return []
    a, b, c, hour, minute, second = [*parts, 0, 0, 0][:6]
    if half := re.search(r"[ap]m|[上下]午", text):
        hour = hour % 12 + (12 if half[0] in ("pm", "下午") else 0)
    dates = [(a, b, c)] if a > 31 else [(c, b, a), (c, a, b)]
    return [(*date, hour, minute, second) for date in dates if date[1] <= 12]
