"""From what a reviewer enters to the rulings that are kept, and what those teach."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from cxreval.compliance.classifier import KINDS
from cxreval.compliance.examples import Example
from cxreval.compliance.rules import Text
from cxreval.compliance.sentences import sentences
from cxreval.domain.errors import UsageError
from cxreval.domain.facts import Span
from cxreval.domain.flags import Flag, FlagKind, masked
from cxreval.domain.references import Reference
from cxreval.domain.reviews import Cause, FlagRuling, Review, VerdictRuling
from cxreval.domain.runs import ScoredAnswer
from cxreval.domain.scores import Verdict, VerdictKind

LONGEST_NOTE = 10_000

_BY_REVIEWER = "reviewer"
_ON_INVENTION = (VerdictKind.INVENTED, VerdictKind.MATCHED)
_ON_FINDING = tuple(kind for kind in VerdictKind if kind is not VerdictKind.INVENTED)


class Decision(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Verdicts and flags are numbered from 1, as they are shown."""

    cause: Cause | None = None
    """By default `label` with a correction, and `rule` with an overruling."""
    note: str = ""
    verdicts: dict[int, VerdictKind] = {}
    dismissed_flags: tuple[int, ...] = ()
    added_flags: tuple[tuple[FlagKind, str], ...] = ()
    """What the checker missed, each with the answer's own words."""
    promote: bool = False
    """Also put the case into the regression set."""
    revision: int = 0
    """How many reviews of the answer the reviewer has seen."""
    scoring: int | None = None
    """The scoring that the reviewer saw, if the run may have been rescored since."""


class Correction(Struct, frozen=True):
    reference: Reference
    based_on: int | None = None
    """The version of the test set that the reviewer saw. By default, the one scored against."""


def choices(verdict: Verdict) -> tuple[VerdictKind, ...]:
    """What a reviewer may make of this verdict."""
    return _ON_INVENTION if verdict.kind is VerdictKind.INVENTED else _ON_FINDING


def cause_of(decision: Decision, corrects: bool) -> Cause:
    if decision.cause:
        return decision.cause
    if corrects:
        return Cause.LABEL
    if decision.verdicts or decision.dismissed_flags or decision.added_flags:
        return Cause.RULE
    raise UsageError("Give the cause: label, rule or model.")


def verdict_rulings(
    decision: Decision, cause: Cause, verdicts: Sequence[Verdict]
) -> tuple[VerdictRuling, ...]:
    """A verdict that was left alone is upheld, unless the fault was found and not pointed out."""
    _check_numbers("verdict", decision.verdicts, len(verdicts))
    rulings = []
    pointed_out = decision.verdicts or decision.dismissed_flags or decision.added_flags
    upholds = cause is Cause.MODEL or (cause is Cause.RULE and pointed_out)
    for number, verdict in enumerate(verdicts, 1):
        kind = decision.verdicts.get(number, verdict.kind)
        if kind not in choices(verdict):
            raise UsageError(
                f"Verdict {number} cannot be {kind}. Choose from: {', '.join(choices(verdict))}."
            )
        if upholds or number in decision.verdicts:
            rulings.append(VerdictRuling(verdict, kind))
    return tuple(rulings)


def flags_on(answer: ScoredAnswer, reviews: Sequence[Review]) -> tuple[Flag, ...]:
    """The machine's flags, then those that stand on a reviewer's word alone.

    The next review must rule on these too, or it would drop them unseen.
    """
    raised = {(flag.kind, flag.span) for flag in answer.flags}
    own = (
        Flag(ruling.kind, ruling.span, _BY_REVIEWER, "A reviewer flagged it.")
        for review in reviews[-1:]
        for ruling in review.flags
        if ruling.upheld and (ruling.kind, ruling.span) not in raised
    )
    return (*answer.flags, *own)


def flag_rulings(decision: Decision, text: str, flags: Sequence[Flag]) -> tuple[FlagRuling, ...]:
    """A flag that was not dismissed is upheld."""
    _check_numbers("flag", decision.dismissed_flags, len(flags))
    rulings = [
        FlagRuling(
            flag.kind,
            flag.span,
            raised=flag.rule != _BY_REVIEWER,
            upheld=number not in decision.dismissed_flags,
        )
        for number, flag in enumerate(flags, 1)
    ]
    for kind, quote in decision.added_flags:
        if not (spans := _places(quote, text)):
            raise UsageError(
                f"The words flagged as {kind} are not in the answer. Copy them from it."
            )
        rulings += [FlagRuling(kind, span, raised=False, upheld=True) for span in spans]
    return tuple(rulings)


def note_of(decision: Decision) -> str:
    """Without the words that the decision flags as an identifier, which no checker knew for one."""
    quotes = (quote for kind, quote in decision.added_flags if kind is FlagKind.PHI)
    return masked(decision.note, (at for quote in quotes for at in _places(quote, decision.note)))


def _places(quote: str, text: str) -> list[Span]:
    pattern = r"\s+".join(map(re.escape, quote.split()))
    return [found.span() for found in re.finditer(pattern, text)] if pattern else []


def _check_numbers(what: str, numbers: Iterable[int], count: int) -> None:
    for number in numbers:
        if not 1 <= number <= count:
            raise UsageError(f"There is no {what} {number}: this answer has {count}.")


def agrees(ruling: VerdictRuling, verdicts: Iterable[Verdict]) -> bool:
    """Whether these verdicts on the same two texts say what the reviewer said.

    Other rules may call the finding something else, so it is recognised by its words.
    """
    old = ruling.machine
    if old.kind is VerdictKind.INVENTED:
        invented = any(
            new.kind is VerdictKind.INVENTED and _touch(old.candidate_spans, new.candidate_spans)
            for new in verdicts
        )
        return invented == (ruling.kind is VerdictKind.INVENTED)
    same = [new for new in verdicts if _touch(old.reference_spans, new.reference_spans)]
    closest = max(
        same, key=lambda new: (new.concept == old.concept, new.side == old.side), default=None
    )
    return closest is not None and _in_effect(closest.kind) is _in_effect(ruling.kind)


def _in_effect(kind: VerdictKind) -> VerdictKind:
    return VerdictKind.MISSED if kind is VerdictKind.DENIED else kind


def _touch(these: Iterable[Span], those: Sequence[Span]) -> bool:
    return any(a < d and c < b for a, b in these for c, d in those)


def examples(text: str, rulings: Sequence[FlagRuling]) -> Iterator[Example]:
    """Each sentence whose wording was ruled on, with the kinds of flag that stand."""
    for sentence in sentences(Text(text)):
        own = [r for r in rulings if r.kind in KINDS and _touch([r.span], [sentence.span])]
        if own:
            kinds = frozenset(ruling.kind for ruling in own if ruling.upheld)
            yield Example(text[slice(*sentence.span)], kinds)
