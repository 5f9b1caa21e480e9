"""What a reviewer's forms hold. They have rows of repeated fields, so no flat record fits them."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import ImmutableMultiDict

from cxreval.domain.references import Gold, Labels, Reference
from cxreval.improve.corrections import parse_correction
from cxreval.improve.rulings import Decision
from cxreval.web.inputs import LARGEST_BODY, convert

Fields = ImmutableMultiDict[str, str]

_OF_A_FINDING = ("anatomy", "appearance", "characteristics", "impression", "priority", "bbox")
_WORDED = _OF_A_FINDING[:4]
_MOST_FIELDS = 5_000


async def _fields(request: Request) -> Fields:
    limits = {"max_files": 0, "max_fields": _MOST_FIELDS, "max_part_size": LARGEST_BODY}
    async with request.form(**limits) as form:
        return Fields([(name, str(value)) for name, value in form.multi_items()])


Form = Annotated[Fields, Depends(_fields)]


def decision_in(form: Fields) -> Decision:
    """A verdict's field is blank unless it is overruled."""
    quote = form.get("flag_words", "").strip()
    fields = {
        "cause": form.get("cause"),
        "note": form.get("note", ""),
        "verdicts": {n: kind for n, kind in enumerate(form.getlist("verdict"), 1) if kind},
        "dismissed_flags": form.getlist("dismiss"),
        "added_flags": [(form.get("flag_kind"), quote)] if quote else [],
        "promote": "promote" in form,
        "revision": form.get("revision"),
        "scoring": form.get("scoring"),
    }
    return convert(fields, Decision, strict=False)


def reference_in(form: Fields, current: Reference) -> Reference | None:
    """None unless the reviewer has changed it."""
    if "correct" not in form:
        return None
    given: object = form.get("report", "")
    if isinstance(current, Labels):
        given = _labels(form, current)
    elif isinstance(current, Gold):
        given = {
            "findings": list(_findings(form)),
            "overall_impression": form.get("overall_impression"),
            "critical_findings_present": "critical" in form,
        }
    reference = parse_correction(given)
    return None if reference == current else reference


def _findings(form: Fields) -> Iterator[Mapping[str, object]]:
    """A row without words is no finding."""
    for values in zip(*map(form.getlist, _OF_A_FINDING), strict=False):
        row = dict(zip(_OF_A_FINDING, values, strict=True))
        if any(row[name].strip() for name in _WORDED):
            yield row | {"characteristics": re.split("[;；]", row["characteristics"])}


def _labels(form: Fields, current: Labels) -> Mapping[str, object]:
    """A category that was left alone keeps its labels, with their boxes."""
    labels: list[object] = []
    for category in current.judged:
        own = [label for label in current.labels if label.category is category]
        chosen = form.get(f"label_{category}", "")
        if chosen == (own[0].assertion if own else ""):
            labels += own
        elif chosen:
            labels.append({"category": category, "assertion": chosen})
    return {"labels": labels, "judged": current.judged}
