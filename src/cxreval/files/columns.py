"""What a caller asks of a table, and the rows that it gets back."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct, structs

from cxreval.domain.errors import InputError

_UNIT = re.compile(r"(?<=\w)\s*\(([^()]*)\)\s*$")
_SPELLINGS = {
    **dict.fromkeys(("pt", "pat"), "patient"),
    **dict.fromkeys(("num", "nbr"), "number"),
    "rpt": "report",
    "desc": "description",
    "病人": "患者",
    "号码": "号",
}
_SPELLING = re.compile(
    r"(?<![a-z])(?:pt|pat|rpt)(?=[^a-z]|name|id|age|sex|status|text)|"
    r"(?:num|nbr|desc)(?![a-z])|病人|号码"
)
# Text that starts with "-" or "=" is taken for a formula, and saved as one of these.
EXCEL_ERRORS = frozenset(("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"))
_NOISE = re.compile(r"[\W_]+")
_BILINGUAL = re.compile(r"([\u3400-\u9fff]{2,})([a-z]{3,})|([a-z]{3,})([\u3400-\u9fff]{2,})")
_NOT_A_TRANSLATION = {"uid", "his", "ris", "pacs"}


class NoColumnError(InputError):
    """The table is readable, but lacks the wanted headers."""


class Column(Struct, frozen=True):
    name: str
    aliases: tuple[str, ...] = ()
    """Other headers, best first. Letter case, spaces and punctuation never matter."""
    required: bool = False
    """The header or key must be there. Its value may still be empty."""
    exact: bool = False
    """The user named its header, so only `aliases` count, and not `name`."""

    @property
    def headers(self) -> tuple[str, ...]:
        return self.aliases if self.exact else (self.name, *self.aliases)

    def needed(self) -> Column:
        return structs.replace(self, required=True)


class Row(Struct, frozen=True):
    source: str
    unit: str
    """What `number` counts: lines, a sheet's rows, or the items of a JSON array."""
    number: int
    values: dict[str, Any]
    """By column name."""
    extra: dict[str, Any]
    """What no column asked for, by its header as written."""
    headers: dict[str, str] = {}
    """The header as written, by column name."""

    @property
    def where(self) -> str:
        return f"{self.source}, {self.unit} {self.number}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def text(self, name: str) -> str:
        value = self.values.get(name)
        if not isinstance(value, str):
            return self.parse(name, as_text)
        if value in EXCEL_ERRORS:
            raise self.error(f"{name}: Excel has replaced this cell by {value}. Export it again.")
        return value

    def parse[Value](self, name: str, parser: Callable[[Any], Value]) -> Value:
        try:
            return parser(self.values.get(name))
        except InputError as error:
            raise self.error(f"{name}: {error}") from None


def as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        raise InputError("expected text, not a list or an object.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """`Patient ID`, `patient_id` and `ＰａｔｉｅｎｔＩＤ (HIS)` are one header."""
    plain = _UNIT.sub("", _plain(header))
    return _NOISE.sub("", re.sub(r"(?<=[a-z])\s*#$", "no", plain))


def header_unit(header: str) -> str:
    """The `months` of `Age (months)`."""
    unit = _UNIT.search(_plain(header))
    return unit[1].strip() if unit else ""


def _plain(header: str) -> str:
    folded = unicodedata.normalize("NFKC", header[:200]).casefold().strip()
    return _SPELLING.sub(lambda short: _SPELLINGS[short[0]], folded)


@lru_cache(maxsize=4096)
def header_keys(header: str) -> tuple[str, ...]:
    """Its key, and then each language's if it is written in two, as `性别 Sex` is."""
    halves = _BILINGUAL.fullmatch(_NOISE.sub("", _plain(header))) or _BILINGUAL.fullmatch(
        header_key(header)
    )
    if not halves or not _NOT_A_TRANSLATION.isdisjoint(halves.groups()):
        return (header_key(header),)
    return header_key(header), *filter(None, halves.groups())


@lru_cache(maxsize=4096)
def means(header: str, column: Column) -> bool:
    return not set(header_keys(header)).isdisjoint(map(header_key, column.headers))


def locate(headers: Iterable[str], columns: Sequence[Column]) -> dict[str, list[int]]:
    """The positions of each column's best header. More than one means a repeated header."""
    positions: dict[str, list[int]] = {}
    halves: dict[str, str] = {}
    for position, header in enumerate(headers):
        whole, *languages = header_keys(header)
        positions.setdefault(whole, []).append(position)
        halves |= {half: whole for half in languages if half not in halves}
    positions.pop("", None)
    found = {}
    for column in columns:
        for key in map(header_key, column.headers):
            if places := positions.pop(key, None) or positions.pop(halves.get(key, ""), None):
                found[column.name] = places
                break
    return found


def missing(found: Iterable[str], columns: Sequence[Column]) -> list[str]:
    names = set(found)
    return [c.headers[0] for c in columns if c.required and c.name not in names]
