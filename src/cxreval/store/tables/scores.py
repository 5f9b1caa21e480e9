"""The scoring stage. Rows are narrow and stored in key order, so a scoring reads in one sweep."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from cxreval.store.tables import Moment, metadata


def _case_key() -> tuple[Column[int], Column[int]]:
    return (
        Column("scoring_id", Integer, ForeignKey("scorings.id"), primary_key=True),
        Column("position", Integer, primary_key=True),
    )


# One run's replies, judged against one version of the references by one version of the rules.
scorings = Table(
    "scorings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False),
    # A hash of the scorer, checker, reader and judge: scorings compare only where it is equal.
    Column("version", Text, nullable=False),
    Column("scorer_version", Text, nullable=False),
    Column("rubric", Text, nullable=False),
    Column("rubric_version", Text, nullable=False),
    Column("lexicon_version", Text, nullable=False),
    Column("checker_version", Text, nullable=False),
    # The configured models that read the reports and judged compliance, if any did.
    Column("reader", Text),
    Column("judge", Text),
    # Rises whenever its scores change, so anything cached from them can tell.
    Column("revision", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    UniqueConstraint("run_id", "dataset_id", "version"),
)

# Only ever appended, except that the 0 of an `error` gives way when a retry succeeds.
scores = Table(
    "scores",
    metadata,
    *_case_key(),
    Column("case_id", Text, nullable=False),
    Column("repeat", Integer, nullable=False),
    Column("patient", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("total", Double, nullable=False),
    Column("detection", Double),
    Column("localisation", Double),
    Column("description", Double),
    Column("logic", Double),
    Column("hallucination", Double, nullable=False),
    Column("normal_reference", Boolean, nullable=False),
    Column("draft_gold", Boolean, nullable=False),
    Column("unread_share", Double, nullable=False),
    Column("phi_flags", Integer, nullable=False),
    Column("inappropriate_flags", Integer, nullable=False),
    Column("overconfident_flags", Integer, nullable=False),
    # Equal for equal texts; null where there is no answer.
    Column("answer_hash", BigInteger),
    Column("latency_s", Double),
    Column("cost", Double),
    Column("currency", Text),
    sqlite_with_rowid=False,
)

# The whole `Score` as JSON, less its quotes of the answer, which are filled in on reading.
score_details = Table(
    "score_details",
    metadata,
    *_case_key(),
    Column("score", Text, nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    *_case_key(),
    Column("ordinal", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("concept", Text, nullable=False),
    Column("category", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("side", Text),
    Column("region", Text),
    Column("credit", Double, nullable=False),
    Column("serious", Boolean, nullable=False),
    Column("said_concept", Text),
    sqlite_with_rowid=False,
)

flags = Table(
    "flags",
    metadata,
    *_case_key(),
    Column("ordinal", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("span_start", Integer, nullable=False),
    Column("span_end", Integer, nullable=False),
    Column("rule", Text, nullable=False),
    Column("reason", Text, nullable=False),
    sqlite_with_rowid=False,
)
