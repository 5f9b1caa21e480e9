"""Which runs a page shows, when its address names some or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from cxreval.analysis.records import Subject
from cxreval.analysis.summaries import told_apart
from cxreval.domain.errors import UsageError
from cxreval.domain.runs import Run
from cxreval.workspace import Workspace
from cxreval.workspace.analysis import MOST_RUNS

_SHOWN_BY_DEFAULT = 4
_OFFERED = 30


@dataclass(frozen=True)
class Choice:
    chosen: list[Subject]
    others: list[Run]
    """The newest of the test set's other runs."""
    dataset: str
    datasets: list[str]
    """Every test set that has scores."""

    @property
    def refs(self) -> list[str]:
        return [subject.ref for subject in self.chosen]


def choose(workspace: Workspace, refs: Sequence[str], dataset: str | None) -> Choice:
    """With no run named: the test set's newest, and its peers. Empty where nothing is scored."""
    scored = [run for run in workspace.runs.list() if run.scoring_id is not None]
    if not refs:
        settled = [r for r in scored if not r.state.live and dataset in (None, _test_set(r))]
        # Trials on derived test sets come and go. Where several models ran is what people compare.
        models = {name: set[str]() for name in map(_test_set, settled)}
        for run in settled:
            models[_test_set(run)].add(run.model)
        settled.sort(key=lambda run: len(models[_test_set(run)]) < 2)
        if settled:
            refs = [*reversed(peers(workspace, settled[0].name, settled)), settled[0].name]
    chosen = subjects(workspace, refs)
    dataset = chosen[0].dataset if chosen else dataset or ""
    shown = {subject.run for subject in chosen}
    others = [run for run in scored if _test_set(run) == dataset and run.name not in shown]
    return Choice(chosen, others[:_OFFERED], dataset, sorted(set(map(_test_set, scored))))


def subjects(workspace: Workspace, refs: Sequence[str]) -> list[Subject]:
    """Each once, under labels that tell two runs of one model apart."""
    if len(set(refs)) > MOST_RUNS:
        raise UsageError(f"Choose at most {MOST_RUNS} runs.")
    found = {one.subject.ref: one for one in map(workspace.analysis.summary, dict.fromkeys(refs))}
    return [summary.subject for summary in told_apart([*found.values()])]


def peers(workspace: Workspace, ref: str, among: Sequence[Run] | None = None) -> list[str]:
    """Runs that were scored like this one: other models' newest first, then earlier versions."""
    subject = workspace.analysis.summary(ref).subject
    runs = [
        run
        for run in (workspace.runs.list() if among is None else among)
        if run.scoring_id is not None and not run.state.live
        if _test_set(run) == subject.dataset and run.name != subject.run
    ][:_OFFERED]
    alike = [run for run in runs if workspace.analysis.comparable([ref, run.name])]
    newest = {run.model: run for run in reversed(alike) if run.model != subject.model}
    alike.sort(key=lambda run: newest.get(run.model) is not run)
    return [run.name for run in alike[: _SHOWN_BY_DEFAULT - 1]]


def _test_set(run: Run) -> str:
    return run.dataset.rpartition("@")[0]
