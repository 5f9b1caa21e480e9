"""Every row that is about a patient, table by table. The caller owns the transaction."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

import msgspec
import sqlalchemy as sa

from cxreval.domain.audit import ERASED
from cxreval.domain.cases import Case
from cxreval.domain.versions import content_hash
from cxreval.store.datasets import all_cases
from cxreval.store.tables.audit import audit_subjects
from cxreval.store.tables.datasets import case_contents, dataset_cases, dataset_tags, datasets
from cxreval.store.tables.digests import digests
from cxreval.store.tables.improve import reviews
from cxreval.store.tables.readings import readings
from cxreval.store.tables.runs import attempts, items, judgements, masks, replies, runs
from cxreval.store.tables.scores import flags, score_details, scores, scorings, verdicts

Condition = sa.ColumnElement[bool]

IMPERSONAL = frozenset(
    {
        *("properties", "picture_places", "versions"),  # Settings.
        *("accounts", "api_tokens", "browser_sessions", "sign_in_attempts"),  # Staff.
        *("tickets", "holds", "paces", "workers"),  # Runs' ids and positions.
        *("scorings", "experiments"),  # Versions, and figures over many patients.
        "audit_events",  # Aliases, which mean nothing without `audit_subjects`.
    }
)
"""A table is here, or in `MENDED`, or `Traces.rules` has a rule for it. A test insists."""

MENDED = (datasets.c.note, runs.c.message)
"""Free text that may name a case, in rows that stay."""

_decode_case = msgspec.json.Decoder(Case).decode


class Traces:
    """What one database holds of some patients, who are given by their pseudonyms."""

    def __init__(self, connection: sa.Connection, patients: Collection[str]) -> None:
        self._connection = connection
        self._patients = list(patients)
        # A control case has a tag for the patient whose film it borrows.
        tagged = sa.select(*dataset_tags.c["dataset_id", "case_id"])
        borrowing = sa.select(dataset_cases.c.case_hash).where(
            sa.tuple_(*dataset_cases.c["dataset_id", "case_id"]).in_(
                tagged.where(dataset_tags.c.value.in_(self._patients))
            )
        )
        named = case_contents.c.patient.in_(self._patients) | case_contents.c.hash.in_(borrowing)
        rows = connection.execute(sa.select(*case_contents.c["hash", "content"]).where(named))
        self._cases = {digest: _decode_case(content) for digest, content in rows}
        self._names = {*patients, *(case.id for case in self.cases)}
        self._is_member = _among(dataset_cases.c.case_hash, self._cases)
        self._members = sa.select(*dataset_cases.c["dataset_id", "case_id"]).where(self._is_member)
        asked = sa.tuple_(items.c.run_id, items.c.case_id).in_(self._in_each(runs))
        self._items = sa.select(*items.c["run_id", "position"]).where(asked).correlate(None)
        keys = sa.union(
            self._items.with_only_columns(items.c.reply_key),
            sa.select(replies.c.key).where(replies.c.patient.in_(self._patients)),
        )
        self._reply_keys = connection.scalars(keys).all()

    @property
    def cases(self) -> Collection[Case]:
        """Every stored state of each."""
        return self._cases.values()

    def other_cases(self) -> Iterator[Case]:
        return all_cases(self._connection, ~_among(case_contents.c.hash, self._cases))

    @cached_property
    def dataset_ids(self) -> set[int]:
        return set(self._connection.scalars(self._members))

    def sealed_replies(self) -> Collection[bytes]:
        query = sa.select(replies.c.sealed).where(_among(replies.c.key, self._reply_keys))
        return self._connection.scalars(query).all()

    def rules(
        self, text_keys: Collection[str], pictures: Collection[str]
    ) -> dict[sa.Table, Condition]:
        """What to delete, in an order in which each condition can still be worked out.

        `text_keys` begin the keys of their texts' readings.
        """
        scored = self._scored()

        def of_score(table: sa.Table) -> Condition:
            return sa.tuple_(table.c.scoring_id, table.c.position).in_(scored)

        length = len(next(iter(text_keys), ""))
        return {
            reviews: reviews.c.patient.in_(self._patients)
            | _among(reviews.c.reply_key, self._reply_keys),
            **{table: of_score(table) for table in (flags, verdicts, score_details, scores)},
            masks: _among(masks.c.reply_key, self._reply_keys),
            judgements: _among(judgements.c.reply_key, self._reply_keys),
            replies: _among(replies.c.key, self._reply_keys),
            attempts: sa.tuple_(attempts.c.run_id, attempts.c.position).in_(self._items),
            items: sa.tuple_(items.c.run_id, items.c.position).in_(self._items),
            dataset_tags: sa.tuple_(*dataset_tags.c["dataset_id", "case_id"]).in_(self._members),
            dataset_cases: self._is_member,
            case_contents: _among(case_contents.c.hash, self._cases),
            readings: _among(sa.func.substr(readings.c.key, 1, length, type_=sa.Text), text_keys),
            # Another test set may use the same id for a case of someone else.
            audit_subjects: audit_subjects.c.value.in_({*self._names, *pictures})
            & audit_subjects.c.value.not_in(sa.select(dataset_cases.c.case_id)),
            # Only a cache, in which all patients are packed together.
            digests: sa.true(),
        }

    def erase(self, text_keys: Collection[str], pictures: Collection[str]) -> None:
        """Delete their rows, leaving test sets and runs consistent."""
        connection, changed = self._connection, self.dataset_ids
        for table, condition in self.rules(text_keys, pictures).items():
            connection.execute(table.delete().where(condition))
        for dataset_id in changed:
            _count_again(connection, dataset_id)
        _outdate_scorings(connection, changed)
        _strike_out(connection, changed, self._names)

    def _in_each(self, table: sa.Table) -> sa.Select[int, str]:
        """Each run or scoring with each of their cases in its version of the test set."""
        same = dataset_cases.c.dataset_id == table.c.dataset_id
        query = sa.select(table.c.id, dataset_cases.c.case_id).join_from(table, dataset_cases, same)
        return query.where(self._is_member).correlate(None)

    def _scored(self) -> sa.Select[int, int]:
        """The items that asked about them, and those that were scored against their references."""
        query = sa.select(scorings.c.id, items.c.position).correlate(None)
        query = query.join_from(scorings, items, items.c.run_id == scorings.c.run_id)
        return query.where(
            items.c.case_id.in_({case.id for case in self.cases}),
            sa.tuple_(items.c.run_id, items.c.position).in_(self._items)
            | sa.tuple_(scorings.c.id, items.c.case_id).in_(self._in_each(scorings)),
        )


def _among(column: sa.ColumnElement[str], hashes: Collection[str]) -> Condition:
    """Written into the statement, since both databases limit the number of parameters."""
    return column.in_(sa.bindparam(None, list(hashes), expanding=True, literal_execute=True))


def _count_again(connection: sa.Connection, dataset_id: int) -> None:
    """The version keeps its number, and gets the hash that an import of the rest would have."""
    query = sa.select(dataset_cases.c.case_hash).where(dataset_cases.c.dataset_id == dataset_id)
    left = sorted(connection.scalars(query))
    version = datasets.update().where(datasets.c.id == dataset_id)
    connection.execute(version.values(size=len(left), hash=content_hash(left)))


def _outdate_scorings(connection: sa.Connection, dataset_ids: Collection[int]) -> None:
    """A running server holds scores in memory, by revision. A run with none left shows none."""
    affected = sa.select(runs.c.id).where(runs.c.dataset_id.in_(dataset_ids))
    stale = scorings.c.dataset_id.in_(dataset_ids) | scorings.c.run_id.in_(affected)
    connection.execute(scorings.update().where(stale).values(revision=scorings.c.revision + 1))
    emptied = ~sa.exists().where(scores.c.scoring_id == runs.c.scoring_id)
    connection.execute(runs.update().where(emptied).values(scoring_id=None))


def _strike_out(connection: sa.Connection, dataset_ids: Collection[int], names: set[str]) -> None:
    """Only where they were, and never a bare small number, which is more likely a count."""
    telling = sorted((n for n in names if not re.fullmatch(r"\d{1,3}", n)), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, telling))})(?![\w-])", re.ASCII)
    for column, owner in zip(MENDED, (datasets.c.id, runs.c.dataset_id), strict=True):
        table = column.table
        rows = connection.execute(sa.select(table.c.id, column).where(owner.in_(dataset_ids)))
        for row_id, text in rows.all():
            if (mended := pattern.sub(ERASED, text)) != text:
                same = table.update().where(table.c.id == row_id)
                connection.execute(same.values({column: mended}))
