"""Query strings, forms and JSON bodies, read into records."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import Depends, Form, Query, Request

from cxreval.analysis.records import CaseFilter
from cxreval.domain.errors import UsageError

DEEPEST_JSON = 32
LARGEST_BODY = 8 * 2**20
MOST_CHARACTERS = 1_000_000
"""Of all the texts in a body. The facts read from a text can be a hundred times its size."""

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]*$")]
"""Of something that the workspace already has."""

RunNames = Annotated[list[str], Query(alias="run", default_factory=list)]
Typed = Annotated[str, Form()]
"""A text field of a form."""


@dataclass(frozen=True)
class JsonBody:
    shape: type

    async def __call__(self, request: Request) -> object:
        try:
            value = msgspec.json.decode((await request.body()).removeprefix(BOM_UTF8) or b"{}")
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"The body must be JSON in UTF-8: {error}.") from None
        except RecursionError:
            raise _too_deep() from None
        _check_size(value)
        return convert(value, self.shape, strict=True)


@dataclass(frozen=True)
class FormBody:
    shape: type

    async def __call__(self, request: Request) -> object:
        """A field that was left blank takes its default."""
        async with request.form(max_files=0, max_part_size=LARGEST_BODY) as form:
            filled = {name: value for name, value in form.items() if str(value).strip()}
        _check_size(filled)
        return convert(filled, self.shape, strict=False)


async def case_filter(request: Request) -> CaseFilter:
    # An empty `value` is a value: the cases whose age, sex or view is unknown.
    given = {k: v for k, v in request.query_params.items() if v or k == "value"}
    return convert(given, CaseFilter, strict=False)


Wanted = Annotated[CaseFilter, Depends(case_filter)]


def filter_query(wanted: CaseFilter) -> Mapping[str, object]:
    query: dict[str, object] = msgspec.to_builtins(wanted)
    return {name: "true" if value is True else value for name, value in query.items()}


def convert[T](value: object, shape: type[T], *, strict: bool) -> T:
    try:
        return msgspec.convert(value, shape, strict=strict)
    except msgspec.ValidationError as error:
        raise UsageError(f"{str(error).replace('`$.', '`')}.") from None


def _check_size(value: object) -> None:
    level, characters = [value], 0
    for _ in range(DEEPEST_JSON + 1):
        characters += sum(len(v) for v in level if isinstance(v, str))
        if characters > MOST_CHARACTERS:
            raise UsageError(f"A request holds up to {MOST_CHARACTERS:,} characters of text.")
        groups = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        ]
        if not groups:
            return
        level = [inner for group in groups for inner in group]
    raise _too_deep()


def _too_deep() -> UsageError:
    return UsageError(f"The body nests deeper than {DEEPEST_JSON} levels.")
