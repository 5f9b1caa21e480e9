"""Scores out of the database, and everything worked out from them back into it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from cxreval.analysis import frames, gates, pairs, summaries, weaknesses
from cxreval.analysis.frames import Answers, Cohort, Mask, Results
from cxreval.analysis.records import (
    Answer,
    Baseline,
    CaseDetail,
    Check,
    Direction,
    Metric,
    Pair,
    Subject,
    Summary,
    Weaknesses,
)
from cxreval.analysis.sources import Rules, Source, subject_of
from cxreval.analysis.statistics import SEED
from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import DatabaseError
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.references import reference_text
from cxreval.domain.replies import Outcome
from cxreval.domain.reviews import Overrulings
from cxreval.domain.runs import Scoring
from cxreval.domain.scores import Score
from cxreval.store import (
    answers,
    datasets,
    digests,
    overrulings,
    regression_sets,
    results,
    reviews,
    scorings,
    versions,
)
from cxreval.store.database import Database

BASELINE_CASES = 1_000
"""A baseline is scored on a seeded sample of this size where the run has more cases."""

_METHOD = 4
"""Raise it with any change to a figure's definition or a digest's shape."""
_RESULTS_IN_MEMORY = 10

BaselineScorer = Callable[[Scoring, Baseline, Sequence[Case]], tuple[str, list[Score]]]
"""Gives the baseline's text, and its score on each case under that scoring's rules."""


class Library:
    """Safe to share between threads: at worst, two of them work out the same digest."""

    def __init__(
        self, database: Database, key: WorkspaceKey, score_baseline: BaselineScorer
    ) -> None:
        self._database = database
        self._key = key
        self._score_baseline = score_baseline
        self.results = lru_cache(_RESULTS_IN_MEMORY)(self._results)

    def dataset(self, source: Source) -> DatasetVersion:
        with self._database.read() as connection:
            return datasets.version_by_id(connection, source.scoring.dataset_id)

    def exclusions(self, source: Source) -> dict[str, int]:
        """What the import behind this version of the test set left out, by reason."""
        version = self.dataset(source)
        with self._database.read() as connection:
            while version.parent_id is not None and not version.origin.exclusions:
                version = datasets.version_by_id(connection, version.parent_id)
        return version.origin.exclusions

    def promoted(self, source: Source) -> list[str]:
        """The ids in the regression set of the run's test set."""
        with self._database.read() as connection:
            return regression_sets.case_ids(connection, self.dataset(source))

    def overrulings(self, source: Source) -> Overrulings:
        with self._database.read() as connection:
            return overrulings.of_scoring(connection, source.scoring)

    def subject(self, source: Source) -> Subject:
        return subject_of(source, self.dataset(source))

    def rules(self, source: Source) -> Rules:
        with self._database.read() as connection:
            version = source.scoring.rubric_version
            return versions.load(connection, versions.VersionKind.RUBRIC, version, Rules)

    def summary(self, source: Source) -> Summary:
        subject, repeats = self.subject(source), 1 if source.baseline else source.run.repeats
        summary = self._kept(
            "summary",
            [source],
            Summary,
            lambda: summaries.summarise(subject, self.results(source), repeats),
        )
        return structs.replace(summary, subject=subject)

    def weaknesses(self, source: Source) -> Weaknesses:
        summary = self.summary(source)
        found = self._kept(
            "weaknesses",
            [source],
            Weaknesses,
            lambda: weaknesses.weaknesses(summary, self.results(source)),
        )
        return structs.replace(found, summary=summary)

    def checks(self, source: Source) -> list[Check]:
        """The gate's criteria that rest on the run's scores alone."""

        def check() -> list[Check]:
            rules = self.rules(source).gate
            return [*gates.run_checks(self.summary(source), self.results(source), rules)]

        return self._kept("checks", [source], list[Check], check)

    def doubtful(self, source: Source) -> list[reviews.Scored]:
        def find() -> list[reviews.Scored]:
            rules = self.rules(source).review
            with self._database.read() as connection:
                return reviews.doubtful(connection, source.scoring, rules)

        return self._kept("doubtful", [source], list[reviews.Scored], find)

    def pair(self, ours: Source, theirs: Source) -> Pair:
        if ours.scoring.id < theirs.scoring.id:
            return pairs.turned(self.pair(theirs, ours))
        return self._kept(
            "pair",
            [ours, theirs],
            Pair,
            lambda: pairs.pair(
                ours.run.name, self.results(ours), theirs.run.name, self.results(theirs)
            ),
        )

    def beats(self, source: Source, baseline: Source) -> bool:
        """Whether the run's mean total is shown to be above the baseline's."""

        def test() -> bool:
            gain = pairs.difference(self.results(source), self.results(baseline), Metric.TOTAL)
            return gain is not None and gain.direction is Direction.BETTER

        return self._kept("beats", [source, baseline], bool, test)

    def detail(self, case_id: str, sources: Sequence[Source]) -> CaseDetail:
        with self._database.read() as connection:
            case = datasets.get_case(connection, sources[0].scoring.dataset_id, case_id)
        given = tuple(answer for source in sources for answer in self._given(source, case))
        return CaseDetail(case, reference_text(case.reference), given)

    def worst(self, source: Source, count: int) -> list[CaseDetail]:
        run = self.results(source)
        return self.lowest(source, run.answered & (run.answers.total < 1 - 1e-9), count)

    def lowest(self, source: Source, among: Mask, count: int) -> list[CaseDetail]:
        """The cases of the lowest of these answers, each with that answer alone."""
        run, rows = self.results(source), np.flatnonzero(among)
        rows = rows[np.argsort(run.answers.total[rows], kind="stable")]
        firsts = np.sort(np.unique(run.answers.case[rows], return_index=True)[1])
        details = []
        for row in rows[firsts[:count]]:
            detail = self.detail(run.cohort.ids[run.answers.case[row]], [source])
            one = tuple(a for a in detail.answers if a.repeat == run.answers.repeat[row])
            details.append(structs.replace(detail, answers=one))
        return details

    def _given(self, source: Source, case: Case) -> list[Answer]:
        subject = self.subject(source)
        if source.baseline:
            text, (score,) = self._score_baseline(source.scoring, source.baseline, [case])
            return [Answer(subject=subject, outcome=Outcome.OK, text=text, score=score)]
        with self._database.read() as connection:
            positions = answers.positions(connection, source.scoring, case.id)
            stored = answers.read(connection, self._key, source.scoring, positions)
        shown = [name for name in Answer.__struct_fields__ if name != "subject"]
        return [Answer(subject=subject, **{n: getattr(one, n) for n in shown}) for one in stored]

    def _results(self, source: Source) -> Results:
        if source.baseline:
            run = self.results(source.as_baseline(None))
            cohort, baseline = run.cohort, source.baseline
            scored = self._kept(
                "answers", [source], Answers, lambda: self._baseline(source.scoring, baseline, run)
            )
        else:
            cohort = self._kept("cohort", [source], Cohort, lambda: self._cohort(source.scoring))
            scored = self._kept(
                "answers", [source], Answers, lambda: self._answers(source.scoring, cohort)
            )
        return Results(cohort, scored, self.rules(source).compliance.fail_case)

    def _cohort(self, scoring: Scoring) -> Cohort:
        with self._database.read() as connection:
            return frames.build_cohort(
                results.case_columns(connection, scoring.dataset_id),
                results.tag_columns(connection, scoring.dataset_id),
            )

    def _answers(self, scoring: Scoring, cohort: Cohort) -> Answers:
        with self._database.read() as connection:
            return frames.build_answers(
                cohort,
                results.score_columns(connection, scoring.id),
                results.verdict_columns(connection, scoring.id),
            )

    def _baseline(self, scoring: Scoring, baseline: Baseline, run: Results) -> Answers:
        shuffled = np.random.default_rng(SEED).permutation(np.flatnonzero(run.repeats))
        ids = [run.cohort.ids[row] for row in np.sort(shuffled[:BASELINE_CASES])]
        with self._database.read() as connection:
            cases = datasets.get_cases(connection, scoring.dataset_id, ids)
        _, scores = self._score_baseline(scoring, baseline, [cases[case] for case in ids])
        columns = frames.columns_of(list(zip(ids, scores, strict=True)))
        return frames.build_answers(run.cohort, *columns)

    def _kept[T](
        self, name: str, sources: Sequence[Source], shape: type[T], make: Callable[[], T]
    ) -> T:
        key = " ".join([name, *(f"{s.scoring.id}/{s.baseline or 'run'}" for s in sources)])
        stamp = " ".join(map(str, [_METHOD, *(s.scoring.revision for s in sources)]))
        with self._database.read() as connection:
            content = digests.get(connection, key, stamp)
        if content is not None:
            return msgspec.msgpack.decode(content, type=shape, dec_hook=_unpack)
        value = make()
        # A live run's digest is out of date before it is written.
        if not any(source.run.state.live for source in sources):
            # On a full or read-only disk, the figures can still be shown.
            with suppress(DatabaseError), self._database.write() as connection:
                if all(scorings.get(connection, s.scoring.id) == s.scoring for s in sources):
                    content = msgspec.msgpack.encode(value, enc_hook=_pack)
                    digests.put(connection, key, stamp, content)
        return value


def _pack(array: np.ndarray[Any, Any]) -> tuple[str, bytes]:
    return array.dtype.str, array.tobytes()


def _unpack(_: type, packed: tuple[str, bytes]) -> np.ndarray[Any, Any]:
    return np.frombuffer(packed[1], packed[0])
