"""A test set and a run's scores as arrays, on which every figure takes milliseconds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from cxreval.analysis.statistics import Floats
from cxreval.domain.cases import GoldStatus
from cxreval.domain.facts import Priority
from cxreval.domain.flags import FlagKind
from cxreval.domain.replies import Outcome
from cxreval.domain.scores import Dimension, Score
from cxreval.store.results import Columns

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

AGE_GROUPS = {"0-17": 18, "18-39": 40, "40-59": 60, "60-79": 80, "80+": np.inf}
"""Each with the age at which it ends."""
MOST_TAG_VALUES = 200
"""A tag with more values is a serial number rather than a subgroup. The commonest are kept."""

_FINDING_FIELDS = ("kind", "concept", "category", "priority", "region", "serious", "said_concept")


class Words(Struct, frozen=True):
    """A column with few distinct texts. A missing one is empty."""

    codes: NDArray[np.int32]
    words: list[str]

    @classmethod
    def of(cls, values: Sequence[str | None]) -> Words:
        distinct = set(values)
        words = sorted({str(value or "") for value in distinct})
        numbers = {word: number for number, word in enumerate(words)}
        code = {value: numbers[value or ""] for value in distinct}
        return cls(np.fromiter(map(code.__getitem__, values), np.int32, len(values)), words)

    def among(self, wanted: Iterable[str]) -> Mask:
        chosen = set(wanted)
        fits: Mask = np.array([word in chosen for word in self.words], bool).take(self.codes)
        return fits

    def take(self, rows: Indices) -> Words:
        return Words(self.codes[rows], self.words)

    def at(self, row: int) -> str:
        return self.words[int(self.codes[row])]


class Cohort(Struct, frozen=True):
    """One version of a test set, an entry a case."""

    ids: list[str]
    patient: Indices
    patients: int
    age: Floats
    age_group: Words
    sex: Words
    view: Words
    draft_gold: Mask
    tags: dict[str, Words]


class Findings(Struct, frozen=True):
    """An entry a verdict, in the order of the answers.

    Findings that are expected for the patient's age are left out, as no rate counts them.
    """

    answer: Indices
    kind: Words
    concept: Words
    category: Words
    priority: Words
    region: Words
    said: Words
    serious: Mask


class Answers(Struct, frozen=True):
    """An entry for each scored repeat of a case. What does not apply is NaN."""

    position: Indices
    case: Indices
    repeat: Indices
    outcome: Words
    total: Floats
    dimensions: dict[Dimension, Floats]
    normal: Mask
    unread: Floats
    flagged: dict[FlagKind, Mask]
    text_hash: NDArray[np.int64]
    latency_s: Floats
    cost: Floats
    currencies: list[str]
    findings: Findings


@dataclass(frozen=True)
class Results:
    """A run's answers beside the test set that they answer."""

    cohort: Cohort
    answers: Answers
    failing_flags: tuple[FlagKind, ...]

    def __len__(self) -> int:
        return len(self.answers.case)

    @cached_property
    def patient(self) -> Indices:
        return self.cohort.patient[self.answers.case]

    @cached_property
    def repeats(self) -> Indices:
        """How many scored answers each case of the test set has."""
        return np.bincount(self.answers.case, minlength=len(self.cohort.ids))

    @cached_property
    def weight(self) -> Floats:
        """A case counts once, however often it was asked."""
        return 1.0 / self.repeats[self.answers.case]

    @cached_property
    def answered(self) -> Mask:
        return self.answers.outcome.among(outcome for outcome in Outcome if outcome.answered)

    @cached_property
    def serious(self) -> Mask:
        """Answers with a serious error, or with no report at all."""
        return (self.count(self.answers.findings.serious) > 0) | ~self.answered

    def count(self, findings: Mask) -> Floats:
        """How many of these findings each answer has."""
        counts = np.bincount(self.answers.findings.answer, findings, len(self))
        return counts.astype(np.float64, copy=False)

    def by_case(self, values: Floats | Mask) -> Floats:
        """The mean over each case's repeats, or NaN for a case with no score."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.answers.case, values, len(self.repeats)) / self.repeats


def build_cohort(cases: Columns, tags: Columns) -> Cohort:
    ids = list(cases["case_id"])
    # Numbered by first appearance, so that the seeded resamples do not depend on the pseudonyms.
    numbers: dict[str, int] = {}
    patient = np.array([numbers.setdefault(p, len(numbers)) for p in cases["patient"]], np.intp)
    age = np.array(cases["age"], np.float64)
    # NaN sorts last, beyond even the open-ended group.
    group = np.searchsorted(list(AGE_GROUPS.values()), age, side="right")
    return Cohort(
        ids=ids,
        patient=patient,
        patients=len(numbers),
        age=age,
        age_group=Words(group.astype(np.int32), [*AGE_GROUPS, ""]),
        sex=Words.of(cases["sex"]),
        view=Words.of(cases["view"]),
        draft_gold=Words.of(cases["gold_status"]).among([GoldStatus.DRAFT]),
        tags=_tags(ids, tags),
    )


def _tags(ids: list[str], tags: Columns) -> dict[str, Words]:
    by_name: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for case, name, value in zip(tags["case_id"], tags["name"], tags["value"], strict=True):
        by_name[name][case] = value
    columns = {}
    for name, by_case in sorted(by_name.items()):
        values = list(map(by_case.get, ids))
        common = Counter(filter(None, values)).most_common(MOST_TAG_VALUES)
        kept: dict[str | None, str] = {value: f"{name}={value}" for value, _ in common}
        columns[name] = Words.of(list(map(kept.get, values)))
    return columns


def build_answers(cohort: Cohort, scores: Columns, verdicts: Columns) -> Answers:
    row_of = {case: row for row, case in enumerate(cohort.ids)}
    position = np.array(scores["position"], np.intp)
    return Answers(
        position=position,
        case=np.array([row_of[case] for case in scores["case_id"]], np.intp),
        repeat=np.array(scores["repeat"], np.intp),
        outcome=Words.of(scores["outcome"]),
        total=np.array(scores["total"], np.float64),
        dimensions={name: np.array(scores[name], np.float64) for name in Dimension},
        normal=np.array(scores["normal_reference"], bool),
        unread=np.array(scores["unread_share"], np.float64),
        flagged={kind: np.array(scores[f"{kind}_flags"], bool) for kind in FlagKind},
        text_hash=np.array([value or 0 for value in scores["answer_hash"]], np.int64),
        latency_s=np.array(scores["latency_s"], np.float64),
        cost=np.array(scores["cost"], np.float64),
        currencies=sorted(filter(None, set(scores["currency"]))),
        findings=_findings(position, verdicts),
    )


def _findings(positions: Indices, verdicts: Columns) -> Findings:
    position = np.array(verdicts["position"], np.intp)
    # A live run may have stored more verdicts since its scores were read.
    scored = np.isin(position, positions)
    rows = np.flatnonzero(scored & ~Words.of(verdicts["priority"]).among([Priority.EXPECTED]))

    def words(name: str) -> Words:
        return Words.of(verdicts[name]).take(rows)

    return Findings(
        answer=np.searchsorted(positions, position[rows]),
        kind=words("kind"),
        concept=words("concept"),
        category=words("category"),
        priority=words("priority"),
        region=words("region"),
        said=words("said_concept"),
        serious=np.array(verdicts["serious"], bool)[rows],
    )


def columns_of(scored: Sequence[tuple[str, Score]]) -> tuple[Columns, Columns]:
    """The score and verdict columns of one fixed text, scored against each of these cases."""
    scores = [score for _, score in scored]
    constant: dict[str, Any] = {
        "repeat": 0,
        "outcome": Outcome.OK,
        **dict.fromkeys(("answer_hash", "latency_s", "cost", "currency")),
        **{f"{kind}_flags": 0 for kind in FlagKind},
    }
    columns: Columns = {
        "position": range(len(scores)),
        "case_id": [case for case, _ in scored],
        **{name: [value] * len(scores) for name, value in constant.items()},
        **{name: [getattr(score.dimensions, name) for score in scores] for name in Dimension},
        **{
            name: [getattr(score, name) for score in scores]
            for name in ("total", "normal_reference", "unread_share")
        },
    }
    verdicts = [(at, verdict) for at, score in enumerate(scores) for verdict in score.verdicts]
    return columns, {
        "position": [at for at, _ in verdicts],
        **{name: [getattr(verdict, name) for _, verdict in verdicts] for name in _FINDING_FIELDS},
    }
