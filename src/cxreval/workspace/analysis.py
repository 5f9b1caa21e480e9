"""From scores to a decision: summaries, comparisons, weaknesses, gates, cases and the report."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import structs

from cxreval.analysis import decisions, selection, summaries, weaknesses
from cxreval.analysis.frames import Indices, Results
from cxreval.analysis.library import Library
from cxreval.analysis.names import Language, Names
from cxreval.analysis.records import (
    Baseline,
    CaseDetail,
    CaseFilter,
    CasePage,
    Comparison,
    Facet,
    Gate,
    HeatMap,
    Neighbours,
    Note,
    NoteKind,
    Summary,
    Trend,
    Weaknesses,
)
from cxreval.analysis.sources import Source, find_source, scored_sources
from cxreval.domain.cases import Case
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.runs import Run, Scoring
from cxreval.domain.scores import Score

if TYPE_CHECKING:
    from cxreval.analysis.tables import Table
    from cxreval.analysis.validation import Validation
    from cxreval.files.tables import TableFormat
    from cxreval.lexicon import Lexicon
    from cxreval.store.reviews import Scored
    from cxreval.workspace import Workspace
    from cxreval.workspace.texts import RubricChoice

MOST_RUNS = 20
"""In one comparison. Twenty runs make 190 pairs."""

_EVERY_CASE = CaseFilter()
_PREPARED_PAIRS = 3


class Analysis:
    """A run is named as on the command line, or by a `Subject.ref`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def summary(self, run: str) -> Summary:
        return self._library.summary(self._source(run))

    def summaries(self) -> list[Summary]:
        """Of every run that has scores, newest first."""
        return summaries.told_apart([self._library.summary(one) for one in self._scored()])

    def trends(self) -> list[Trend]:
        return summaries.trends(self.summaries())

    def comparable(self, runs: Sequence[str]) -> bool:
        """Whether the runs were scored alike, so that `compare` need not rescore."""
        return len({source.terms for source in self._sources(runs)}) == 1

    def compare(
        self, runs: Sequence[str], rubric: RubricChoice = None, progress: Progress = no_progress
    ) -> Comparison:
        """Runs scored under different versions are first rescored under the newest of them."""
        return decisions.comparison(self._library, self._alike(runs, rubric, progress))

    def weaknesses(self, run: str) -> Weaknesses:
        return self._library.weaknesses(self._source(run))

    def heat_map(self, runs: Sequence[str], facet: Facet) -> HeatMap:
        return weaknesses.heat_map(list(map(self._library.weaknesses, self._sources(runs))), facet)

    def gate(
        self,
        run: str,
        against: str | None = None,
        rubric: RubricChoice = None,
        progress: Progress = no_progress,
    ) -> Gate:
        """By the thresholds of `rubric`, or else of the rubric that the run was scored under."""
        (source,), standard = self._gated([run], against, rubric, progress)
        gate = decisions.gate(self._library, source, standard)
        return structs.replace(gate, notes=gate.notes + self._outdated(source, rubric))

    def report(
        self,
        runs: Sequence[str],
        language: Language = Language.EN,
        against: str | None = None,
        rubric: RubricChoice = None,
        progress: Progress = no_progress,
    ) -> str:
        """One HTML document that loads nothing from anywhere."""
        from cxreval.analysis import report

        sources, standard = self._gated(runs, against, rubric, progress)
        notes = self._outdated(sources[0], rubric)
        evidence = report.gather(self._library, sources, standard, notes)
        self._home.audit("analysis.report", runs=[source.ref for source in sources])
        return report.render(evidence, self.names(language))

    def export(
        self, table: Table, target: Path | BinaryIO, form: TableFormat | None = None
    ) -> None:
        """A table from `cxreval.analysis.tables`. By default, a path's ending gives the form."""
        from cxreval.files.tables import write_table

        runs = list(dict.fromkeys(row["run"] for row in table.rows))
        self._home.audit("analysis.export", table=table.name, runs=runs)
        write_table(table.rows, table.columns, target, form)

    def cases(
        self,
        run: str,
        wanted: CaseFilter = _EVERY_CASE,
        beside: Sequence[str] = (),
        offset: int = 0,
        limit: int = 50,
    ) -> CasePage:
        """A page of the run's answers, each with its case's total in the runs `beside`."""
        source = self._source(run)
        others = {name: self._library.results(self._beside(source, name)) for name in beside}
        rows = self._select(source, wanted)
        return selection.page(self._listed(source, wanted), rows, others, offset, limit)

    def neighbours(self, run: str, case: str, wanted: CaseFilter = _EVERY_CASE) -> Neighbours:
        source = self._source(run)
        rows = self._select(source, wanted)
        return selection.neighbours(self._library.results(source), rows, case)

    def case(self, case: str, runs: Sequence[str]) -> CaseDetail:
        """The case as the first run was scored on it, with each run's answers."""
        first = self._sources(runs)[0]
        return self._library.detail(case, [self._beside(first, name) for name in runs])

    def film(self, dataset: str, case: str, number: int = 0) -> tuple[str, bytes]:
        """One of a case's de-identified pictures, with its file name. The viewing is audited."""
        study = self._workspace.datasets.case(dataset, case)
        if not 0 <= number < len(study.pictures):
            raise NotFoundError(f"Case {case!r} has {len(study.pictures)} films.")
        name = study.pictures[number].name
        content = self._home.images.get(name)
        self._home.audit("image.view", dataset=dataset, case=case, patient=study.patient)
        return name, content

    def worst(self, run: str, count: int) -> list[CaseDetail]:
        """The lowest-scoring reports, a case once. Failed calls have no reasons to show."""
        return self._library.worst(self._source(run), count)

    def doubtful(self, run: Run, scoring: Scoring) -> list[Scored]:
        """The answers that have a reason to be reviewed, in the test set's order."""
        return self._library.doubtful(Source(run, scoring))

    def prepare(self, run: str) -> None:
        """Work out now what the run's pages will need."""
        source = self._source(run)
        self._library.weaknesses(source)
        self._library.checks(source)
        self._library.doubtful(source)
        peers = [s for s in self._scored() if s.terms == source.terms and s.run != source.run]
        decisions.comparison(self._library, [source])
        decisions.comparison(self._library, [*reversed(peers[:_PREPARED_PAIRS]), source])

    def warm_up(self) -> None:
        """Load now what a server's first page would wait for."""
        import scipy.special  # noqa: F401

        self._lexicon  # noqa: B018

    def share_memory_with(self, other: Analysis) -> None:
        """Two people on one server need only one copy of the scores that they look at."""
        other._library = self._library

    def names(self, language: Language = Language.EN) -> Names:
        return Names(Language(language), lambda: self._lexicon)

    def validate(
        self,
        table: str | os.PathLike[str],
        ratings: Sequence[str] = (),
        errors: Sequence[str] = (),
        rubric: RubricChoice = None,
        progress: Progress = no_progress,
    ) -> Validation:
        """`ratings` and `errors` name the columns of marks, where their headers do not say."""
        from cxreval.analysis import validation
        from cxreval.analysis.ratings import Scale, read_ratings

        scorer = self._workspace.runs.scorer(rubric)
        pairs = read_ratings(Path(table), {Scale.RATING: ratings, Scale.ERRORS: errors})
        reader = None
        if model := self._home.config.scoring.reader:
            texts = [t for p in pairs for t in (p.candidate, *scorer.texts(p.reference))]
            result = self._workspace.readers.read(model, texts, scorer.lexicon, progress)
            result.require(texts)
            reader = result.readings
        return validation.validate(pairs, scorer, reader, progress)

    @cached_property
    def _library(self) -> Library:
        return Library(self._home.database, self._home.key, self._score_baseline)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return self._workspace.runs.scorer().lexicon

    def _score_baseline(
        self, scoring: Scoring, baseline: Baseline, cases: Sequence[Case]
    ) -> tuple[str, list[Score]]:
        from cxreval.scoring.baselines import ALWAYS_NORMAL, list_everything

        scorer = self._workspace.runs.scorer_of(scoring)
        normal = baseline is Baseline.ALWAYS_NORMAL
        text = ALWAYS_NORMAL if normal else list_everything(scorer.lexicon)
        return text, [scorer.score(case.reference, text, case.context) for case in cases]

    def _outdated(self, source: Source, rubric: RubricChoice) -> tuple[Note, ...]:
        """Someone who has just edited the thresholds must not think that they were applied."""
        if rubric is not None:
            return ()
        now = self._workspace.runs.scorer().rubric
        then = self._library.rules(source)
        if (then.gate, then.compliance) == (now.gate, now.compliance):
            return ()
        return (Note(NoteKind.OTHER_THRESHOLDS, source.scoring.rubric),)

    def _source(self, run: str) -> Source:
        with self._home.database.read() as connection:
            return find_source(connection, run)

    def _scored(self) -> list[Source]:
        with self._home.database.read() as connection:
            return scored_sources(connection)

    def _sources(self, runs: Sequence[str]) -> list[Source]:
        if not 0 < len(runs) <= MOST_RUNS:
            raise UsageError(f"Name between 1 and {MOST_RUNS} runs.")
        return list(dict.fromkeys(map(self._source, runs)))

    def _beside(self, source: Source, run: str) -> Source:
        other = self._source(run)
        if other.scoring.dataset_id != source.scoring.dataset_id:
            raise UsageError(
                f"Runs {source.run.name} and {other.run.name} were scored against different "
                "references. Compare them first, or use `cxreval rescore`."
            )
        return other

    def _select(self, source: Source, wanted: CaseFilter) -> Indices:
        results = self._library.results
        against = results(self._beside(source, wanted.against)) if wanted.against else None
        return selection.select(self._listed(source, wanted), wanted, against)

    def _listed(self, source: Source, wanted: CaseFilter) -> Results:
        results = self._library.results(source)
        if wanted.reviewed and not source.baseline:
            return selection.as_reviewed(results, self._library.overrulings(source))
        return results

    def _gated(
        self, runs: Sequence[str], against: str | None, rubric: RubricChoice, progress: Progress
    ) -> tuple[list[Source], Source | None]:
        if against is None:
            return self._alike(runs, rubric, progress), None
        standard = self._source(against)
        names = [name for name in runs if self._source(name).run.id != standard.run.id]
        if not names:
            raise UsageError(
                f"Both names mean run {standard.run.name}, and no run can be gated against "
                "itself. A model's name means its newest run: see `cxreval runs` for the others."
            )
        *sources, standard = self._alike([*names, against], rubric, progress, judged=len(names))
        return sources, standard

    def _alike(
        self,
        runs: Sequence[str],
        rubric: RubricChoice,
        progress: Progress,
        judged: int | None = None,
    ) -> list[Source]:
        """The runs under one set of rules and references.

        Without a rubric, the rules are the newest among the first `judged` runs.
        """
        sources = list({source.run.id: source for source in self._sources(runs)}.values())
        if any(source.baseline for source in sources):
            raise UsageError("Name runs only. The baselines are added to every comparison.")
        references = [self._library.dataset(source) for source in sources]
        if len({version.name for version in references}) > 1:
            listed = ", ".join(
                f"{s.run.name} on {v.name}" for s, v in zip(sources, references, strict=True)
            )
            raise UsageError(
                f"Runs on different test sets cannot be compared: {listed}. "
                "Run the models on one test set."
            )
        if rubric is None and len({source.terms for source in sources}) == 1:
            return sources
        facet = self._workspace.runs
        newest = max((source.scoring for source in sources[:judged]), key=lambda one: one.id)
        scorer = facet.scorer_of(newest) if rubric is None else facet.scorer(rubric)
        label = max(references, key=lambda version: version.number).label
        return [
            Source(
                source.run,
                facet.rescore(
                    source.run.name, rubric=scorer, dataset=label, adopt=False, progress=progress
                ),
            )
            for source in sources
        ]
