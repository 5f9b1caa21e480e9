"""A reading or a score, laid out for people."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cxreval.analysis.highlights import Piece, answer_pieces, reference_pieces
from cxreval.cli.output import printable
from cxreval.domain.facts import Assertion, Fact, Reading
from cxreval.domain.scores import Deduction, Dimension, Score, VerdictKind

_BY_ASSERTION = {
    Assertion.ABSENT: "green",
    Assertion.POSSIBLE: "yellow",
    Assertion.PROBABLE: "bold yellow",
    Assertion.PRESENT: "bold red",
}
_BY_VERDICT = {
    VerdictKind.MATCHED: "bold green",
    VerdictKind.PARTIAL: "bold yellow",
    VerdictKind.WRONG_SIDE: "bold cyan",
    VerdictKind.MISSED: "bold red",
    VerdictKind.DENIED: "bold red",
    VerdictKind.INVENTED: "bold magenta",
}


def show_reading(out: Console, text: str, reading: Reading) -> None:
    shown = printable(text)
    marked = Text(shown)
    for span in reading.unread:
        marked.stylize("underline", *span)
    table = _table("finding", "assertion", "details", "words")
    for fact in reading.facts:
        style = _BY_ASSERTION[fact.assertion]
        marked.stylize(style, *fact.span)
        table.add_row(
            fact.concept, Text(fact.assertion, style), _details(fact), shown[slice(*fact.span)]
        )
    for span in reading.unread:
        table.add_row(
            "", "unread", "looks abnormal" if span in reading.suspect else "", shown[slice(*span)]
        )
    out.print(marked, "", table if table.row_count else "No findings.", sep="\n")


def show_score(out: Console, reference: str, candidate: str, score: Score) -> None:
    out.print(
        Text("Reference", "dim"), _marked(reference_pieces(reference, score.verdicts)), sep="\n"
    )
    out.print(
        Text("Answer", "dim"), _marked(answer_pieces(candidate, score.verdicts)), "", sep="\n"
    )
    values = ((name, getattr(score.dimensions, name)) for name in Dimension)
    parts = "  ".join(
        f"{name} {'n/a' if value is None else f'{value:.2f}'}" for name, value in values
    )
    out.print(
        Text.assemble((f"total {score.total:.3f}", "bold"), f"  {parts}  (read by {score.reader})")
    )
    if score.errors:
        table = _table("points", "rule", "why", "reference", "answer")
        for error in score.errors:
            table.add_row(*_cells(error))
        out.print(table)


def _cells(error: Deduction) -> Iterable[str]:
    quotes = map(printable, (error.reference_quote, error.candidate_quote))
    return f"-{error.points:.3f}", error.rule, error.message, *quotes


def _table(*headers: str) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _details(fact: Fact) -> str:
    size = f"{fact.size_mm:g} mm" if fact.size_mm else None
    parts = (fact.side, *fact.regions, fact.severity, size, fact.change, *fact.descriptors)
    return ", ".join(filter(None, parts))


def _marked(pieces: Iterable[Piece]) -> Text:
    return Text.assemble(
        *((printable(text), _BY_VERDICT[kind] if kind else "") for text, kind in pieces)
    )
