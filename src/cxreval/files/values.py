"""Ages, sexes and references, as people write them."""

import math
import re
import unicodedata
from typing import Any

import msgspec

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Box, Priority
from cxreval.domain.references import Gold, GoldFinding, Labels, PatientContext, Reference, Sex
from cxreval.files.columns import EXCEL_ERRORS, Column, Row, as_text, header_key, header_unit, means
from cxreval.files.text import parse_json5, without_fences

MAX_AGE = 150
MAX_ID_CHARACTERS = 200

_UNKNOWN = {"", "-", "--", "/", "?", "na", "n/a", "#n/a", "nan", "null", "none", "u", "unknown"}
_UNKNOWN |= {"不详", "未知", "未说明", "未知的性别", "未说明的性别"}
_ADULT = {"成", "成人", "成年", "adult"}
_AGE_UNITS = {
    1.0: "y|yo|y/o|yr|yrs|year|years|岁|周岁|歲|年",
    1 / 12: "m|mo|mos|month|months|月|个月|月龄",
    7 / 365.25: "w|wk|wks|week|weeks|周",
    1 / 365.25: "d|day|days|天|日",
    1 / 8766: "h|hr|hrs|hour|hours|小时|时",
}
_YEARS = {unit: years for years, units in _AGE_UNITS.items() for unit in units.split("|")}
_AGE_PART = re.compile(r"(\d+(?:\.\d+|,\d{1,2})?(?:e[+-]?\d+)?)[ -]*([^\d\s,.+-]*)[ ,.+]*")
AGE_UNIT = Column("age unit", ("age units", "年龄单位"))
_SEXES = {
    Sex.FEMALE: ("f", "female", "woman", "女", "女性"),
    Sex.MALE: ("m", "male", "man", "男", "男性"),
    Sex.OTHER: ("o", "other", "x", "其他"),
}
_VIEWS = {
    **dict.fromkeys(("后前位", "posteroanterior"), "PA"),
    **dict.fromkeys(("前后位", "anteroposterior"), "AP"),
    **dict.fromkeys(("侧位", "lat", "ll", "rl"), "LATERAL"),
}
_PRIORITIES = {"危急": "critical", "高": "high", "中": "medium", "低": "low"}
_ANSWERS = {
    True: ("true", "yes", "y", "1", "是", "√", "✓"),
    False: ("false", "no", "n", "0", "否", ""),
}
_JSON_OBJECT = re.compile(r"""\s*(?://[^\n]*\n\s*)*\{\s*(?:["'}]|//|/\*|\w+\s*:)""")


def _word(value: object) -> str:
    return unicodedata.normalize("NFKC", as_text(value)).strip().casefold()


def is_unknown(value: object) -> bool:
    """Whether the cell is empty, or holds what people write for "not known"."""
    return _word(value) in _UNKNOWN


def parse_age(value: object, unit: str = "y") -> float | None:
    """Years, from a number or from text such as `072Y`, `45岁`, `3月`, `12天` or `1岁3个月`."""
    text = _word(value)
    if text in _UNKNOWN or text in _ADULT:
        return None
    text = re.sub(r"[ -]old$|^[>≥]=?\s*(?=89|90)", "", text[:60].replace("岁半", "岁6月"))
    parts = list(_AGE_PART.finditer(text))
    units = [part[2] for part in parts] if len(parts) > 1 else [p[2] or unit for p in parts]
    if not parts or "".join(p[0] for p in parts) != text or not _YEARS.keys() >= set(units):
        # The value is not shown: it may be a name or a birth date in the wrong column.
        raise InputError("not an age. Write it as 45, 072Y, 45岁, 3月 or 12天.")
    years = sum(
        float(part[1].replace(",", ".")) * _YEARS[unit]
        for part, unit in zip(parts, units, strict=True)
    )
    if years > MAX_AGE:
        raise InputError(f"an age above {MAX_AGE} years. Correct it, or leave it empty.")
    return round(years, 4)


def row_age(row: Row) -> float | None:
    """A bare number's unit may be in a column of its own, or in the header: `Age (months)`."""
    beside = (_word(cell) for header, cell in row.extra.items() if means(header, AGE_UNIT))
    above = header_unit(row.headers.get("age", ""))
    unit = next(beside, "") or (above if above in _YEARS else "y")
    return row.parse("age", lambda value: parse_age(value, unit))


def parse_sex(value: object) -> Sex | None:
    text = _word(value).rstrip(".")
    if text in _UNKNOWN:
        return None
    words = set(re.findall(r"[a-z]+|[^\W\da-z]+", text))
    for sex, spellings in _SEXES.items():
        if words and words.issubset(spellings):
            return sex
    raise InputError("not a known sex. Write F, M, O, 女 or 男; numeric codes differ by hospital.")


