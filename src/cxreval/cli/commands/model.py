"""`cxreval model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import JsonOption, console, emit, printable, tell

if TYPE_CHECKING:
    from cxreval.models.prices import Price
    from cxreval.workspace.models import ModelSummary, Trial

app = typer.Typer(name="model", help="List and try the configured models.", no_args_is_help=True)

_ADVICE = {
    "truncated": "The model ran out of tokens. Raise max_tokens; reasoning counts towards it.",
    "empty": "The model wrote nothing. Check that it takes images.",
    "refused": "The model declined. Try another wording with --prompt.",
    "blocked": "The provider's content filter stopped the call. Allow medical images in it.",
    "error": "Correct this, and check that the server is running and its model takes images.",
}


@app.command("list")
def list_models(as_json: JsonOption = False) -> None:
    """Show each model, where it sends data, and its price. Nothing is called."""
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        models = workspace.models.list()
    if not models:
        tell("No model is configured. `cxreval init` writes a cxreval.toml to start from.")
    elif as_json:
        for model in models:
            emit(model)
    else:
        _show_models([model for model in models if not model.problem])
    if problems := [model.problem for model in models if model.problem]:
        tell("\n".join(f"error: {problem}" for problem in problems))
        raise typer.Exit(2)


@app.command("test")
def try_model(
    name: Annotated[str, typer.Argument(help="A model in cxreval.toml.")],
    prompt: Annotated[str, typer.Option(help="A prompt's name, or a file.")] = "en",
    as_json: JsonOption = False,
) -> None:
    """Make one call with a synthetic film, and explain any failure."""
    import msgspec

    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        trial = workspace.models.test(name, workspace.prompts.find(prompt))
    if as_json:
        cost = {"cost": trial.cost, "currency": trial.currency}
        emit({"model": name, **msgspec.structs.asdict(trial.reply), **cost})
    else:
        _show_trial(trial)
    if advice := _ADVICE.get(trial.reply.outcome):
        tell(f"{trial.reply.outcome}: {trial.reply.detail}\n{advice}")
        raise typer.Exit(1)


def _show_models(models: list[ModelSummary]) -> None:
    from rich.table import Column, Table

    headers = ("Model", "Provider", "Sends to", "External", "At once", "Price")
    table = Table(*(Column(header, overflow="fold") for header in headers), box=None)
    for model in models:
        table.add_row(
            f"{model.name} (simulated)" if model.simulated else model.name,
            model.provider,
            model.endpoint or "-",
            "allowed" if model.external else "no",
            str(model.concurrency),
            _price(model.price),
        )
    console().print(table)


def _price(price: Price | None) -> str:
    if price is None:
        return "unknown"
    tokens = "" if price.input is None else f"{price.input:g} in, {price.output:g} out a million"
    call = "" if price.call is None else f"{price.call:g} a call"
    return f"{price.currency} {'; '.join(filter(None, (tokens, call)))}"


def _show_trial(trial: Trial) -> None:
    reply = trial.reply
    usage = reply.usage
    lines = {
        "Outcome": reply.outcome,
        "Served by": reply.served_model,
        "Latency": reply.latency_s and f"{reply.latency_s:.2f} s",
        "Tokens": usage and f"{usage.input_tokens} in, {usage.output_tokens} out",
        "Cost": None if trial.cost is None else f"{trial.cost:.4g} {trial.currency}",
    }
    for label, value in lines.items():
        print(f"{label:<10} {value or 'unknown'}")
    if reply.text:
        print(f"\n{printable(reply.text)}")
