"""Sentences that need words from above: lines under a label, and cells under a side."""

from bisect import bisect_left
from collections.abc import Iterator

from msgspec.structs import replace

from cxreval.extraction.layout import Sentence
from cxreval.extraction.phrases import STATEMENT
from cxreval.extraction.tokens import START, Token
from cxreval.lexicon import roles as r
from cxreval.lexicon.roles import Term

Statement = tuple[list[Token], int, Sentence, int]
"""Tokens, where the first of them may start, and the sentence with its number."""

_COLON = Term(r.COLON)


def statements(sentences: list[Sentence], tokens: list[Token]) -> Iterator[Statement]:
    """Each sentence's tokens, after those of its label."""
    label: list[Token] = []
    columns: list[Term | None] = []
    label_start = done = 0
    starts = list(map(START, tokens))
    for number, sentence in enumerate(sentences):
        first = bisect_left(starts, sentence.start, done)
        done = bisect_left(starts, sentence.end, first)
        own = tokens[first:done]
        if sentence.is_label and any(s.under_label for s in sentences[number + 1 : number + 2]):
            label, label_start = [*own, (_COLON, sentence.end, sentence.end)], sentence.start
        elif own and own[-1][0].role == r.STOP and (cells := _cells(own))[1:]:
            columns = columns if len(columns) == len(cells) else []
            if sides := _sides(cells):
                columns = sides
            elif columns:
                yield from _by_column(cells, columns, sentence, number)
            else:
                yield own, sentence.start, sentence, number
        elif label and sentence.under_label:
            yield label + own, label_start, sentence, number
            # A place heads every line below it, and a finding only the first.
            label = [] if any(term.role & STATEMENT for term, _, _ in label) else label
        else:
            yield own, sentence.start, sentence, number


def _cells(row: list[Token]) -> list[list[Token]]:
    """Each with the border that closes it."""
    cells: list[list[Token]] = [[]]
    for token in row:
        cells[-1].append(token)
        if token[0].role == r.STOP or (token[0].role == r.COLON and len(cells) == 1):
            cells.append([])
    return cells[:-1]


def _sides(cells: list[list[Token]]) -> list[Term | None]:
    """The side of each column, if this row heads one for the left and one for the right."""
    if any(term.role & STATEMENT for cell in cells[1:] for term, _, _ in cell):
        return []
    sides = [next((term for term, _, _ in cell if term.role == r.SIDE), None) for cell in cells]
    return sides if len({side.value for side in sides[1:] if side}) > 1 else []


def _by_column(
    cells: list[list[Token]], columns: list[Term | None], row: Sentence, number: int
) -> Iterator[Statement]:
    for before, cell, side in zip(cells, cells[1:], columns[1:], strict=False):
        start, end = before[-1][2], cell[-1][1]
        heading = [(side, row.start, row.start)] if side else []
        if len(cell) > 1:
            tokens = heading + cells[0][:-1] + [(_COLON, cells[0][-1][1], start), *cell[:-1]]
            yield tokens, row.start, replace(row, end=end), number
