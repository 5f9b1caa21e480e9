"""The one step from an identified study to a case that may be stored."""

import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from cxreval.compliance import Scrubber, identifier_hashes
from cxreval.datasets.identifying import identifier_kind, is_mere_label
from cxreval.datasets.names import Roster, names_in_path
from cxreval.datasets.pictures import Stored
from cxreval.datasets.studies import Film, Study
from cxreval.domain.cases import PSEUDONYM, Case, Picture, patient_pseudonym, replacement_id
from cxreval.domain.facts import Box
from cxreval.domain.identifiers import Identifier
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.references import Gold, Labels, reference_text
from cxreval.domain.versions import content_hash
from cxreval.files.columns import means
from cxreval.files.rows import AGE
from cxreval.imaging.header import MAX_AGE

_COUNTER = re.compile(r"[0-9]{1,3}")
_FILE_NAME = re.compile(r"\S*[_/\\]\S*")
_GREAT_AGE = re.compile(r"0?(?:9[0-9]|1[0-4][0-9])(?![0-9])")
_ONLY_PLACEHOLDERS = re.compile(r"(?:\[[A-Z]+\]|[^\w\[])+")


def with_headers(study: Study) -> Study:
    """Add what the films' headers know. What the source says of the patient comes first."""
    films = [_with_header(film) for film in study.films]
    films.sort(key=lambda film: not film.is_frontal)
    headers = [film.header for film in films if film.header]
    # Devices number their studies 1, 2, 3, and so do people their cases.
    found = (i for header in headers for i in header.identifiers if not _COUNTER.fullmatch(i.value))
    identifiers = (*study.identifiers, *found)
    ages = (study.age, *(header.age for header in headers))
    return replace(
        study,
        films=tuple(films),
        patient=study.patient or next((h.patient_id for h in headers if h.patient_id), ""),
        view=study.view or (films[0].view if films else None),
        age=next((age for age in ages if age is not None), None),
        sex=study.sex or next((header.sex for header in headers if header.sex), None),
        identifiers=tuple(i for i in dict.fromkeys(identifiers) if not _is_pseudonym(i)),
    )


def with_mentions(study: Study, roster: Roster) -> Study:
    """Add the names in its texts that are known only from other studies, or from its paths."""
    if study.public:
        return study
    texts = (reference_text(study.reference), study.source_report or "", study.indication)
    text = "\n".join((study.id, *texts, *study.tags.values()))
    in_paths = (name for film in study.films for name in names_in_path(film.file.name))
    mentioned = (*roster.mentioned_in(text), *(n for n in in_paths if Scrubber([n]).holds(text)))
    return replace(study, identifiers=(*study.identifiers, *mentioned))


def _with_header(film: Film) -> Film:
    header = film.header or film.file.header()
    return Film(film.file, film.view or (header.view if header else None), header)


def _is_pseudonym(identifier: Identifier) -> bool:
    """An exported test set must come back as it left."""
    return PSEUDONYM.fullmatch(identifier.value) is not None


def anonymise(study: Study, stored: Sequence[Stored], key: WorkspaceKey) -> Case:
    """`stored` holds the picture of each of the study's films."""
    identifiers = () if study.public else study.identifiers
    text = _Text(key, Scrubber(identifiers), stored[0] if stored else None)
    reference = study.reference
    report = reference if isinstance(reference, str) else study.source_report
    pictures = tuple(
        Picture(picture.name, film.view) for picture, film in zip(stored, study.films, strict=True)
    )
    # Ids such as "c1" recur in unrelated test sets, whose patients must not become one.
    stranger = content_hash((study.id, [p.name for p in pictures] or reference_text(reference)))
    keeps_id = study.public or (study.has_own_id and text.keeps_id(study.id))
    return Case(
        id=study.id if keeps_id else replacement_id(key, study.id),
        patient=patient_pseudonym(key, study.patient or stranger),
        report=report and text.scrub(report),
        gold=text.gold(reference) if isinstance(reference, Gold) else None,
        labels=text.labels(reference) if isinstance(reference, Labels) else None,
        gold_status=study.gold_status,
        pictures=pictures,
        view=study.view and text.scrub(study.view),
        age=None if study.age is None else min(study.age, MAX_AGE),
        sex=study.sex,
        indication=text.scrub(study.indication),
        tags={text.scrub(name): text.tag(name, value) for name, value in study.tags.items()},
        identifier_hashes=identifier_hashes(key, identifiers),
    )


class _Text:
    """Rewrites one study's texts, and moves its boxes to where the first picture shows them."""

    def __init__(self, key: WorkspaceKey, scrubber: Scrubber, first: Stored | None) -> None:
        self._key = key
        self._scrubber = scrubber
        self._first = first

    def scrub(self, text: str) -> str:
        # PostgreSQL cannot store NUL, and a report reads the same whatever its line ends.
        return text and self._scrubber.scrub(re.sub(r"\r\n?", "\n", text).replace("\0", "")).strip()

    def keeps_id(self, value: str) -> bool:
        if PSEUDONYM.fullmatch(value):
            return True
        return not self._scrubber.holds(value) and is_mere_label(value)

    def tag(self, name: str, value: str) -> str:
        """A value that is an identifier gets a pseudonym, so that results can still be sliced."""
        if PSEUDONYM.fullmatch(value):
            return value
        if means(name, AGE) and _GREAT_AGE.match(value):
            return "90+"
        if not (
            identifier_kind(name) or (_FILE_NAME.fullmatch(value) and any(names_in_path(value)))
        ):
            rest = self.scrub(value)
            emptied = rest != value and _ONLY_PLACEHOLDERS.fullmatch(rest)
            if not emptied and not self._scrubber.holds(rest):
                return rest
        return self._key.pseudonym("tag", value)

    def gold(self, gold: Gold) -> Gold:
        placed = (structs.replace(one, bbox=self._placed(one.bbox)) for one in gold.findings)
        return structs.replace(gold, findings=tuple(placed)).rewritten(self.scrub)

    def labels(self, labels: Labels) -> Labels:
        placed = (structs.replace(one, bbox=self._placed(one.bbox)) for one in labels.labels)
        return Labels(tuple(placed), labels.judged)

    def _placed(self, box: Box | None) -> Box | None:
        return self._first.geometry.place(box) if box and self._first else box
