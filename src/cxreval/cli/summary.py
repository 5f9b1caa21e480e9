"""Results as terminal tables. Users' and models' words go through `plain`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cxreval.analysis import figures
from cxreval.analysis.names import Names
from cxreval.analysis.records import CaseDetail, Metric, Note, Summary
from cxreval.cli.output import console, printable
from cxreval.workspace import Workspace

_WORST_CASES = 3
_REASONS = 3
_QUOTE_LENGTH = 80
_LABEL_WIDTH = 23
_FIGURE_WIDTH = 8
_INTERVAL_WIDTH = 11
_WIDEST_HEADING = 24


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def new_table(title: str, left: Sequence[str], right: Sequence[str] = ()) -> Table:
    """Columns of words, then columns of figures. A narrow terminal folds them, and cuts nothing."""
    table = Table(
        title=plain(title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_edge=False,
        collapse_padding=True,
    )
    for header in left:
        table.add_column(plain(header), overflow="fold")
    for header in right:
        table.add_column(plain(header), justify="right", overflow="fold")
    return table


def with_interval(figure: str, interval: str, style: str = "") -> Text:
    return Text.assemble((figure, style), (f"\n{interval}" if interval else "", "dim"))


def show_runs(workspace: Workspace, runs: Sequence[str]) -> None:
    """What `run` and `rescore` end with: the figures, the worst cases, and what to beware of."""
    analysis, out = workspace.analysis, console()
    names = analysis.names()
    alike = defaultdict(list)
    for run in runs:
        subject = analysis.summary(run).subject
        alike[subject.dataset_version, subject.scorer_version].append(run)
    for group in alike.values():
        comparison = analysis.compare(group)
        show_matrix(out, names, comparison.rows, intervals=False)
        show_notes(out, names, comparison.notes)
        rows = [row for row in comparison.rows if not row.subject.baseline]
        for row in rows:
            _show_worst(out, names, row, analysis.worst(row.subject.ref, _WORST_CASES))


def show_matrix(out: Console, names: Names, rows: Sequence[Summary], *, intervals: bool) -> None:
    """A column a run, in as many tables as the terminal's width calls for."""
    subject = rows[0].subject
    title = f"Test set {subject.dataset_version}, rubric {subject.rubric}"
    title += ", with 95% intervals" if intervals else ""
    for part in _side_by_side(names, rows, intervals, out.width - _LABEL_WIDTH):
        table = _matrix(names, title, part, intervals)
        if sum(_width(names, row, intervals) + 2 for row in part) > out.width - _LABEL_WIDTH:
            table.padding = (0, 0)
        out.print()
        out.print(table)


def _side_by_side(
    names: Names, rows: Sequence[Summary], intervals: bool, room: int
) -> Iterator[list[Summary]]:
    """As many columns as fit at a time. The baselines stay together."""
    groups = [[row] for row in rows if not row.subject.baseline]
    part: list[Summary] = []
    for group in [*groups, [row for row in rows if row.subject.baseline]]:
        if part and sum(_width(names, row, intervals) + 1 for row in part + group) > room:
            yield part
            part = []
        part += group
    if part:
        yield part


def _width(names: Names, row: Summary, intervals: bool) -> int:
    """Enough for any figure, and for the longest word of the heading."""
    words = printable(names.subject(row.subject)).split()
    longest = min(max(map(cell_len, words), default=0), _WIDEST_HEADING)
    return max(longest, _INTERVAL_WIDTH if intervals else _FIGURE_WIDTH)


def _matrix(names: Names, title: str, rows: Sequence[Summary], intervals: bool) -> Table:
    table = new_table(title, [""], [names.subject(row.subject) for row in rows])
    for column, row in zip(table.columns[1:], rows, strict=True):
        column.style = "dim" if row.subject.baseline else ""
        column.width = _width(names, row, intervals)
    for group in figures.METRIC_GROUPS:
        for metric in group:
            table.add_row(names(metric), *(_cell(row, metric, intervals) for row in rows))
        table.add_section()
    for key, cells in figures.run_facts(rows):
        table.add_row(names.text(key), *map(plain, cells))
    return table


def _cell(row: Summary, metric: Metric, intervals: bool) -> Text:
    found = row.metrics[metric]
    figure = figures.figure(metric, found.value if found else None)
    poor = found and metric.is_rate and not metric.lower_is_better and found.high < 0.5
    style = "bold red" if poor and not row.subject.baseline else ""
    return with_interval(figure, figures.interval(metric, found) if intervals else "", style)


def show_notes(out: Console, names: Names, notes: Iterable[Note]) -> None:
    grid = Table.grid(padding=(0, 1))
    for note in notes:
        grid.add_row(Text("!", "bold yellow"), plain(names.note(note)))
    if grid.rows:
        out.print()
        out.print(grid)


def _show_worst(out: Console, names: Names, row: Summary, worst: Sequence[CaseDetail]) -> None:
    out.print()
    heading = f"{names.subject(row.subject)}, run {row.subject.run}"
    out.print(plain(f"{heading}: {'worst cases' if worst else 'no report lost a point'}", "bold"))
    if failed := [
        f"{n:,} {outcome}" for outcome, n in row.outcomes.items() if not outcome.answered
    ]:
        out.print(f"  Failed calls, which score 0: {', '.join(failed)}")
    for detail in worst:
        score = detail.answers[0].score
        out.print(plain(f"  {detail.case.id}  total {score.total:.3f}"))
        grid = Table.grid(padding=(0, 1))
        for error in score.errors[:_REASONS]:
            grid.add_row(Text(f"    -{error.points:.2f}", "red"), plain(error.message))
            quotes = {"reference": error.reference_quote, "answer": error.candidate_quote}
            if said := [f"{side}: “{_short(quote)}”" for side, quote in quotes.items() if quote]:
                grid.add_row("", plain("  ".join(said), "dim"))
        if (more := len(score.errors) - _REASONS) > 0:
            grid.add_row("", Text(f"and {more} more", "dim"))
        out.print(grid)


def _short(quote: str) -> str:
    line = " ".join(quote.split())
    return line if len(line) <= _QUOTE_LENGTH else f"{line[: _QUOTE_LENGTH - 1]}…"
