"""`cxreval dataset purge`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, emit, tell
from cxreval.domain.errors import UsageError

if TYPE_CHECKING:
    from cxreval.workspace.holdings import Holdings

_MOST_NAMED = 10


def purge(
    patients: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATIENT...", help="The id that the source gave, or a pseudonym."),
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The test set that --case is in.")] = None,
    case: Annotated[str | None, typer.Option(help="Erase the patient of this case.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what is held.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase a patient for good, from every test set, run, review, picture and cache."""
    from cxreval.workspace import Workspace

    if (dataset is None) != (case is None):
        raise UsageError("Give --dataset and --case together. A patient goes from every test set.")
    named = patients or []
    with Workspace() as workspace:
        if not dry_run and workspace.patients.finish_purge():
            tell("Finished an earlier purge that was cut short.")
            if not (named or case):
                return
        if dataset is not None and case is not None:
            named += workspace.patients.of_case(dataset, case)
        if dry_run or not yes:
            held = workspace.patients.holdings(*named)
            _describe("The workspace holds", held)
        if not dry_run:
            if not yes:
                _confirm()
            held = workspace.patients.purge(*named)
            _describe("Erased", held)
            tell("Backups, exports, source files and recorded answers were not touched.")
    if as_json:
        emit(held)


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise UsageError("Nothing was erased. Add --yes to go ahead without being asked.")
    typer.confirm("Erase all of it? This cannot be undone", abort=True, err=True)


def _describe(verb: str, held: Holdings) -> None:
    tell(
        f"{verb}, of {_some(held.patients)}: cases {held.cases:,}, replies {held.replies:,}, "
        f"pictures {held.pictures:,}, in {_some(held.datasets)}."
    )
    if held.related:
        tell(
            f"Check {_some(held.related)}: they share a film or a number with this patient. "
            "If they are the same person, purge them too."
        )


def _some(names: tuple[str, ...]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
