"""What the commands about runs share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cxreval.domain.runs import RunStatus

RUN_HELP = "A run's id, a model's name for its newest run, or `latest`."

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
RubricOption = Annotated[
    str | None,
    typer.Option(help="A built-in rubric or a TOML file. By default the configured one."),
]


def status_row(status: RunStatus) -> dict[str, object]:
    run = status.run
    return {
        "run": run.name,
        "model": run.model,
        "cases": status.cases,
        "outcomes": status.outcomes,
        "total": status.total,
        "state": run.state,
        "message": run.message,
        "pending": status.pending,
        "scored": status.scored,
        "repeats": run.repeats,
        "dataset": run.dataset,
        "prompt": run.prompt,
        "simulated": run.simulated,
        "calls": status.calls,
        "cost": status.spent,
        "currency": status.currency,
        "created_at": run.created_at,
    }
