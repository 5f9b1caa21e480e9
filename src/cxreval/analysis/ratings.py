"""Radiologists' ratings or error counts for pairs of reports, as a team keeps them."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from cxreval.domain.errors import InputError
from cxreval.domain.references import PatientContext, Reference
from cxreval.files.columns import header_key
from cxreval.files.rows import (
    AGE,
    CANDIDATE,
    ID,
    INDICATION,
    REFERENCE,
    SEX,
    Column,
    Row,
    read_rows,
)
from cxreval.files.values import parse_context, parse_reference

MOST_PAIRS = 50_000
MOST_RATERS = 100

_COLUMNS = (
    REFERENCE,
    CANDIDATE,
    Column("rater", ("reader", "radiologist", "annotator", "rater id", "评分者", "评分人", "医生")),
    Column("patient", ("patient id", "患者编号")),
    ID,
    AGE,
    SEX,
    INDICATION,
)
_BLANK = ("", "-", "/", "na", "n/a", "#n/a", "nan")


class Scale(StrEnum):
    RATING = "rating"
    """Higher is better."""
    ERRORS = "errors"


_HEADER_WORDS = {Scale.ERRORS: ("error", "错误"), Scale.RATING: ("rating", "评分", "打分")}


class RatedPair(Struct, frozen=True):
    reference: Reference
    candidate: str
    context: PatientContext
    cluster: Hashable
    """Pairs about one patient, or else one reference, are resampled together."""
    marks: dict[tuple[Scale, str], list[float]]
    """By scale and rater."""


def read_ratings(path: Path, named: Mapping[Scale, Sequence[str]]) -> list[RatedPair]:
    """A row is a pair with a column for each rater, or one rater's marks if `rater` names them.

    `named` gives the columns of marks. Without any, they are known by their headers.
    """
    chosen = {header_key(header): scale for scale, headers in named.items() for header in headers}
    pairs: dict[Hashable, RatedPair] = {}
    seen: dict[str, str] = {}
    for row in read_rows(path, _COLUMNS):
        pair = _pair(row)
        same = (row.text("id"), pair.cluster, pair.reference, pair.candidate, pair.context)
        pair = pairs.setdefault(same if "rater" in row.values else row.number, pair)
        for scale, rater, mark in _marks(row, chosen):
            pair.marks[scale, rater].append(mark)
        seen |= {header_key(header): header for header in row.extra}
        if len(pairs) > MOST_PAIRS:
            raise InputError(f"{path}: more than {MOST_PAIRS:,} pairs. Validate on a sample.")
    rated = [pair for pair in pairs.values() if pair.marks]
    if not rated or chosen.keys() - seen.keys():
        raise InputError(
            f"{path}: the ratings or error counts were not found. Its other columns are: "
            f"{', '.join(seen.values()) or 'none'}. Name each with --rating or --errors."
        )
    if len({rater for pair in rated for rater in pair.marks}) > MOST_RATERS:
        raise InputError(f"{path}: more than {MOST_RATERS} raters. Check the `rater` column.")
    return rated


def _pair(row: Row) -> RatedPair:
    reference = row.parse("reference", parse_reference)
    context = parse_context(row)
    cluster = row.text("patient").strip() or reference
    return RatedPair(reference, row.text("candidate"), context, cluster, defaultdict(list))


def _marks(row: Row, chosen: Mapping[str, Scale]) -> Iterator[tuple[Scale, str, float]]:
    scales = {header: _scale(header, chosen) for header in row.extra}
    person = " ".join(row.text("rater").split()).casefold()
    for header, scale in scales.items():
        if scale is None:
            continue
        alone = list(scales.values()).count(scale) == 1
        name = " ".join(filter(None, (person, "" if person and alone else header.strip())))
        for rater, value in _by_rater(name, row.extra[header]):
            if (mark := _number(row, header, scale, value)) is not None:
                yield scale, rater, mark


def _scale(header: str, chosen: Mapping[str, Scale]) -> Scale | None:
    if chosen:
        return chosen.get(header_key(header))
    words = header_key(header)
    return next((s for s, signs in _HEADER_WORDS.items() if any(w in words for w in signs)), None)


def _by_rater(name: str, value: object) -> list[tuple[str, object]]:
    """JSON may hold all the raters' marks in one list or object."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list):
        return [(f"{name} {number}", mark) for number, mark in enumerate(value, 1)]
    return [(name, value)]


def _number(row: Row, header: str, scale: Scale, value: object) -> float | None:
    text = unicodedata.normalize("NFKC", "" if value is None else str(value)).strip().casefold()
    if text in _BLANK:
        return None
    try:
        # Marks are small, so a comma is a decimal one.
        mark = float(text.replace(",", "."))
    except ValueError:
        mark = math.nan
    if not math.isfinite(mark) or (scale is Scale.ERRORS and mark < 0):
        wanted = "a count of errors" if scale is Scale.ERRORS else "a number"
        raise row.error(
            f"{header}: {text[:20]!r} is not {wanted}. Correct it or leave it empty. "
            "If this column holds no marks, name those that do with --rating or --errors."
        )
    return mark
