"""The cases that a prompt search may learn from, and those that it never sees."""

from collections.abc import Sequence

from msgspec import Struct

from cxreval.datasets.splits import split
from cxreval.domain.cases import Case
from cxreval.domain.errors import UsageError
from cxreval.domain.references import reference_text
from cxreval.improve.drawing import shuffled
from cxreval.models.prompts import Prompt

FEWEST_CASES = 6
"""With fewer patients, no paired test could reach p < 0.05."""

# Of the budget. The held-out cases are asked twice, which leaves six passes for the search.
_DEVELOPMENT_SHARE = 10
_HELD_OUT_SHARE = 5
_SHORTEST_QUOTE = 12
"""A shorter reference, such as "normal", turns up in a prompt without being quoted."""
_SEED = 0
"""Fixed, so that no later search learns from the patients that this one holds out."""

FEWEST_CALLS = FEWEST_CASES * _DEVELOPMENT_SHARE


class Holdout(Struct, frozen=True):
    development: list[Case]
    held_out: list[Case]
    quoted: int
    """Cases dropped from `held_out`, because the starting prompt quotes their patient's report."""


def hold_out(cases: Sequence[Case], start: Prompt, calls: int) -> Holdout:
    """By patient, in halves, and then no more of each than the budget can use."""
    if calls < FEWEST_CALLS:
        raise UsageError(f"A search needs a budget of at least {FEWEST_CALLS} calls.")
    if len({case.patient for case in cases}) < 2 * FEWEST_CASES:
        raise UsageError(f"A search needs the films of at least {2 * FEWEST_CASES} patients.")
    development, rest = split(cases, {"development": 1, "held out": 1}, _SEED).values()
    said = _letters(start.source)
    seen = {case.patient for case in rest if _quoted(case, said)}
    untouched = [case for case in rest if case.patient not in seen]
    if len(untouched) < FEWEST_CASES:
        raise UsageError(
            f"Prompt {start.name!r} quotes the references of the held-out cases, so a gain on "
            "them would prove nothing. Take the quotations out."
        )
    return Holdout(
        shuffled(development, _SEED)[: calls // _DEVELOPMENT_SHARE],
        shuffled(untouched, _SEED)[: calls // _HELD_OUT_SHARE],
        len(rest) - len(untouched),
    )


def _quoted(case: Case, prompt: str) -> bool:
    texts = map(_letters, (reference_text(case.reference), case.report or ""))
    return any(len(text) >= _SHORTEST_QUOTE and text in prompt for text in texts)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
