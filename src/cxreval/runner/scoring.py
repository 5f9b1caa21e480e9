"""The scoring stage: every stored reply that lacks a score gets one, a page at a time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import sqlalchemy as sa

from cxreval.compliance import Checker, Judge
from cxreval.domain.errors import InputError
from cxreval.domain.progress import Progress
from cxreval.domain.runs import Run, Scoring
from cxreval.domain.versions import content_hash
from cxreval.files.parallel import parallel_map
from cxreval.runner.judging import Marked, second_opinions
from cxreval.runner.marking import Job, Marker, reply_text, report_text
from cxreval.runner.reader import LlmReader
from cxreval.runner.stores import Stores
from cxreval.scoring import Readings, Scorer
from cxreval.store import scorings, versions
from cxreval.store.items import PAGE
from cxreval.store.marks import Marks, Unscored
from cxreval.store.versions import VersionKind

_FAILURES_NAMED = 5


@dataclass(frozen=True)
class Rules:
    """Everything that turns a reply into a score and flags."""

    scorer: Scorer
    checker: Checker
    reader: LlmReader | None
    judge: Judge | None

    @property
    def version(self) -> str:
        parts = (self.scorer, self.checker, self.reader, self.judge)
        return content_hash([part and part.version for part in parts])


def open_scoring(connection: sa.Connection, run: Run, dataset_id: int, rules: Rules) -> Scoring:
    rubric, lexicon = rules.scorer.rubric, rules.scorer.lexicon
    versions.save(connection, VersionKind.RUBRIC, rubric.name, rubric, rubric.version)
    versions.save(connection, VersionKind.LEXICON, "lexicon", lexicon.sources, lexicon.version)
    fields = {
        "run_id": run.id,
        "dataset_id": dataset_id,
        "version": rules.version,
        "scorer_version": rules.scorer.version,
        "rubric": rubric.name,
        "rubric_version": rubric.version,
        "lexicon_version": lexicon.version,
        "checker_version": rules.checker.version,
        "reader": rules.reader and rules.reader.name,
        "judge": rules.judge and rules.judge.name,
    }
    return scorings.find_or_add(connection, fields)


class _Jobs:
    """A stream whose length is known, so that a short one is not worth starting processes for."""

    def __init__(self, stream: Iterator[Job], length: int) -> None:
        self._stream = stream
        self._length = length
        self.sent: deque[Unscored] = deque()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Job]:
        for job in self._stream:
            self.sent.append(job[0])
            yield job


class ScoringStage:
    def __init__(self, stores: Stores, run: Run, scoring: Scoring, rules: Rules) -> None:
        self._stores = stores
        self._database = stores.database
        self._key = stores.key
        self._run = run
        self._scoring = scoring
        self._rules = rules
        self._failures: list[str] = []
        self.saved = 0

    def run(self, progress: Progress) -> None:
        """A reply that cannot be scored holds up no other. It is named in an error at the end."""
        with (
            self._database.using_cases(),
            self._database.lock(f"scoring:{self._scoring.id}").held(),
        ):
            with self._database.read() as connection:
                total = scorings.count_unscored(connection, self._scoring)
            if total:
                self._put_on_record(total)
            label = f"{self._run.model}: scoring"
            with closing(self._marked(total)) as marked:
                while page := list(islice(marked, PAGE)):
                    self._save(page)
                    progress(label, self.saved + len(self._failures), total)
            if self.saved:
                with self._database.write() as connection:
                    scorings.note_saved(connection, self.saved)
        if self._failures:
            named = "\n".join(self._failures[:_FAILURES_NAMED])
            raise InputError(
                f"{len(self._failures)} of the replies could not be scored. They are stored, "
                f"and the same command tries again.\n{named}"
            )

    def _put_on_record(self, count: int) -> None:
        scoring = self._scoring
        self._stores.audit(
            "run.score",
            run=self._run.name,
            rules=scoring.version,
            reader=scoring.reader,
            judge=scoring.judge,
            items=count,
        )

    def _marked(self, total: int) -> Generator[Marked]:
        jobs = _Jobs((job for page in self._pages() for job in self._with_readings(page)), total)
        results = parallel_map(Marker(self._rules.scorer, self._rules.checker, self._key), jobs)
        yield from self._sound((jobs.sent.popleft(), marks) for marks in results)

    def _sound(self, results: Iterable[tuple[Unscored, Marks | InputError]]) -> Iterator[Marked]:
        for item, marks in results:
            if isinstance(marks, InputError):
                self._fail(item, str(marks))
            else:
                yield item, marks

    def _pages(self) -> Iterator[list[Unscored]]:
        after = -1
        while True:
            with self._database.read() as connection:
                page = scorings.unscored_page(connection, self._scoring, after)
            if not page:
                return
            yield page
            after = page[-1].position

    def _with_readings(self, page: list[Unscored]) -> Iterator[Job]:
        reader = self._rules.reader
        if reader is None:
            yield from ((item, None) for item in page)
            return
        needed = [self._texts(item) for item in page]
        result = reader.read(text for texts in needed for text in texts)
        for item, texts in zip(page, needed, strict=True):
            if why := next((result.failures[t] for t in texts if t in result.failures), None):
                self._fail(item, f"the reader {reader.name} failed: {why}")
            else:
                own = {text: result.readings.read(text) for text in texts}
                yield item, Readings(result.readings.name, own)

    def _texts(self, item: Unscored) -> list[str]:
        report = report_text(item, reply_text(self._key, item))
        return [*self._rules.scorer.texts(item.case.reference), report]

    def _save(self, page: list[Marked]) -> None:
        if judge := self._rules.judge:
            version = content_hash((judge.version, self._scoring.checker_version))
            page = list(self._sound(second_opinions(self._stores, judge, version, page)))
        if page:
            with self._database.write() as connection:
                scorings.save(connection, self._scoring, page)
        self.saved += len(page)

    def _fail(self, item: Unscored, why: str) -> None:
        self._failures.append(f"Case {item.case_id}: {why}")
