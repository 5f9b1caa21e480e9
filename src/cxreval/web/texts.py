"""A pair of reports as a page or a script sends it."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from cxreval.domain.errors import InputError
from cxreval.domain.references import PatientContext
from cxreval.files.values import parse_age, parse_reference, parse_sex
from cxreval.workspace.texts import Pair


class Reports(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    reference: str | dict[str, Any]
    candidate: str
    age: float | str | None = None
    sex: str | None = None
    indication: str | None = None

    def pair(self) -> Pair:
        age, sex = self._parsed("age", parse_age), self._parsed("sex", parse_sex)
        context = PatientContext(age, sex, self.indication or "")
        return Pair(self._parsed("reference", parse_reference), self.candidate, context)

    def _parsed[T](self, field: str, parse: Callable[[object], T]) -> T:
        try:
            return parse(getattr(self, field))
        except InputError as error:
            raise InputError(f"{field}: {error}") from None


def or_raise[T](result: T | InputError) -> T:
    if isinstance(result, InputError):
        raise result
    return result
