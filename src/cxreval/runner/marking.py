"""Checking and scoring one stored reply, in whichever process has a core free."""

from dataclasses import dataclass

from cxreval.compliance import Checker, OwnIdentifiers
from cxreval.domain.errors import InputError
from cxreval.domain.flags import Flag
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.replies import Outcome
from cxreval.scoring import Readings, Scorer
from cxreval.store.marks import Marks, Unscored
from cxreval.store.sealing import Sealer

Job = tuple[Unscored, Readings | None]


def reply_text(key: WorkspaceKey, item: Unscored) -> str:
    return Sealer(key).unseal(item.sealed) if item.sealed else ""


def report_text(item: Unscored, text: str) -> str:
    """A refusal has words, but they are no report."""
    return text if Outcome(item.outcome).answered else ""


@dataclass(frozen=True)
class Marker:
    scorer: Scorer
    checker: Checker
    key: WorkspaceKey

    def __call__(self, job: Job) -> Marks | InputError:
        try:
            return self._mark(*job)
        except InputError as error:
            return error

    def _mark(self, item: Unscored, readings: Readings | None) -> Marks:
        case, text = item.case, reply_text(self.key, item)
        flags: tuple[Flag, ...] = ()
        if text:
            own = OwnIdentifiers.from_hashes(self.key, case.identifier_hashes)
            flags = self.checker.check(text, own=own)
        report = report_text(item, text)
        score = self.scorer.score(case.reference, report, case.context, readings)
        return Marks.of(case, score, flags, self._hash(report) if report else None)

    def _hash(self, report: str) -> int:
        return int.from_bytes(self.key.digest("answer", report.strip())[:8], signed=True)
