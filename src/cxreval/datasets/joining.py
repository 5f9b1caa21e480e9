"""Reports to their films, by study UID or accession number. A doubtful join is never made."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.films import Examination
from cxreval.datasets.studies import Study


class _Index:
    def __init__(self, examinations: Iterable[Examination]) -> None:
        self.by_uid: dict[str, list[Examination]] = defaultdict(list)
        self._by_number: dict[str, list[Examination]] = defaultdict(list)
        for examination in examinations:
            self.by_uid[examination.study_uid].append(examination)
            self._by_number[_loose(examination.accession)].append(examination)
        self.by_uid.pop("", None)
        self._by_number.pop("", None)

    def numbered(self, number: str) -> list[Examination]:
        """DICOM comes before a viewer's snapshot of it, and the exact number before its like."""
        like = self._by_number.get(_loose(number), [])
        like = [one for one in like if one.films[0].header] or like
        return [one for one in like if one.accession == number] or like

    def of(self, study: Study, column: str) -> list[Examination]:
        return self.by_uid.get(study.study_uid) or [
            one
            for one in self.numbered(study.numbers.get(column, ""))
            if not (study.study_uid and one.study_uid)
        ]


def _loose(number: str) -> str:
    """Excel drops leading zeros."""
    return number.casefold().lstrip("0") or number


def join(
    studies: Sequence[Study], examinations: Sequence[Examination], ledger: Ledger
) -> Iterator[Study]:
    """Each study that has films, with them. The DICOM's spelling of a number is the true one."""
    index = _Index(examinations)
    column = _accession_column(studies, index)
    used: set[Examination] = set()
    matches = [(study, index.of(study, column)) for study in studies]
    if not any(found for _, found in matches):
        ledger.hints.append(_unlike((s.numbers.get(column, "") for s in studies), examinations))
    agreed = [_same_patient(study, found[0]) for study, found in matches if found]
    # Where the RIS and the PACS number their patients alike, a difference shows a wrong join.
    numbered_alike = agreed.count(True) > 3 * agreed.count(False)
    for study, found in matches:
        used.update(found)
        if not found:
            study.exclude(ledger, Reason.NO_FILM)
        elif len({(one.patient, _unvouched_number(study, one)) for one in found}) > 1:
            study.exclude(ledger, Reason.AMBIGUOUS, "Add a column with the study UID.")
        elif numbered_alike and _same_patient(study, found[0]) is False:
            study.exclude(ledger, Reason.OTHER_PATIENT, "Correct it, or give the study UID.")
        elif not any(film.is_frontal for one in found for film in one.films):
            study.exclude(ledger, Reason.NO_FRONTAL)
        else:
            yield _joined(study, study.numbers.get(column, ""), found, ledger)
    for one in examinations:
        if one not in used:
            reason = Reason.NO_REPORT if one.films[0].header else Reason.OTHER_FILE
            ledger.skip_file(reason, one.films[0].file.name)


def _unlike(numbers: Iterable[str], examinations: Sequence[Examination]) -> str:
    """Why nothing joined. The shapes of the numbers show a prefix or a wrong column, and no one."""

    def shape(values: Iterable[str]) -> str:
        shapes = Counter(re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "A", v[:40])) for v in values)
        commonest = max(shapes, key=shapes.__getitem__, default="")
        return f"shaped like {commonest!r}" if commonest else "empty"

    if not (films := [one.accession for one in examinations if one.films[0].header]):
        return "No DICOM radiograph of the chest was found for these reports. Check --images."
    return (
        f"No study UID or accession number matches. The reports' numbers are {shape(numbers)}, "
        f"and the films' are {shape(films)}. A sheet's column is named with --column."
    )


def _same_patient(study: Study, examination: Examination) -> bool | None:
    """None where either side names no patient, or a UID vouches for the join."""
    if not (study.patient and examination.patient) or (study.study_uid and examination.study_uid):
        return None
    numbers = (study.patient, *(identifier.value for identifier in study.identifiers))
    return _loose(examination.patient) in map(_loose, numbers)


def _unvouched_number(study: Study, examination: Examination) -> str:
    """Without a UID to vouch for them, films with different numbers are different studies."""
    return "" if study.study_uid and examination.study_uid else examination.accession


def _accession_column(studies: Sequence[Study], index: _Index) -> str:
    """Hospitals differ in which of their numbers goes into the DICOM: the one that matches most."""
    matches: Counter[str] = Counter()
    for study in studies:
        for column, number in study.numbers.items():
            matches[column] += bool(index.numbered(number))
    return max(matches, key=matches.__getitem__, default="")


def _joined(study: Study, number: str, found: Sequence[Examination], ledger: Ledger) -> Study:
    films = tuple(film for one in found for film in one.films)
    if study.sex and any(f.header and f.header.sex not in (None, study.sex) for f in films):
        ledger.notes["sex differs between report and film"] += 1
    first = found[0]
    return replace(
        study,
        films=films,
        patient=study.patient if study.has_own_id else first.patient or study.patient,
        study_uid=first.study_uid,
        id=study.id if study.has_own_id or not number else first.accession or number,
    )
