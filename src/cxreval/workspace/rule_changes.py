"""Trying a rubric or lexicon on stored replies, without adopting it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from cxreval.analysis.sources import Source
from cxreval.domain.errors import UsageError
from cxreval.domain.progress import Progress, no_progress
from cxreval.domain.runs import Scoring
from cxreval.domain.versions import content_hash
from cxreval.improve import preview
from cxreval.improve.changes import Paired, change
from cxreval.improve.preview import Preview, Standing, Totals
from cxreval.lexicon import lexicon_from_sources, load_lexicon
from cxreval.scoring import Scorer
from cxreval.store import answers, datasets, results, reviews
from cxreval.store.items import PAGE
from cxreval.workspace import trials
from cxreval.workspace.texts import RubricChoice

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

_Both = tuple[Source, Source]
"""One run under its own rules, and under the new ones."""


class RuleChanges:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home

    def preview(
        self,
        runs: Sequence[str],
        rubric: RubricChoice = None,
        lexicons: Sequence[str | os.PathLike[str]] = (),
        progress: Progress = no_progress,
    ) -> Preview:
        """From the rules that each run is scored under, to `rubric` with `lexicons` added.

        By default the new rules are the configured ones. What is shown for the runs stays.
        """
        facet = self._workspace.runs
        scorer = facet.scorer(rubric)
        if lexicons:
            added = load_lexicon(*map(Path, lexicons)).sources
            sources = tuple(dict.fromkeys((*scorer.lexicon.sources, *added)))
            scorer = Scorer(scorer.rubric, lexicon_from_sources(sources))
        chosen = list({run.name: run for run in map(facet.get, runs)}.values())
        versions = [trials.references_of(self._workspace, run.name) for run in chosen]
        if len({version.name for version in versions}) != 1:
            raise UsageError("Name one or more runs, all on one test set.")
        label = max(versions, key=lambda version: version.number).label

        def under(name: str, rules: Scorer) -> Scoring:
            return facet.rescore(name, rubric=rules, dataset=label, adopt=False, progress=progress)

        both = [
            (
                Source(run, under(run.name, facet.scorer_of(facet.scoring(run.name)))),
                Source(run, under(run.name, scorer)),
            )
            for run in chosen
        ]
        return self._compared(both, scorer.rubric.name, label)

    def _compared(self, both: Sequence[_Both], rubric: str, dataset: str) -> Preview:
        with self._home.database.read() as connection:
            before = [_totals(connection, old) for old, _ in both]
            after = [_totals(connection, new) for _, new in both]
            rulings = dict(ruled for pair in both for ruled in self._rulings(connection, *pair))
        if not (cases := preview.shared_cases([*before, *after])):
            raise UsageError("These runs have no scored case in common. Finish them first.")
        gate = self._workspace.analysis.gate
        standings = tuple(
            Standing(
                run=old.run.name,
                model=old.run.model,
                ref=new.ref,
                before=was[0],
                after=now[0],
                rank_before=was[1],
                rank_after=now[1],
                gate_before=gate(old.ref).decision,
                gate_after=gate(new.ref).decision,
            )
            for (old, new), was, now in zip(
                both, preview.ranked(before, cases), preview.ranked(after, cases), strict=True
            )
        )
        moves = (
            move
            for one, old, new in zip(standings, before, after, strict=True)
            for move in preview.moves(one.run, one.model, old, new)
        )
        return Preview(
            rubric=rubric,
            dataset=dataset,
            cases=len(cases),
            standings=standings,
            ranking_changed=any(one.rank_before != one.rank_after for one in standings),
            moves=tuple(sorted(moves, key=lambda move: -abs(move.after - move.before))),
            agreement=change(pair for pairs in rulings.values() for pair in pairs),
        )

    def _rulings(
        self, connection: sa.Connection, old: Source, new: Source
    ) -> Iterator[tuple[object, list[Paired]]]:
        """By review, since runs that share a reply share its review."""
        reviewed = reviews.of_run(connection, old.run.id)
        ids = {review.case for review in reviewed.values()}
        cases = datasets.get_cases(connection, old.scoring.dataset_id, ids)
        # A ruling on a reference that has since been corrected says nothing about the rules.
        positions = [
            position
            for position, review in reviewed.items()
            if review.case in cases
            and review.reference == content_hash(cases[review.case].reference)
        ]
        for start in range(0, len(positions), PAGE):
            page = positions[start : start + PAGE]
            scored = (answers.read(connection, self._home.key, s.scoring, page) for s in (old, new))
            for before, after in zip(*scored, strict=True):
                review, patient = reviewed[before.position], cases[before.case].patient
                yield review, list(preview.agreements(review, patient, before, after))


def _totals(connection: sa.Connection, source: Source) -> Totals:
    columns = results.score_columns(connection, source.scoring.id)
    keys = zip(columns["case_id"], columns["repeat"], strict=True)
    return dict(zip(keys, columns["total"], strict=True))
