"""Rule previews, probes, suggestions and prompt searches, in the terminal."""

from collections.abc import Sequence

from rich.console import Console

from cxreval.analysis import figures
from cxreval.analysis.records import Direction, Metric
from cxreval.cli.summary import new_table, plain
from cxreval.improve.changes import Change
from cxreval.improve.drawing import Draw
from cxreval.improve.losses import Probe, Sight
from cxreval.improve.optimisation import Optimisation
from cxreval.improve.preview import Preview
from cxreval.improve.suggestions import Suggestion

_SIGHTS = {
    Sight.LOOKS: ("LOOKS AT THE FILM. It does clearly worse on another patient's.", "green"),
    Sight.IGNORES: ("IGNORES THE FILM. It does as well on another patient's.", "red"),
    Sight.UNCLEAR: ("UNCLEAR. These cases are too few to tell. Raise --cases.", "yellow"),
}


def _model(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def _in_words(change: Change, like: Metric) -> str:
    before, after = (figures.figure(like, value) for value in (change.before, change.after))
    value = figures.figure(like, change.estimate.value, signed=True)
    interval = figures.interval(like, change.estimate, signed=True)
    return f"{before} → {after}: {value} (95% interval {interval}; p {figures.p_value(change.p)})"


def show_preview(out: Console, preview: Preview, top: int) -> None:
    title = f"Under rubric {preview.rubric}, on {preview.cases:,} cases of {preview.dataset}"
    table = new_table(title, ["Model", "Run"], ["Total", "Rank", "Gate"])
    for one in sorted(preview.standings, key=lambda one: one.rank_after):
        table.add_row(
            plain(one.model),
            one.run,
            f"{one.before:.3f} → {one.after:.3f}",
            f"{one.rank_before} → {one.rank_after}",
            f"{one.gate_before} → {one.gate_after}",
        )
    out.print(table)
    if len(preview.standings) > 1:
        out.print(f"The ranking {'CHANGES' if preview.ranking_changed else 'stays the same'}.")
    risen = sum(move.after > move.before for move in preview.moves)
    title = f"{len(preview.moves) - risen:,} answer(s) fall, and {risen:,} rise"
    table = new_table(title, ["Model", "Case"], ["Before", "After", "Change"])
    for move in preview.moves[:top]:
        numbers = f"{move.before:.3f}", f"{move.after:.3f}", f"{move.after - move.before:+.3f}"
        table.add_row(plain(move.model), plain(move.case), *numbers)
    out.print("", table if preview.moves else "No answer's total moves.", "", sep="\n")
    if found := preview.agreement:
        heading = f"Agreement with {found.estimate.n:,} ruling(s) of your reviewers"
        out.print(f"{heading}: {_in_words(found, Metric.SENSITIVITY)}")
    else:
        out.print("No reviewer has ruled on a verdict of these runs, so agreement is unknown.")


def draw_in_words(draw: Draw) -> str:
    slices = " and ".join(map(str, draw.slices))
    return f"Drew {draw.dataset.size:,} case(s) with {slices} into {draw.dataset.label}."


def show_probe(out: Console, probe: Probe) -> None:
    title = f"{_model(probe.model, probe.simulated)}: from the original film, on {probe.dataset}"
    headers = ["Cases", "Total", "Change", "95% interval", "p (Holm)", "Broken", "Same answer"]
    table = new_table(title, ["Film"], headers)
    for loss in probe.losses:
        if (total := loss.total) is None:
            table.add_row(loss.kind, "0")
            continue
        table.add_row(
            loss.kind,
            f"{loss.cases:,}",
            f"{total.after:.3f}",
            figures.figure(Metric.TOTAL, total.estimate.value, signed=True),
            figures.interval(Metric.TOTAL, total.estimate, signed=True),
            figures.p_value(total.p_adjusted),
            f"{loss.broken:,}",
            f"{loss.unchanged:,}",
            style="red" if total.direction is Direction.WORSE and not probe.sight else "",
        )
    out.print(table)
    if failed := sum(loss.failed for loss in probe.losses):
        out.print(f"{failed:,} film(s) are left out, as a call failed. The same command retries.")
    out.print(f"Every answer: cxreval export {probe.trial}", style="dim")
    if probe.sight:
        words, colour = _SIGHTS[probe.sight]
        out.print(words, style=f"bold {colour}")


def show_suggestions(out: Console, suggestions: Sequence[Suggestion]) -> None:
    for number, one in enumerate(suggestions, 1):
        cost = f", which costs {one.points:.3f} of the mean total" if one.points else ""
        out.print(plain(f"{number}. {one.addition}", "bold"))
        out.print(plain(f"   {one.fault}, in {one.cases:,} of {one.of:,} cases{cost}."))
        out.print(plain(f"   See {', '.join(one.examples)}.", "dim"))


def show_optimisation(out: Console, result: Optimisation) -> None:
    start, *others = result.candidates
    best = next(one for one in result.candidates if one.prompt == result.prompt)
    heading = f"{_model(result.model, result.simulated)} on {result.dataset}, from {result.start}"
    out.print(plain(heading, "bold"))
    out.print(
        f"Tried {len(others):,} other prompt(s), with {result.calls:,} of {result.budget:,} calls."
    )
    out.print(
        f"Development, {result.development_cases:,} cases: {start.total:.3f} → {best.total:.3f}. "
        "The prompt was chosen on these, so that overstates any gain."
    )
    if result.gain:
        out.print(
            f"Held out, {result.gain.estimate.n:,} cases: {_in_words(result.gain, Metric.TOTAL)}"
        )
    for count, words in (
        (result.unusable_rewrites, "of the writer's replies held no usable prompt"),
        (result.quoted_cases, "case(s) were not held out, as the starting prompt quotes them"),
        (result.gain and result.earlier_looks, "earlier search(es) also used the held-out cases"),
    ):
        if count:
            out.print(f"! {count:,} {words}.", style="yellow")
    if result.significant:
        added = result.prompt.removeprefix(f"{start.prompt}\n")
        what = "this prompt" if added == result.prompt else "this added to the prompt"
        out.print(f"SIGNIFICANT GAIN, with {what}:", style="bold green")
        out.print(plain(added), soft_wrap=True)
    else:
        why = "" if result.runs else " No prompt beat the starting one, even in development."
        out.print(f"NO SIGNIFICANT GAIN.{why} Keep the starting prompt.", style="bold yellow")
