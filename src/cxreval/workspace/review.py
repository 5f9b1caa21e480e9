"""Review: the queue of doubtful answers, and reviewers' decisions."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from msgspec import Struct

from cxreval.compliance.examples import Example
from cxreval.domain.cases import Case, DatasetVersion
from cxreval.domain.errors import ConflictError, NotFoundError, UsageError
from cxreval.domain.flags import Flag, FlagKind
from cxreval.domain.reviews import Reason, Review
from cxreval.domain.rubrics import ReviewRules
from cxreval.domain.runs import Run, ScoredAnswer, Scoring
from cxreval.domain.versions import content_hash
from cxreval.improve import corrections, queue, rulings
from cxreval.improve.queue import Entry, QueuePage, Status
from cxreval.improve.rulings import Correction, Decision
from cxreval.store import answers, datasets, reviews, runs, scorings, versions
from cxreval.store.sql import take_turns
from cxreval.store.tables import now
from cxreval.workspace import revising

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

_QUEUES_IN_MEMORY = 2


class ReviewItem(Struct, frozen=True, kw_only=True):
    """An answer, with all that a reviewer needs to decide on it."""

    run: Run
    scoring: Scoring
    answer: ScoredAnswer
    reasons: tuple[Reason, ...]
    scored: DatasetVersion
    case: Case
    """In the version that it was scored against."""
    dataset: DatasetVersion
    """The newest version of the test set."""
    current: Case | None
    """The case in that version, which is the one to correct."""
    reviews: tuple[Review, ...]
    """Oldest first."""

    @property
    def flags(self) -> tuple[Flag, ...]:
        """As a decision numbers them."""
        return rulings.flags_on(self.answer, self.reviews)


class _Thresholds(Struct, frozen=True):
    review: ReviewRules


class Reviews:
    """Any scored answer can be reviewed, whether or not it is in the queue."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home
        # A scoring carries its revision, so changed scores are never served from here.
        self._entries = lru_cache(_QUEUES_IN_MEMORY)(self._worst_first)

    def queue(
        self,
        run: str | None = None,
        *,
        status: Status = Status.OPEN,
        reason: Reason | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> QueuePage:
        """Of one run or of all, worst first."""
        with self._home.database.read() as connection:
            chosen = runs.listing(connection) if run is None else [runs.find(connection, run)]
            shown = tuple(
                (one, scorings.get(connection, one.scoring_id))
                for one in chosen
                if one.scoring_id is not None
            )
            standing = {key: found.review for key, found in reviews.standing(connection).items()}
        rows = queue.listed(self._entries(shown), standing, status, reason)
        return QueuePage(tuple(rows[offset:][:limit]), len(rows), offset)

    def item(self, run: str, case: str, repeat: int = 0) -> ReviewItem:
        with self._home.database.read() as connection:
            return self._item(connection, run, case, repeat)[0]

    def decide(
        self,
        run: str,
        case: str,
        decision: Decision,
        correction: Correction | None = None,
        repeat: int = 0,
    ) -> Review:
        """All of it is saved, or none. Raises `ConflictError` rather than overwrite anyone."""
        if len(decision.note) > rulings.LONGEST_NOTE:
            raise UsageError(f"A note holds up to {rulings.LONGEST_NOTE:,} characters.")
        cause = rulings.cause_of(decision, correction is not None)
        with self._home.database.write() as connection:
            take_turns(connection, "datasets")
            item, reply_key = self._item(connection, run, case, repeat)
            _check_seen(item, decision)
            flags = rulings.flag_rulings(decision, item.answer.text, item.flags)
            review = Review(
                case=case,
                revision=decision.revision + 1,
                at=now(),
                reviewer=self._home.actor,
                cause=cause,
                note=corrections.scrubbed(rulings.note_of(decision), item.case, self._home.key),
                total=item.answer.score.total,
                reasons=item.reasons,
                reference=content_hash(item.case.reference),
                verdicts=rulings.verdict_rulings(decision, cause, item.answer.score.verdicts),
                flags=flags,
                corrected=self._correct(connection, item, correction) if correction else None,
            )
            position = item.answer.position
            number = reviews.add(
                connection, reply_key, item.case.patient, item.scoring, position, review
            )
            reviews.hide(connection, reply_key, (f.span for f in flags if f.kind is FlagKind.PHI))
            self._home.audit(
                "review.decide",
                review=number,
                run=item.run.name,
                case=case,
                patient=item.case.patient,
                cause=cause,
                verdicts_overruled=sum(ruling.overruled for ruling in review.verdicts),
                flags_overruled=sum(ruling.raised != ruling.upheld for ruling in flags),
                corrected=review.corrected,
            )
            if decision.promote:
                self._workspace.regression.promote(item.run.name, [case])
        return review

    def outdated(self, among: Iterable[Run]) -> list[Run]:
        """The runs whose test set has been corrected since the version that they are scored on."""
        with self._home.database.read() as connection:
            known = {version.id: version for version in datasets.list_versions(connection)}
            scored = [
                (run, scorings.get(connection, run.scoring_id)) for run in among if run.scoring_id
            ]
        corrected = set()
        for version in {version.name: version for version in known.values()}.values():
            while version.origin.kind == "revised" and version.parent_id is not None:
                version = known[version.parent_id]
                corrected.add(version.id)
        return [run for run, scoring in scored if scoring.dataset_id in corrected]

    def history(self, run: str | None = None) -> list[Review]:
        """The review that stands for each reviewed answer, newest first."""
        with self._home.database.read() as connection:
            if run is None:
                found = [one.review for one in reviews.standing(connection).values()]
            else:
                found = [*reviews.of_run(connection, runs.find(connection, run).id).values()]
        return sorted(found, key=lambda review: review.at, reverse=True)

    def examples(self) -> list[Example]:
        """The sentences whose flags were reviewed, each with the newest ruling on it."""
        labelled: dict[str, Example] = {}
        with self._home.database.read() as connection:
            for found in sorted(reviews.standing(connection).values(), key=lambda f: f.review.at):
                if not found.review.flags:
                    continue
                scoring = scorings.get(connection, found.scoring_id)
                for answer in answers.read(connection, self._home.key, scoring, [found.position]):
                    labelled |= {
                        e.text: e for e in rulings.examples(answer.text, found.review.flags)
                    }
        return list(labelled.values())

    def _worst_first(self, shown: tuple[tuple[Run, Scoring], ...]) -> list[Entry]:
        doubtful = self._workspace.analysis.doubtful
        return queue.worst_first((run, doubtful(run, scoring)) for run, scoring in shown)

    def _item(
        self, connection: sa.Connection, name: str, case: str, repeat: int
    ) -> tuple[ReviewItem, str]:
        run = runs.find(connection, name)
        scoring = self._workspace.runs.scoring(run.name)
        positions = answers.positions(connection, scoring, case)
        stored = answers.read(connection, self._home.key, scoring, positions)
        answer = next((one for one in stored if one.repeat == repeat), None)
        if answer is None:
            which = f"repeat {repeat} of case" if stored else "case"
            raise NotFoundError(f"Run {run.name} has no scored answer to {which} {case!r}.")
        rules = _thresholds(connection, scoring)
        scored = reviews.scored_at(connection, scoring, rules, answer.position)
        if scored is None:
            raise UsageError(f"The call for case {case!r} failed. Run it again to get an answer.")
        own = datasets.version_by_id(connection, scoring.dataset_id)
        newest = datasets.find_version(connection, own.name)
        item = ReviewItem(
            run=run,
            scoring=scoring,
            answer=answer,
            reasons=scored.reasons,
            scored=own,
            case=datasets.get_case(connection, own.id, case),
            dataset=newest,
            current=datasets.get_cases(connection, newest.id, [case]).get(case),
            reviews=tuple(reviews.history(connection, scored.reply_key)),
        )
        return item, scored.reply_key

    def _correct(self, connection: sa.Connection, item: ReviewItem, correction: Correction) -> str:
        if correction.based_on is None:
            seen = datasets.version_by_id(connection, item.scoring.dataset_id)
        else:
            seen = datasets.find_version(connection, f"{item.dataset.name}@{correction.based_on}")
        return revising.correct(self._home, seen, {item.case.id: correction.reference}).label


def _thresholds(connection: sa.Connection, scoring: Scoring) -> ReviewRules:
    kind = versions.VersionKind.RUBRIC
    return versions.load(connection, kind, scoring.rubric_version, _Thresholds).review


def _check_seen(item: ReviewItem, decision: Decision) -> None:
    if item.reviews and decision.revision != len(item.reviews):
        last = item.reviews[-1]
        raise ConflictError(
            f"{last.reviewer} reviewed this answer at {last.at:%Y-%m-%d %H:%M} UTC (revision "
            f"{last.revision}), so nothing was saved. Read that review before you replace it."
        )
    if decision.revision != len(item.reviews):
        raise UsageError(f"This answer has no revision {decision.revision}: it has no review yet.")
    if decision.scoring not in (None, item.scoring.id):
        raise ConflictError(
            f"Run {item.run.name} has been rescored, so nothing was saved. Look at the new score."
        )
