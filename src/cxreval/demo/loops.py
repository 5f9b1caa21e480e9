"""The four loops on the demo's runs. The reviewer is simulated too: it knows what was drawn."""

from importlib.resources import files

from msgspec import Struct

from cxreval.analysis.records import Gate
from cxreval.demo.building import DATASET, POOL
from cxreval.demo.studies import MISLABELLED, STUDIES, case_id, plan, true_gold
from cxreval.domain.cases import DatasetVersion
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.reviews import Cause, Reason, Review
from cxreval.domain.scores import VerdictKind
from cxreval.improve.drawing import Draw
from cxreval.improve.losses import Probe
from cxreval.improve.optimisation import Optimisation
from cxreval.improve.preview import Preview
from cxreval.improve.queue import QueuePage
from cxreval.improve.rulings import Correction, Decision
from cxreval.improve.suggestions import Suggestion
from cxreval.workspace import Workspace

RUBRIC = "keep-apart.toml"

_REVIEWER = "sim-reviewer"
_ROWS = 5
_CRITICAL_REVIEWS = 3
_PROBE_CASES = 16
_CALLS = 240


class Loops(Struct, frozen=True, kw_only=True):
    queue: QueuePage
    reviews: list[Review]
    correction: tuple[str, float, float]
    """The corrected case, and the first run's total on it before and after."""
    preview: Preview
    regression: DatasetVersion
    guard: Gate
    draw: Draw
    drafts: int
    probes: list[Probe]
    suggestions: list[Suggestion]
    searches: list[Optimisation]


def close_loops(workspace: Workspace, runs: list[str], progress: Progress = no_progress) -> Loops:
    """A second call repeats no review and no model call."""
    terse, mirrored, blind = runs
    reviewer = Workspace(workspace.home.acting_as(_REVIEWER))
    steps = iter(range(1, 6))

    def step() -> None:
        progress("Closing the loops", next(steps), 5)

    _correct_label(reviewer, terse)
    for run in runs:
        workspace.runs.rescore(run)
    corrected = workspace.review.item(terse, case_id(MISLABELLED))
    _review_answers(reviewer, mirrored)
    step()
    rubric = workspace.root / "rubrics" / RUBRIC
    rubric.parent.mkdir(exist_ok=True)
    rubric.write_bytes(files(__package__).joinpath(RUBRIC).read_bytes())
    preview = workspace.rule_changes.preview(runs, rubric)
    promotion = reviewer.regression.promote(mirrored, reviewed=True)
    draw = workspace.regression.draw(terse, POOL)
    workspace.gold.draft(draw.dataset.name)
    step()
    probes = [workspace.probes.controls(run, cases=_PROBE_CASES) for run in (terse, blind)]
    step()
    probes.append(workspace.probes.variants(terse, cases=_PROBE_CASES))
    step()
    searches = [
        workspace.coaching.optimise(DATASET, workspace.runs.get(run).model, calls=_CALLS)
        for run in (terse, mirrored)
    ]
    step()
    return Loops(
        queue=workspace.review.queue(limit=_ROWS),
        reviews=workspace.review.history()[::-1],
        correction=(corrected.case.id, corrected.reviews[0].total, corrected.answer.score.total),
        preview=preview,
        regression=promotion.dataset,
        guard=workspace.analysis.gate(mirrored, against=terse),
        draw=draw,
        drafts=workspace.drafts.page(draw.dataset.name).count,
        probes=probes,
        suggestions=workspace.coaching.suggest(terse),
        searches=searches,
    )


def _correct_label(reviewer: Workspace, run: str) -> None:
    case = case_id(MISLABELLED)
    if not reviewer.review.item(run, case).reviews:
        decision = Decision(note="The reference has the wrong side.")
        reviewer.review.decide(run, case, decision, Correction(true_gold(plan(MISLABELLED))))


def _review_answers(reviewer: Workspace, run: str) -> None:
    """It confirms the first few critical errors, and lets no scar pass for an old nodule."""
    confirmed = 0
    for number in range(1, STUDIES + 1):
        item = reviewer.review.item(run, case_id(number))
        confused = {
            at: VerdictKind.MISSED
            for at, verdict in enumerate(item.answer.score.verdicts, 1)
            if verdict.concept == "old_nodule" and verdict.kind is VerdictKind.MATCHED
        }
        if confused:
            decision = Decision(verdicts=confused, note="A scar is not a nodule.")
        elif Reason.CRITICAL_MISS in item.reasons and confirmed < _CRITICAL_REVIEWS:
            decision, confirmed = Decision(cause=Cause.MODEL), confirmed + 1
        else:
            continue
        if not item.reviews:
            reviewer.review.decide(run, item.case.id, decision)
