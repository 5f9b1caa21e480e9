"""A name that its context gave away once is a name wherever else the text uses it."""

import re
from collections.abc import Iterable

from cxreval.compliance.own_identifiers import is_clinical
from cxreval.compliance.rules import Hit, Rule, Text, WordScanner
from cxreval.compliance.vocabulary import vocabulary

_RULE = Rule("repeated_name", "A person's name.", "", stand_in="[NAME]")
_PART = re.compile(r"[a-z]{3,30}|[\u3400-\u9fff]{2,8}")


def repeated_names(text: Text, hits: Iterable[Hit]) -> list[Hit]:
    parts = {
        part
        for hit in hits
        if hit.rule.stand_in == _RULE.stand_in
        for part in _PART.findall(text.folded, *hit.span)
        if not vocabulary().is_listed(part)
    }
    if not parts:
        return []
    found = WordScanner(list(parts)).find(text.folded)
    repeats = (Hit((start, end), _RULE) for _, start, end in found)
    return [hit for hit in repeats if not is_clinical(text.folded, hit)]
