"""From the terms as a lexicon writes them to every form that a report may use."""

import re
from collections.abc import Iterable, Mapping
from itertools import product

from cxreval.domain.errors import UsageError
from cxreval.lexicon.folding import fold

MAX_FORMS_OF_A_TERM = 5_000

_CHOICE = re.compile(r"\{([^{}]*)\}")
_PLURALS = (
    ("sis", ("ses",)),
    ("us", ("i", "uses")),
    ("um", ("a", "ums")),
    ("ex", ("ices", "exes")),
    ("ax", ("aces", "axes")),
    ("ss", ("sses",)),
    ("ch", ("ches",)),
    ("a", ("as", "ae", "ata")),
    ("y", ("ies", "ys")),
    ("s", ()),
    ("", ("s",)),
)


def forms(terms: Iterable[str]) -> list[str]:
    """Folded terms, with each `{a/b}` written out."""
    written: list[str] = []
    for term in terms:
        folded = fold(term).replace("-", " ")
        if "{" not in folded:
            written.append(folded)
            continue
        choices = [part.split("/") for part in _CHOICE.split(folded)]
        count = 1
        for choice in choices:
            count *= len(choice)
        if count > MAX_FORMS_OF_A_TERM:
            raise UsageError(f"the term {term!r} has over {MAX_FORMS_OF_A_TERM} forms. Split it.")
        written += ["".join(parts) for parts in product(*choices)]
    return [form for text in written if (form := " ".join(text.split()))]


def plurals(form: str) -> list[str]:
    if len(form) < 3 or not "a" <= form[-1] <= "z":
        return []
    ending, endings = next(rule for rule in _PLURALS if form.endswith(rule[0]))
    return [form.removesuffix(ending) + other for other in endings]


def respellings(known: Iterable[str], spellings: Mapping[str, str]) -> dict[str, str]:
    """Each other spelling of a known form, with the form that it stands for."""
    originals = list(known)
    text = "\0".join(originals)
    for usual, other in spellings.items():
        text = text.replace(usual, other)
    pairs = zip(text.split("\0"), originals, strict=True)
    return {other: form for other, form in pairs if other != form}
