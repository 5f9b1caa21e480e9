"""The dashboard's own words. Each file in `phrases/` is a feature's, as [English, Chinese]."""

import tomllib
from functools import cache
from importlib import resources

from fastapi import Request

from cxreval.analysis.names import Language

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


def language_of(request: Request) -> Language:
    """The one that was chosen here, or else the browser's first."""
    wanted = request.cookies.get(LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    return Language.ZH if wanted.lower().startswith(Language.ZH) else Language.EN
