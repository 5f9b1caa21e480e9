"""Gold objects as teams keep them: a file a study, or many in one file, each with `study_uid`."""

from collections.abc import Iterator

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.identifying import ACCESSION, PATIENT, STUDY_UID, identifiers_in
from cxreval.datasets.readers.cases import optional_text
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.studies import Study, place_of, rows_of
from cxreval.domain.errors import InputError
from cxreval.files.rows import AGE, INDICATION, SEX, Column
from cxreval.files.values import parse_age, parse_gold, parse_sex

_COLUMNS = (Column("findings", required=True), STUDY_UID, ACCESSION, PATIENT, AGE, SEX, INDICATION)


def read_gold(file: SourceFile, ledger: Ledger) -> Iterator[Study]:
    for row in rows_of(file, _COLUMNS, ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            identifiers = (*identifiers_in(row.values), *identifiers_in(row.extra))
            ledger.learn(identifiers)
            uid, accession = optional_text(row, "study_uid"), optional_text(row, "accession")
            if not (uid or accession):
                raise row.error("'study_uid' is missing. Add it, so that the film can be found.")
            try:
                gold = parse_gold(row.extra | row.values)
            except InputError as error:
                raise row.error(str(error)) from None
            yield Study(
                file=file.name,
                place=place_of(row, file),
                id=uid or accession,
                reference=gold,
                patient=optional_text(row, "patient"),
                age=row.parse("age", parse_age),
                sex=row.parse("sex", parse_sex),
                indication=optional_text(row, "indication"),
                identifiers=identifiers,
                study_uid=uid,
                numbers={} if uid else {"": accession},
            )
