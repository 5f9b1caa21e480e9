"""The dashboard's own words. Each file in `phrases/` is a feature's, as [English, Chinese]."""

import tomllib
from functools import cache
from importlib import resources

from fastapi import Request

from cxreval.analysis.names import Language, Names
from cxreval.domain.scores import Deduction

LANGUAGE_COOKIE = "cxreval-language"


@cache
def phrases() -> dict[str, list[str]]:
    """By `file.key`, such as `runs.title`."""
    return {
        f"{file.name.removesuffix('.toml')}.{key}": pair
        for file in (resources.files(__package__) / "phrases").iterdir()
        for key, pair in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


def phrase(language: Language, key: str, /, **fields: object) -> str:
    return phrases()[key][list(Language).index(language)].format(**fields)


def reason(names: Names, deduction: Deduction) -> str:
    chinese = _chinese_reasons().get(deduction.rule)
    if names.language is Language.EN or chinese is None:
        return deduction.message[:1].upper() + deduction.message[1:]
    return f"{names.concept(deduction.concept)}：{chinese}" if deduction.concept else chinese


@cache
def _chinese_reasons() -> dict[str, str]:
    file = resources.files(__package__) / "deductions_zh.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


def age(language: Language, years: float | None) -> str:
    """In the unit that a request form would use."""
    if years is None:
        return ""
    if years >= 2:
        return phrase(language, "case.years", count=int(years))
    if years >= 1 / 6:
        return phrase(language, "case.months", count=round(12 * years))
    return phrase(language, "case.days", count=round(365.25 * years))


def language_of(request: Request) -> Language:
    """The one that was chosen here, or else the browser's first."""
    wanted = request.cookies.get(LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    return Language.ZH if wanted.lower().startswith(Language.ZH) else Language.EN
