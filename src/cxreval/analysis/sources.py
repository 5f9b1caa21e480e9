"""Which scores a figure is about: a run's shown scoring, another of its scorings, or a baseline."""

import sqlalchemy as sa
from msgspec import Struct, structs

from cxreval.analysis.records import Baseline, Subject
from cxreval.domain.cases import DatasetVersion
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.rubrics import ComplianceRules, GateRules, ReviewRules
from cxreval.domain.runs import Run, Scoring
from cxreval.store import runs, scorings


class Rules(Struct, frozen=True):
    """The parts of a stored rubric that analysis reads."""

    gate: GateRules
    compliance: ComplianceRules
    review: ReviewRules


class Source(Struct, frozen=True):
    run: Run
    scoring: Scoring
    baseline: Baseline | None = None
    """Stands in for the run's answers, on the same cases under the same rules."""

    @property
    def ref(self) -> str:
        shown = self.scoring.id == self.run.scoring_id
        name = self.run.name if shown else f"{self.run.name}~{self.scoring.id}"
        return f"{self.baseline}:{name}" if self.baseline else name

    @property
    def terms(self) -> tuple[int, str]:
        """Scores compare only where these are equal."""
        return self.scoring.dataset_id, self.scoring.version

    def as_baseline(self, baseline: Baseline | None) -> Source:
        return structs.replace(self, baseline=baseline)


def find_source(connection: sa.Connection, ref: str) -> Source:
    """From a run's name, or from a `Source.ref`."""
    for baseline in Baseline:
        if ref.startswith(f"{baseline}:"):
            return _scored(connection, ref.removeprefix(f"{baseline}:")).as_baseline(baseline)
    return _scored(connection, ref)


def _scored(connection: sa.Connection, ref: str) -> Source:
    name, mark, number = ref.rpartition("~")
    if mark and number.isdecimal():
        run = runs.find(connection, name)
        for scoring in scorings.of_run(connection, run.id):
            if str(scoring.id) == number:
                return Source(run, scoring)
        raise NotFoundError(f"Run {run.name} has no scoring {number}.")
    run = runs.find(connection, ref)
    if run.scoring_id is None:
        raise UsageError(f"Run {run.name} has no scores yet. Finish it with `cxreval run`.")
    return Source(run, scorings.get(connection, run.scoring_id))


def scored_sources(connection: sa.Connection) -> list[Source]:
    """Newest first."""
    return [
        Source(run, scorings.get(connection, run.scoring_id))
        for run in runs.listing(connection)
        if run.scoring_id is not None
    ]


def subject_of(source: Source, dataset: DatasetVersion) -> Subject:
    run, scoring = source.run, source.scoring
    versions = {
        "dataset": dataset.hash,
        "rubric": scoring.rubric_version,
        "lexicon": scoring.lexicon_version,
        "scorer": scoring.scorer_version,
    }
    if not source.baseline:
        versions |= {"checker": scoring.checker_version, "model": run.model_version}
        versions |= {"prompt": run.prompt_version}
        helpers = {"reader": scoring.reader, "judge": scoring.judge}
        versions |= {role: model for role, model in helpers.items() if model}
    return Subject(
        run=source.baseline or run.name,
        ref=source.ref,
        model=source.baseline or run.model,
        label=source.baseline or run.model,
        prompt="" if source.baseline else run.prompt,
        dataset=dataset.name,
        dataset_version=dataset.label,
        rubric=scoring.rubric,
        scorer_version=scoring.version,
        started="" if source.baseline else run.created_at.isoformat(),
        simulated=run.simulated and not source.baseline,
        baseline=source.baseline,
        versions=versions,
    )
