"""A text cut into pieces, each with the verdict on its words."""

from collections.abc import Iterable
from itertools import groupby

from cxreval.domain.facts import Span
from cxreval.domain.references import Gold
from cxreval.domain.scores import Verdict, VerdictKind

Piece = tuple[str, VerdictKind | None]


def reference_pieces(text: str, verdicts: Iterable[Verdict]) -> list[Piece]:
    return _pieces(text, ((span, v.kind) for v in verdicts for span in v.reference_spans))


def gold_pieces(gold: Gold, verdicts: Iterable[Verdict]) -> list[list[Piece]]:
    """Each finding's line, and last the overall impression."""
    lines: list[list[Piece]] = [[]]
    for words, kind in reference_pieces(gold.text, verdicts):
        first, *rest = words.split("\n", len(gold.findings) + 1 - len(lines))
        lines[-1].append((first, kind))
        lines += [[(part, kind)] for part in rest]
    return [[piece for piece in line if piece[0]] for line in lines]


def answer_pieces(text: str, verdicts: Iterable[Verdict]) -> list[Piece]:
    return _pieces(text, ((span, v.kind) for v in verdicts for span in v.candidate_spans))


def _pieces(text: str, spans: Iterable[tuple[Span, VerdictKind]]) -> list[Piece]:
    """Where spans overlap, an error shows over a match."""
    kinds: list[VerdictKind | None] = [None] * len(text)
    for (start, end), kind in sorted(spans, key=lambda one: list(VerdictKind).index(one[1])):
        kinds[start:end] = [kind] * len(kinds[start:end])
    runs = groupby(zip(text, kinds, strict=True), key=lambda both: both[1])
    return [("".join(character for character, _ in run), kind) for kind, run in runs]
