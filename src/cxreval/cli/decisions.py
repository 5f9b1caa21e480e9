"""Differences, weaknesses, gates and validations as terminal tables."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from cxreval.analysis import figures
from cxreval.analysis.names import Names
from cxreval.analysis.records import (
    Comparison,
    Decision,
    Direction,
    Estimate,
    Gate,
    Metric,
    Slice,
    Weaknesses,
)
from cxreval.cli.summary import new_table, plain, show_matrix, show_notes, with_interval

if TYPE_CHECKING:
    from cxreval.analysis.validation import Validation

_CONFUSIONS = 5
_ERRORS_WIDTH = 15
_SLICE_WIDTH = 70
"""Of a slice's name and figures, which the list of its errors must not squeeze."""
_STYLES = {
    Decision.PASS: "green",
    Decision.FAIL: "red",
    Decision.INSUFFICIENT: "yellow",
    Direction.BETTER: "green",
    Direction.WORSE: "red",
    Direction.UNCLEAR: "dim",
}


def show_comparison(out: Console, names: Names, comparison: Comparison) -> None:
    show_matrix(out, names, comparison.rows, intervals=True)
    labels = {row.subject.run: row.subject.label for row in comparison.rows}
    for pair in comparison.pairs:
        title = names.text("versus", run=labels[pair.run], against=labels[pair.against])
        counts = names.text("pair_counts", cases=pair.cases, fixed=pair.fixed, broken=pair.broken)
        table = new_table(f"{title}, on {counts}", [""], ["Change", "95% interval", "p (Holm)", ""])
        for metric, found in figures.differences_to_show(pair):
            table.add_row(
                names(metric),
                figures.figure(metric, found.estimate.value, signed=True),
                figures.interval(metric, found.estimate, signed=True),
                figures.p_value(found.p_adjusted),
                Text(found.direction, _STYLES[found.direction]),
            )
        out.print()
        out.print(table)
    show_notes(out, names, comparison.notes)


def show_weaknesses(out: Console, names: Names, found: Weaknesses, top: int) -> None:
    summary = found.summary
    slices = [one for one in found.slices if _is_a_lead(one, summary.cases)][:top]
    title = f"{names.subject(summary.subject)}, run {summary.subject.run}: weakest first"
    table = new_table(title, ["Slice"], ["Cases", "Sensitivity", "Precision", "Errors"])
    table.columns[-1].max_width = max(_ERRORS_WIDTH, out.width - _SLICE_WIDTH)
    rates = (summary.metrics[Metric.SENSITIVITY], summary.metrics[Metric.PRECISION])
    table.add_row("Overall", f"{summary.cases:,}", *map(_rate, rates), style="bold")
    for one in slices:
        label = f"{names(one.facet)}: {names.value(one.facet, one.value)}"
        table.add_row(
            plain(f"▼ {label}", "red") if one.shortfall > 0 else plain(label),
            f"{one.cases:,}",
            _rate(one.sensitivity),
            _rate(one.precision),
            names.errors(one),
        )
    out.print()
    out.print(table)
    if any(one.shortfall > 0 for one in slices):
        out.print("▼ A 95% interval lies wholly below the overall figure.", style="dim")
    else:
        out.print("No slice is shown to be weaker than the run as a whole.", style="dim")
    unread = summary.metrics[Metric.UNREAD]
    out.print(
        f"Unread text: {figures.figure(Metric.UNREAD, unread.value if unread else None)}. "
        f"Distinct answers: {summary.distinct_answers:,}."
    )
    if found.confusions:
        table = new_table(names.text("confusions"), ["Reference", "Reported as"], ["Count"])
        for pair in found.confusions[:_CONFUSIONS]:
            concepts = map(names.concept, (pair.concept, pair.said))
            table.add_row(*map(plain, concepts), f"{pair.count:,}")
        out.print()
        out.print(table)
    show_notes(out, names, summary.notes)


def _is_a_lead(one: Slice, cases: int) -> bool:
    """A slice of every case repeats the overall row, and "no region" is nowhere to look."""
    return bool(one.value) if one.facet.of_findings else one.cases < cases


def _rate(found: Estimate | None) -> Text:
    if found is None:
        return Text(figures.ABSENT)
    figure = f"{figures.percent(found.value)} of {found.n:,}"
    return with_interval(figure, figures.interval(Metric.SENSITIVITY, found))


def show_gate(out: Console, names: Names, gate: Gate) -> None:
    subject = gate.summary.subject
    title = f"{names.subject(subject)}, run {gate.run}, on {subject.dataset_version}"
    title += f", rubric {subject.rubric}"
    title += f", against run {gate.against.run}" if gate.against else ""
    interval = names.text("interval", confidence=gate.confidence)
    table = new_table(title, ["Criterion"], ["Required", "Result", interval, "Decision"])
    for check in gate.checks:
        decision = Text(check.decision, _STYLES[check.decision])
        table.add_row(names(check.criterion), *figures.check_figures(check), decision)
    out.print(table)
    advised = [(names(check.criterion), names.advice(check)) for check in gate.checks]
    if lines := [f"{criterion}: {advice}" for criterion, advice in advised if advice]:
        out.print("\n" + "\n".join(lines))
    show_notes(out, names, gate.notes)
    heading = (f"\n{names(gate.decision).upper()}. ", f"bold {_STYLES[gate.decision]}")
    out.print(Text.assemble(heading, names.verdict(gate)))


def show_validation(out: Console, validation: Validation) -> None:
    def tau(value: float | None) -> str:
        return figures.ABSENT if value is None else f"{value:z.3f}"

    table = new_table(
        f"Agreement of the total with the raters, under rubric {validation.rubric}",
        ["Marks", "Rater"],
        ["Pairs", "Kendall τ-b", "95% interval", "τ with other raters"],
    )
    for one in validation.agreements:
        table.add_row(
            one.scale,
            Text("all", "bold") if one.rater is None else plain(one.rater),
            f"{one.pairs:,}",
            tau(one.tau),
            figures.ABSENT if one.low is None else f"{tau(one.low)}, {tau(one.high)}",
            tau(one.tau_with_others),
        )
    out.print(table)
    out.print("Positive is agreement: higher totals go with higher ratings and fewer errors.")
    if any(one.low is None for one in validation.agreements):
        out.print("τ needs totals and marks that vary, and its interval ten different studies.")
