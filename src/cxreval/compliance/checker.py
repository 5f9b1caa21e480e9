"""Checks one text for all three kinds of flag."""

from functools import cache, cached_property

from cxreval.compliance.classifier import Classifiers, built_in_classifiers
from cxreval.compliance.own_identifiers import OwnIdentifiers
from cxreval.compliance.phi import identifier_flags
from cxreval.compliance.rules import DATA, Text
from cxreval.compliance.wording import wording_flags
from cxreval.domain.flags import Flag
from cxreval.domain.versions import content_hash

ENGINE = 2
"""Part of the checker's version. Raise it when a change to the code can change a flag."""


class Checker:
    def __init__(self, classifiers: Classifiers | None) -> None:
        """With no classifiers, the rules work alone."""
        self._classifiers = classifiers

    @cached_property
    def version(self) -> str:
        """Changes whenever a rule, a word list or a weight does."""
        rules = [path.read_text(encoding="utf-8") for path in sorted(DATA.glob("*.toml"))]
        return content_hash([ENGINE, rules, self._classifiers])

    def check(self, text: str, own: OwnIdentifiers | None = None) -> tuple[Flag, ...]:
        """The text's flags, in order."""
        prepared = Text(text)
        flags = identifier_flags(prepared, own) + wording_flags(prepared, self._classifiers)
        return tuple(sorted(flags, key=lambda flag: flag.span))


@cache
def default_checker() -> Checker:
    return Checker(built_in_classifiers())


def check(text: str) -> tuple[Flag, ...]:
    """Flag leaked identifiers, improper wording and false certainty, in Chinese or English."""
    return default_checker().check(text)
