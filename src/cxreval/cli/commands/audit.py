"""`cxreval audit`: list, export and verify the audit trail."""

from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from cxreval.cli.output import JsonOption, emit, printable, tell
from cxreval.domain.audit import AuditFilter

app = typer.Typer()
audit = typer.Typer(help="Read and verify the record of who did what.", no_args_is_help=True)
app.add_typer(audit, name="audit")

_NEWEST = 50


@audit.command("list")
def list_(
    actor: Annotated[str, typer.Option(help="An account, or a system login.")] = "",
    action: Annotated[str, typer.Option(help="Such as image.view, or a noun such as run.")] = "",
    case: Annotated[str, typer.Option(help="A case's id.")] = "",
    patient: Annotated[str, typer.Option(help="A patient's id or pseudonym.")] = "",
    since: Annotated[datetime | None, typer.Option(help="In local time.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, show_default=f"{_NEWEST}, or all with --json")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write all that match to a .csv, .xlsx or .jsonl file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """The events, newest first."""
    from cxreval.workspace import Workspace

    start = since and since.astimezone()
    wanted = AuditFilter(actor=actor, action=action, case=case, patient=patient, since=start)
    with Workspace() as workspace:
        if out is not None:
            tell(f"Wrote {workspace.audit.export(out, wanted):,} events to {out}.")
            return
        for event in islice(
            workspace.audit.events(wanted), limit or (None if as_json else _NEWEST)
        ):
            if as_json:
                emit(event)
            else:
                when = f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}"
                line = f"{event.number:>6}  {when}  {event.actor:<12}  {event.action:<16}  "
                print(printable(line + event.summary))


@audit.command()
def verify(
    checkpoint: Annotated[
        list[str] | None, typer.Option(help="One that an earlier check printed. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that no event was edited, removed or cut off. Exits with 1 if one was."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        result = workspace.audit.verify(checkpoint or ())
    if as_json:
        emit({"intact": result.intact, **msgspec.structs.asdict(result)})
    elif result.intact:
        print(f"The audit trail is intact: {result.events:,} events.")
        print(f"Checkpoint: {result.checkpoint}")
        tell("Keep the checkpoint elsewhere. Given back with --checkpoint, it shows a rollback.")
    else:
        print("\n".join(["The audit trail has been altered.", *result.problems]))
    raise typer.Exit(0 if result.intact else 1)
