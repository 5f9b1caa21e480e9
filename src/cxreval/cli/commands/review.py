"""`cxreval review`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cxreval.cli.output import JsonOption, console, emit, tell
from cxreval.cli.runs import RUN_HELP, RunArgument
from cxreval.domain.errors import UsageError
from cxreval.domain.flags import FlagKind
from cxreval.domain.reviews import Cause, Reason
from cxreval.domain.scores import VerdictKind

if TYPE_CHECKING:
    from cxreval.domain.references import Reference

app = typer.Typer(
    name="review", help="Review doubtful answers and draft gold.", no_args_is_help=True
)

_ROWS = 50

AnyRun = Annotated[str | None, typer.Argument(metavar="[RUN]", help=f"{RUN_HELP} By default, all.")]
CaseArgument = Annotated[str, typer.Argument(metavar="CASE", help="A case's id.")]
Repeat = Annotated[int, typer.Option(min=0, help="Which answer, from 0, in a run with repeats.")]
Limit = Annotated[
    int | None, typer.Option(min=1, help=f"By default {_ROWS}, or with --json every row.")
]
ReferenceText = Annotated[
    str | None, typer.Option("--reference", help="The corrected report, or a gold object as JSON.")
]
ReferenceFile = Annotated[Path | None, typer.Option(help="As --reference, from a file.")]


@app.command("list")
def list_queue(
    run: AnyRun = None,
    status: Annotated[Literal["open", "reviewed", "all"], typer.Option()] = "open",
    reason: Annotated[Reason | None, typer.Option(help="Only answers with this reason.")] = None,
    limit: Limit = None,
    as_json: JsonOption = False,
) -> None:
    """Show the answers that call for review, worst first, each with all its reasons."""
    from cxreval.improve.queue import Status
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        most = limit or (None if as_json else _ROWS)
        page = workspace.review.queue(run, status=Status(status), reason=reason, limit=most)
    if as_json:
        for row in page.rows:
            emit(row)
        return
    from cxreval.cli.reviews import show_queue

    show_queue(console(), page)


@app.command()
def show(
    run: RunArgument, case: CaseArgument, repeat: Repeat = 0, as_json: JsonOption = False
) -> None:
    """Show an answer and its reference, its numbered verdicts and flags, and its reviews."""
    from cxreval.cli.reviews import item_row, show_item
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        item = workspace.review.item(run, case, repeat)
    if as_json:
        emit(item_row(item))
    else:
        show_item(console(), item)


@app.command()
def decide(
    run: RunArgument,
    case: CaseArgument,
    cause: Annotated[
        Cause | None,
        typer.Option(help="What was wrong. A correction implies label, and an overruling rule."),
    ] = None,
    reference: ReferenceText = None,
    reference_file: ReferenceFile = None,
    verdict: Annotated[
        list[str] | None, typer.Option(metavar="N=KIND", help="Overrule verdict N: 1=missed.")
    ] = None,
    dismiss_flag: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Flag N is wrong. The others are upheld.")
    ] = None,
    add_flag: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=WORDS", help="Flag words of the answer. A phi flag masks them."),
    ] = None,
    note: Annotated[str, typer.Option()] = "",
    promote: Annotated[
        bool, typer.Option("--promote", help="Also put the case into the regression set.")
    ] = False,
    revision: Annotated[
        int, typer.Option(min=0, help="The review that this one replaces, as `show` numbers it.")
    ] = 0,
    based_on: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="The test set's version that you correct. By default, the one scored against.",
        ),
    ] = None,
    repeat: Repeat = 0,
    as_json: JsonOption = False,
) -> None:
    """Record your decision on an answer. A corrected reference makes a new test set version."""
    from cxreval.improve.rulings import Correction, Decision
    from cxreval.workspace import Workspace

    decision = Decision(
        cause=cause,
        note=note,
        verdicts=dict(map(_overruling, verdict or ())),
        dismissed_flags=tuple(dismiss_flag or ()),
        added_flags=tuple(map(_flagging, add_flag or ())),
        promote=promote,
        revision=revision,
    )
    given = _reference(reference, reference_file)
    with Workspace() as workspace:
        correction = None if given is None else Correction(given, based_on)
        review = workspace.review.decide(run, case, decision, correction, repeat)
        tell(f"Saved review {review.revision} of {case}, with the cause: {review.cause}.")
        if review.corrected:
            from cxreval.cli.reviews import reading_of

            tell(reading_of(workspace, workspace.datasets.case(review.corrected, case)))
            tell(f"It is in {review.corrected}. Apply it with: cxreval rescore {run}")
    if as_json:
        emit(review)


@app.command()
def history(run: AnyRun = None, as_json: JsonOption = False) -> None:
    """Show who decided what, newest first. `show` also has the reviews that were replaced."""
    from cxreval.cli.reviews import show_reviews
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        reviews = workspace.review.history(run)
    if not as_json:
        show_reviews(console(), reviews)
        return
    for review in reviews:
        emit(review)


@app.command()
def drafts(
    dataset: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="By default, all.")
    ] = None,
    limit: Limit = None,
    as_json: JsonOption = False,
) -> None:
    """Show the draft gold that waits for approval, beside the reports that it was drafted from."""
    from cxreval.cli.reviews import show_drafts
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        names = [dataset] if dataset else workspace.drafts.counts()
        most = limit or (None if as_json else _ROWS)
        pages = [workspace.drafts.page(name, limit=most) for name in names]
    if not any(page.count for page in pages):
        tell("No draft gold waits for approval.")
    for page in pages:
        if not as_json:
            show_drafts(console(), page)
            continue
        for case in page.cases:
            row = {"case": case.id, "report": case.report, "gold": case.gold}
            emit({"dataset": page.dataset.label, **row})


@app.command()
def approve(
    dataset: Annotated[str, typer.Argument(metavar="NAME", help="As `drafts` shows it: chest@2.")],
    cases: Annotated[list[str], typer.Argument(metavar="CASE...")],
    reference: ReferenceText = None,
    reference_file: ReferenceFile = None,
) -> None:
    """Approve draft gold as it stands, or one case with a correction."""
    from cxreval.workspace import Workspace

    given = _reference(reference, reference_file)
    if given is not None and len(set(cases)) > 1:
        raise UsageError("A corrected reference is for one case. Name only that one.")
    with Workspace() as workspace:
        version = workspace.drafts.approve(dataset, dict.fromkeys(cases, given))
    tell(f"Approved {len(set(cases)):,} case(s). The test set is now {version.label}.")


def _reference(text: str | None, file: Path | None) -> Reference | None:
    from cxreval.files.text import read_text
    from cxreval.improve.corrections import parse_correction

    if text is not None and file is not None:
        raise UsageError("Give --reference or --reference-file, and not both.")
    if file is not None:
        text = read_text(file)
    return None if text is None else parse_correction(text)


def _overruling(text: str) -> tuple[int, VerdictKind]:
    number, _, kind = text.lower().partition("=")
    try:
        return int(number), VerdictKind(kind.strip())
    except ValueError:
        kinds = ", ".join(VerdictKind)
        raise UsageError(f"--verdict {text}: write a number, =, and one of {kinds}.") from None


def _flagging(text: str) -> tuple[FlagKind, str]:
    kind, _, words = text.partition("=")
    try:
        return FlagKind(kind.strip().lower()), words
    except ValueError:
        kinds = ", ".join(FlagKind)
        raise UsageError(f"--add-flag: write one of {kinds}, then =, then the words.") from None
