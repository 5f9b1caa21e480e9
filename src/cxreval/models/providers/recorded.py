"""Answers made elsewhere: a table with the columns id and text."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.replies import Outcome, Reply
from cxreval.domain.versions import content_hash
from cxreval.files.columns import NoColumnError, as_text, header_key
from cxreval.files.rows import ID, TEXT, Column, Row, read_rows
from cxreval.models.outcomes import FINISH_REASONS, finished
from cxreval.models.provider import Provider
from cxreval.models.question import Question
from cxreval.models.settings import Concurrency, ModelSettings

_ID_HEADERS = (
    *ID.headers,
    *("accession", "accession number", "accession no", "检查号", "检查编号", "study uid"),
    "study instance uid",
)
# Beside a header that names a model, a plain "report" is the radiologist's.
_TEXT_HEADERS = (
    *("text", "candidate", "candidate report", "prediction", "ai report", "model report"),
    *("generated report", "AI报告", "模型报告", "模型输出", "回答", *TEXT.aliases),
)
_OUTCOME = Column("outcome", ("finish reason", "stop reason"))
_REASONS = {header_key(reason): reason for reason in FINISH_REASONS} | {"": Outcome.OK}


class RecordedSettings(ModelSettings, frozen=True, kw_only=True):
    path: str
    id_column: str = ""
    text_column: str = ""
    concurrency: Concurrency = 256


class RecordedProvider(Provider[RecordedSettings]):
    settings_type = RecordedSettings
    needs_pictures = False

    def identity(self) -> dict[str, Any]:
        """The answers themselves, wherever the file lies and however it was saved."""
        return {"provider": "recorded", "answers": content_hash(self._answers)}

    def check(self) -> None:
        _ = self._answers

    async def send(self, question: Question) -> Reply:
        case_id = question.case_id
        # pandas writes whole numbers with a point if their column has a gap.
        pointed = self._answers.get(f"{case_id}.0") if case_id.isdecimal() else None
        reply = self._answers.get(case_id) or pointed or self._renamed.get(case_id)
        return reply or self._missing(case_id)

    def _missing(self, case_id: str) -> Reply:
        """A look-alike id may be another case's, so it is pointed out and never used."""
        advice = "Add one with its id."
        if _loosely(case_id) in self._loose_ids:
            advice = "One id differs only in letter case or leading zeros, which Excel drops."
        return Reply(
            Outcome.ERROR, detail=f"{self.settings.path} has no row for this case. {advice}"
        )

    @cached_property
    def _answers(self) -> dict[str, Reply]:
        path = self.site.resolve(self.settings.path)
        if not path.is_file():
            raise UsageError(f"{path}: no such file of recorded answers. Correct `path`.")
        columns = (
            _column("id", self.settings.id_column, _ID_HEADERS),
            _column("text", self.settings.text_column, _TEXT_HEADERS),
            _OUTCOME,
        )
        try:
            return _by_id(read_rows(path, columns))
        except NoColumnError as error:
            raise UsageError(f"{error} Or name the columns: id_column, text_column.") from None
        except InputError as error:
            raise UsageError(str(error)) from None

    @cached_property
    def _renamed(self) -> dict[str, Reply]:
        return {self.site.replacement_id(id_): reply for id_, reply in self._answers.items()}

    @cached_property
    def _loose_ids(self) -> set[str]:
        return set(map(_loosely, self._answers))


def _column(name: str, chosen: str, usual: tuple[str, ...]) -> Column:
    return Column(name, (chosen,) if chosen else usual, required=True, exact=True)


def _by_id(rows: Iterable[Row]) -> dict[str, Reply]:
    answers: dict[str, Reply] = {}
    for row in rows:
        if not (case_id := row.text("id").strip()):
            raise row.error("the id is empty. Give the id of the case that was answered.")
        reply = finished(row.parse("outcome", _finish_reason), row.text("text"))
        if answers.setdefault(case_id, reply) != reply:
            raise row.error(f"a second, different answer for {case_id!r}. Keep one.")
    return answers


def _loosely(case_id: str) -> str:
    return case_id.casefold().lstrip("0")


def _finish_reason(cell: object) -> str:
    """A column of that name may hold something else, which must not turn answers into errors."""
    reason = _REASONS.get(header_key(as_text(cell)))
    if reason is None:
        raise InputError(f"expected one of {', '.join(Outcome)}. Correct it, or rename the column.")
    return reason
