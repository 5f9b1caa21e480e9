"""The demo's four loops in the terminal, each under the command that gives it."""

from collections.abc import Sequence

from rich.console import Console

from cxreval.analysis.names import Names
from cxreval.analysis.records import Criterion, Decision, Gate
from cxreval.cli import experiments, reviews
from cxreval.cli.summary import new_table
from cxreval.demo.building import DATASET, MODELS, POOL
from cxreval.demo.loops import RUBRIC, Loops

_MOVES = 5


def show_loops(out: Console, names: Names, loops: Loops) -> None:
    def command(words: str) -> None:
        out.print(f"\n$ cxreval {words}", style="cyan", soft_wrap=True)

    out.print()
    out.rule("1. Review: a simulated reviewer corrects a label and overrules the scorer")
    command("review history")
    reviews.show_reviews(out, loops.reviews)
    command(f"rescore {' '.join(MODELS)}")
    case, before, after = loops.correction
    out.print(f"With no model call, sim-terse goes from {before:.3f} to {after:.3f} on {case}.")
    command("review list")
    reviews.show_queue(out, loops.queue)

    out.print()
    out.rule("2. Rules: would a stricter rubric agree better with the reviewer?")
    command(f"preview {' '.join(MODELS)} --rubric rubrics/{RUBRIC}")
    experiments.show_preview(out, loops.preview, _MOVES)

    out.print()
    out.rule("3. Test sets: a regression set, more of a weak slice, controls and variants")
    command("regression add sim-mirrored --reviewed")
    out.print(f"{loops.regression.label} has {loops.regression.size} cases.")
    command("gate sim-mirrored --against sim-terse")
    for check in loops.guard.checks:
        if check.criterion is Criterion.REGRESSION:
            out.print(f"{names(check.criterion)}: {check.decision}. {names.advice(check)}")
    command(f"draw sim-terse --pool {POOL}")
    out.print(experiments.draw_in_words(loops.draw))
    command(f"gold draft {loops.draw.dataset.name}")
    out.print(f"{loops.drafts} drafts wait for a reviewer's approval.")
    for probe in loops.probes:
        command(f"{'controls' if probe.sight else 'variants'} {probe.model}")
        experiments.show_probe(out, probe)

    out.print()
    out.rule("4. Prompts: one model heeds its prompt, and the other does not")
    command("prompt suggest sim-terse")
    experiments.show_suggestions(out, loops.suggestions)
    for search in loops.searches:
        command(
            f"prompt optimise --dataset {DATASET} --model {search.model} --calls {search.budget}"
        )
        experiments.show_optimisation(out, search)


def show_verdicts(out: Console, names: Names, gates: Sequence[Gate]) -> None:
    """Last, since the figures behind them have scrolled away."""
    out.print()
    out.rule("May they ship?")
    table = new_table("", ["Model", "Gate", "Why"])
    for gate in gates:
        failed = [names(one.criterion) for one in gate.checks if one.decision is Decision.FAIL]
        why = "\n".join(failed) or names.verdict(gate)
        table.add_row(gate.summary.subject.model, names(gate.decision), why)
    out.print(table, "", sep="\n")
