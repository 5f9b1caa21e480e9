"""Asking a run's model again about changed films: variants, and the two controls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import UsageError
from cxreval.domain.experiments import PROBE_CASES, Control, Variant
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.runs import Run
from cxreval.domain.versions import content_hash
from cxreval.files.parallel import parallel_map
from cxreval.improve import controls, losses, variants
from cxreval.improve.drawing import shuffled
from cxreval.improve.losses import Probe
from cxreval.store import experiments
from cxreval.workspace import trials

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

MOST_CONTROL_CASES = 2_000


class Probes:
    """The replies to the original films are the run's own, so only changed films cost a call."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def variants(
        self,
        run: str,
        kinds: Sequence[Variant] = (),
        *,
        cases: int = PROBE_CASES,
        seed: int = 0,
        budget: float | None = None,
        progress: Progress = no_progress,
    ) -> Probe:
        """The loss to each kind of variant, by default to all. The same call again resumes."""
        chosen = tuple(kind for kind in Variant if kind in kinds or not kinds)
        varier = variants.Varier(self._home.images, chosen, seed)
        changed: list[Case] = []
        with self._home.database.using_cases():
            own, source, sample = self._sample(run, cases, seed)
            for done, made in enumerate(parallel_map(varier, sample), 1):
                changed += made
                progress("Making variants", done, len(sample))
            version = self._save(source, "variants", sample, changed, seed)
        return self._kept(self._ask(own, version, sample, chosen, budget, progress))

    def controls(
        self,
        run: str,
        *,
        cases: int = PROBE_CASES,
        seed: int = 0,
        budget: float | None = None,
        progress: Progress = no_progress,
    ) -> Probe:
        """Whether the model looks at the film at all. The same call again resumes."""
        if cases > MOST_CONTROL_CASES:
            raise UsageError(f"The controls take up to {MOST_CONTROL_CASES:,} cases.")
        with self._home.database.using_cases():
            own, source, sample = self._sample(run, cases, seed)
            changed = controls.swapped(sample, self._workspace.runs.scorer(), seed)
            changed += (controls.blank(case, self._home.images) for case in sample)
            version = self._save(source, "controls", sample, changed, seed)
        probe = self._ask(own, version, sample, tuple(Control), budget, progress)
        return self._kept(structs.replace(probe, sight=losses.sight(probe.losses)))

    def results(self) -> list[Probe]:
        """Newest first."""
        with self._home.database.read() as connection:
            return experiments.listing(connection, Probe)

    def _sample(self, name: str, count: int, seed: int) -> tuple[Run, DatasetVersion, list[Case]]:
        run = self._workspace.runs.get(name)
        model = self._workspace.models.live(run.model)
        if model.version != run.model_version:
            raise UsageError(
                f"The settings of {run.model} have changed since run {run.name}. Run it again."
            )
        model.check()
        source = trials.references_of(self._workspace, run.name)
        plain = (
            case
            for case in self._workspace.datasets.cases(source.label)
            if case.pictures and not variants.is_derived(case)
        )
        if not (sample := shuffled(plain, seed)[: max(count, 0)]):
            raise UsageError(f"No case of {source.label} was chosen that has a film of its own.")
        return run, source, sample

    def _save(
        self, source: DatasetVersion, kind: str, sample: list[Case], changed: list[Case], seed: int
    ) -> DatasetVersion:
        return trials.derive(
            self._workspace,
            f"{source.name}-{kind}",
            [*map(variants.as_original, sample), *changed],
            parent=source,
            note=f"The {kind} of {len(sample):,} case(s) of {source.label}, with seed {seed}.",
            kind=kind,
        )

    def _ask(
        self,
        run: Run,
        version: DatasetVersion,
        sample: Sequence[Case],
        kinds: Sequence[str],
        budget: float | None,
        progress: Progress,
    ) -> Probe:
        runs = self._workspace.runs
        status = runs.run(
            version.label,
            run.model,
            prompt=trials.prompt_of(self._workspace, run),
            rubric=runs.scorer_of(runs.scoring(run.name)),
            budget=budget,
            trial=True,
            progress=progress,
        )
        trial = trials.finished(status).name
        return Probe(
            run=run.name,
            model=run.model,
            simulated=run.simulated,
            dataset=version.label,
            trial=trial,
            losses=losses.losses(sample, kinds, runs.answers(trial)),
        )

    def _kept(self, probe: Probe) -> Probe:
        with self._home.database.write() as connection:
            experiments.put(connection, content_hash((probe.run, probe.trial)), probe)
        return probe
