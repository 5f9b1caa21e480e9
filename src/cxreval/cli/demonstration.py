"""The demo's four loops in the terminal, each under the command that gives it."""

from rich.console import Console

from cxreval.analysis.names import Names
from cxreval.analysis.records import Criterion
from cxreval.cli import experiments, reviews
from cxreval.demo.building import DATASET, POOL
from cxreval.demo.loops import RUBRIC, Loops

_MOVES = 5


def show_loops(out: Console, names: Names, loops: Loops) -> None:
    def command(words: str) -> None:
        out.print(f"\n$ cxreval {words}", style="cyan")

    out.print()
    out.rule("1. Review: a simulated reviewer corrects a label and overrules the scorer")
    command("review history")
    reviews.show_reviews(out, loops.reviews)
    command("review list")
    reviews.show_queue(out, loops.queue)

    out.print()
    out.rule("2. Rules: would a stricter rubric agree better with the reviewer?")
    command(f"preview sim-terse sim-mirrored sim-blind --rubric rubrics/{RUBRIC}")
    experiments.show_preview(out, loops.preview, _MOVES)

    out.print()
    out.rule("3. Test sets: a regression set, more of a weak slice, controls and variants")
    command("regression add sim-mirrored --reviewed")
    command("gate sim-mirrored --against sim-terse")
    for check in loops.gate.checks:
        if check.criterion is Criterion.REGRESSION:
            out.print(f"{names(check.criterion)}: {check.decision}. {names.advice(check)}")
    command(f"draw sim-terse --pool {POOL}")
    out.print(experiments.draw_in_words(loops.draw))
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
