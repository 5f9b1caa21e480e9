"""The review queue, an answer under review, and decisions, in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from cxreval.cli.explaining import show_score
from cxreval.cli.summary import new_table, plain
from cxreval.domain.cases import Case
from cxreval.domain.references import reference_text
from cxreval.domain.reviews import Review
from cxreval.domain.scores import Verdict
from cxreval.improve.queue import QueuePage
from cxreval.workspace import Workspace
from cxreval.workspace.drafts import DraftPage
from cxreval.workspace.review import ReviewItem


def show_queue(out: Console, page: QueuePage) -> None:
    if not page.count:
        out.print("No such answer is in the review queue.")
        return
    title = f"Review queue, worst first: {len(page.rows):,} of {page.count:,}"
    table = new_table(title, ["Run", "Model", "Case", "Reasons", "Reviewed"], ["Total"])
    for row in page.rows:
        case = f"{row.case} (repeat {row.repeat})" if row.repeat else row.case
        reviewed = f"{row.cause}, by {row.reviewer}" if row.cause else ""
        cells = (row.run, row.model, case, ", ".join(row.reasons), reviewed, f"{row.total:.3f}")
        table.add_row(*map(plain, cells))
    out.print(table)


def item_row(item: ReviewItem) -> dict[str, object]:
    answer = item.answer
    return {
        "run": item.run.name,
        "model": item.run.model,
        "case": answer.case,
        "repeat": answer.repeat,
        "reasons": item.reasons,
        "reference": item.case.reference,
        "outcome": answer.outcome,
        "text": answer.text,
        "total": answer.score.total,
        "errors": answer.score.errors,
        "verdicts": answer.score.verdicts,
        "flags": item.flags,
        "reviews": item.reviews,
    }


def show_item(out: Console, item: ReviewItem) -> None:
    answer, reasons = item.answer, ", ".join(item.reasons) or "not in the queue"
    out.print(plain(f"{answer.case}, {item.run.model}, run {item.run.name}: {reasons}", "bold"))
    show_score(out, reference_text(item.case.reference), answer.text, answer.score)
    verdicts = new_table("Verdicts", ["N", "Finding", "Priority", "Verdict"])
    for number, verdict in enumerate(answer.score.verdicts, 1):
        verdicts.add_row(str(number), _finding(verdict), verdict.priority, verdict.kind)
    flags = new_table("Flags", ["N", "Kind", "Words", "Why"])
    for number, flag in enumerate(item.flags, 1):
        words = answer.text[slice(*flag.span)]
        flags.add_row(str(number), flag.kind, plain(words), plain(flag.reason))
    for table in (verdicts, flags):
        if table.row_count:
            out.print("", table, sep="\n")
    if item.current and item.current.reference != item.case.reference:
        out.print(plain(f"\nIn {item.dataset.label}, which the run is not yet scored against:"))
        out.print(plain(reference_text(item.current.reference)))
        out.print(f"To correct that, decide with --based-on {item.dataset.number}.", style="dim")
    if item.reviews:
        out.print()
        show_reviews(out, item.reviews)


def show_reviews(out: Console, reviews: Sequence[Review]) -> None:
    table = new_table("Reviews", ["Case", "Revision", "When (UTC)", "Who", "Cause", "Changes"])
    for one in reviews:
        when, changes = f"{one.at:%Y-%m-%d %H:%M}", "\n".join(_changes(one))
        cells = (one.case, str(one.revision), when, one.reviewer, one.cause, changes)
        table.add_row(*map(plain, cells))
    out.print(table if reviews else "No answer has been reviewed.")


def _changes(review: Review) -> Iterator[str]:
    if review.corrected:
        yield f"reference corrected in {review.corrected}"
    for ruling in review.verdicts:
        if ruling.overruled:
            yield f"{_finding(ruling.machine)}: {ruling.machine.kind} → {ruling.kind}"
    for flag in review.flags:
        if flag.raised != flag.upheld:
            yield f"{flag.kind} flag {'added' if flag.upheld else 'dismissed'}"
    if review.note:
        yield f"“{review.note}”"


def _finding(verdict: Verdict) -> str:
    return " ".join(filter(None, (verdict.side, verdict.concept)))


def reading_of(workspace: Workspace, case: Case) -> str:
    """So that a correction that is not understood is noticed at once."""
    found = workspace.runs.scorer().findings(case.reference, case.context)
    return f"The corrected reference is read as: {', '.join(map(_finding, found)) or 'no finding'}."


def show_drafts(out: Console, page: DraftPage) -> None:
    if not page.count:
        return
    title = f"Draft gold of {page.dataset.label}: {len(page.cases):,} of {page.count:,}"
    table = new_table(title, ["Case", "Report", "Draft"])
    for case in page.cases:
        table.add_row(*map(plain, (case.id, case.report or "", reference_text(case.reference))))
    out.print(table)
