"""From the names that a user gives to a run that is ready to go. Nothing here calls a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from cxreval.domain.errors import UsageError
from cxreval.domain.references import reference_text
from cxreval.domain.runs import Run
from cxreval.models.guard import require_local
from cxreval.models.model import Model
from cxreval.models.prompts import Prompt, default_prompt
from cxreval.runner.budget import Allowance
from cxreval.runner.planning import Request
from cxreval.runner.session import Plan
from cxreval.store import datasets, scorings, versions
from cxreval.store.items import PAGE
from cxreval.store.versions import VersionKind
from cxreval.workspace import rules
from cxreval.workspace.texts import RubricChoice

if TYPE_CHECKING:
    from cxreval.workspace import Workspace


class Questions(TypedDict, total=False):
    """What a run asks, beyond its test set and model."""

    prompt: str | Prompt | None
    repeats: int
    limit: int | None
    only: Sequence[str] | None
    """The ids of the cases to ask."""
    trial: bool
    """A trial is left out of lists, and is never a model's newest run."""


def requests(
    workspace: Workspace,
    dataset: str,
    models: Sequence[str],
    *,
    prompt: str | Prompt | None = None,
    repeats: int = 1,
    limit: int | None = None,
    only: Sequence[str] | None = None,
    trial: bool = False,
) -> list[Request]:
    with workspace.home.database.read() as connection:
        version = datasets.find_version(connection, dataset)
        if prompt is None:
            sample = datasets.case_page(connection, version.id, 0, PAGE)
            prompt = default_prompt([reference_text(case.reference) for case in sample])
    if isinstance(prompt, str):
        prompt = workspace.prompts.find(prompt)
    return [
        Request(
            dataset=version,
            model=workspace.models.load(name),
            prompt=prompt,
            repeats=repeats,
            limit=limit,
            only=None if only is None else tuple(dict.fromkeys(only)),
            trial=trial,
        )
        for name in dict.fromkeys(models)
    ]


def check(workspace: Workspace, model: Model, budget: float | None, *, queue: bool) -> None:
    """For a queued run, the API key need not be on this machine."""
    if queue:
        workspace.home.require_postgres()
        if model.endpoint and not model.settings.external:
            require_local(model.endpoint)
    else:
        model.check()
    if budget is not None:
        Allowance.of(budget, model)


def model_of(workspace: Workspace, run: Run) -> Model:
    """As it is configured here, which must be as it was when the run began."""
    model = workspace.models.load(run.model)
    if model.version != run.model_version:
        raise UsageError(
            f"The settings of {run.model} have changed since run {run.name} began. "
            "Put them back, or start a new run."
        )
    return model


def plan(
    workspace: Workspace,
    run: Run,
    rubric: RubricChoice,
    budget: float | None,
    *,
    queue: bool = False,
) -> Plan:
    """Without a rubric, a run that has scores keeps the rules and references behind them."""
    home, model = workspace.home, model_of(workspace, run)
    check(workspace, model, budget, queue=queue)
    references_id = run.dataset_id
    with home.database.read() as connection:
        prompt = versions.load(connection, VersionKind.PROMPT, run.prompt_version, Prompt)
        if rubric is None and run.scoring_id is not None:
            shown = scorings.get(connection, run.scoring_id)
            rubric, references_id = rules.stored_scorer(home, shown), shown.dataset_id
    return Plan(
        stores=home,
        run=run,
        model=model,
        prompt=prompt,
        rules=rules.configured_rules(workspace, rubric),
        references_id=references_id,
        budget=budget,
    )