def parse_context(row: Row) -> PatientContext:
    return PatientContext(row_age(row), row.parse("sex", parse_sex), row.text("indication"))


def parse_view(value: object) -> str | None:
    """`PA`, `AP` or `LATERAL`, or else the user's own word in capitals."""
    text = " ".join(_word(value).rstrip(".").split())
    if not text.isprintable():
        raise InputError("holds control characters. Write PA, AP or lateral.")
    return None if text in _UNKNOWN else _VIEWS.get(text.replace("-", ""), text.upper())


def parse_number(value: object) -> float:
    try:
        number = float(_word(value).replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError("expected a number.")
    return number


def parse_id(value: object) -> str:
    text = as_text(value).strip()
    if not text:
        raise InputError("is empty. Give every case an id of its own.")
    if len(text) > MAX_ID_CHARACTERS or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise InputError(f"must be one line of at most {MAX_ID_CHARACTERS} characters.")
    return text


def parse_yes(value: object) -> bool:
    text = _word(value)
    for answer, spellings in _ANSWERS.items():
        if text in spellings:
            return answer
    raise InputError(f"{text[:20]!r} is neither yes nor no. Write yes, no, 是 or 否.")


def parse_priority(value: object) -> Priority | None:
    text = _word(value).rstrip(".")
    try:
        return Priority(_PRIORITIES.get(text, text)) if text else None
    except ValueError:
        raise InputError(
            f"{text[:20]!r} is not a priority. Write critical, high, medium or low."
        ) from None


def parse_box(value: object) -> Box | None:
    """From four numbers, in a list or in one cell."""
    if value in (None, "", []):
        return None
    parts = value if isinstance(value, list | tuple) else re.findall(r"[^\s,;\[\]]+", _word(value))
    try:
        x0, y0, x1, y1 = map(float, parts)
    except TypeError, ValueError:
        x0 = y0 = x1 = y1 = math.nan
    if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1):
        raise InputError(
            "bbox must be x0, y0, x1, y1 as fractions of the image, with x0 < x1 and y0 < y1."
        )
    return x0, y0, x1, y1


def parse_reference(value: object) -> Reference:
    """Free text, or a gold or labels object, which may itself be written as JSON text."""
    if isinstance(value, Gold | Labels):
        return value
    if isinstance(value, str) and "{" in value and _JSON_OBJECT.match(without_fences(value)):
        value = parse_json5(value)
    if isinstance(value, dict):
        return _parse_labels(value) if "labels" in value else parse_gold(value)
    if value is None or (isinstance(value, str) and not value.strip()):
        raise InputError("is empty. Give the report's text or a gold object.")
    if not isinstance(value, str) or value in EXCEL_ERRORS:
        raise InputError("expected a report's text or a gold object, {...}.")
    return value


def _parse_labels(value: dict[str, Any]) -> Labels:
    try:
        labels = msgspec.convert(value, Labels)
    except msgspec.ValidationError as error:
        raise InputError(f"not valid labels: {error}.") from None
    if not labels.judged or any(label.category not in labels.judged for label in labels.labels):
        raise InputError("'judged' must list every category that was looked for.")
    for label in labels.labels:
        parse_box(label.bbox)
    return labels


def _fields(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be an object, {{...}}.")
    return {header_key(str(key)): item for key, item in value.items()}


def parse_gold(value: object) -> Gold:
    fields = _fields(value, "gold")
    listed = fields.get("findings")
    if not isinstance(listed, list | tuple):
        raise InputError("gold needs 'findings' as a list; an empty one means a normal study.")
    findings = []
    for number, finding in enumerate(listed, 1):
        try:
            findings.append(parse_finding(finding))
        except InputError as error:
            raise InputError(f"finding {number}: {error}") from None
    return Gold(
        tuple(findings),
        as_text(fields.get("overallimpression")).strip(),
        parse_yes(fields.get("criticalfindingspresent")),
        as_text(fields.get("studyuid")).strip() or None,
    )


def parse_finding(value: object) -> GoldFinding:
    fields = _fields(value, "a finding")
    traits = fields.get("characteristics")
    listed = traits if isinstance(traits, list | tuple) else [traits]
    finding = GoldFinding(
        anatomy=as_text(fields.get("anatomy")).strip(),
        appearance=as_text(fields.get("appearance")).strip(),
        characteristics=tuple(filter(None, (as_text(trait).strip() for trait in listed))),
        impression=as_text(fields.get("impression")).strip(),
        priority=parse_priority(fields.get("priority")),
        bbox=parse_box(fields.get("bbox")),
    )
    if not (finding.appearance or finding.impression or finding.characteristics):
        raise InputError("says nothing. Give its 'appearance' or 'impression'.")
    return finding
