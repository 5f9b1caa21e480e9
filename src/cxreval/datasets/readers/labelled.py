"""Public collections that have labels and no reports: CheXpert, NIH ChestX-ray14 and RSNA."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.readers.collections import Listed
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.studies import Study, place_of, rows_of
from cxreval.domain.errors import InputError
from cxreval.domain.facts import Assertion, Box, Category
from cxreval.domain.references import Label, Labels, Reference
from cxreval.files.columns import Column, Row, as_text, header_key
from cxreval.files.rows import AGE, SEX
from cxreval.files.values import parse_age, parse_id, parse_number, parse_sex, parse_view

CHEXPERT = (Column("path", required=True), Column("No Finding", required=True))
NIH = (Column("Image Index", required=True), Column("Finding Labels", required=True))
NIH_BOXES = (Column("Image Index", required=True), Column("Finding Label", required=True))
RSNA = (Column("patientId", required=True), Column("Target", required=True))

# Both NIH and RSNA give boxes in pixels of their 1024 x 1024 pictures.
_SIDE = 1024
_CHEXPERT_LABELS = {
    "Enlarged Cardiomediastinum": Category.MEDIASTINAL_WIDENING,
    "Cardiomegaly": Category.CARDIOMEGALY,
    "Lung Opacity": Category.OPACITY,
    "Lung Lesion": Category.NODULE,
    "Edema": Category.EDEMA,
    "Consolidation": Category.OPACITY,
    "Pneumonia": Category.PNEUMONIA,
    "Atelectasis": Category.ATELECTASIS,
    "Pneumothorax": Category.PNEUMOTHORAX,
    "Pleural Effusion": Category.EFFUSION,
    "Pleural Other": Category.PLEURAL_THICKENING,
    "Fracture": Category.FRACTURE,
    "Support Devices": Category.DEVICE,
}
_NIH_LABELS = {
    "atelectasis": Category.ATELECTASIS,
    "cardiomegaly": Category.CARDIOMEGALY,
    "consolidation": Category.OPACITY,
    "edema": Category.EDEMA,
    "effusion": Category.EFFUSION,
    "emphysema": Category.EMPHYSEMA,
    "fibrosis": Category.SCARRING,
    "hernia": Category.HERNIA,
    "infiltrate": Category.OPACITY,
    "infiltration": Category.OPACITY,
    "mass": Category.MASS,
    "nodule": Category.NODULE,
    "pleuralthickening": Category.PLEURAL_THICKENING,
    "pneumonia": Category.PNEUMONIA,
    "pneumothorax": Category.PNEUMOTHORAX,
}
_CHEXPERT_PATH = re.compile(r"(patient\d+)[/\\](study\d+)[/\\](view\d+_(frontal|lateral))\.\w+$")


def read_chexpert(file: SourceFile, ledger: Ledger) -> Iterator[Listed]:
    """A row a view, and the views of a study share their labels."""
    labels = [Column(name, required=True) for name in _CHEXPERT_LABELS]
    studies: dict[str, Listed] = {}
    for row in rows_of(file, (*CHEXPERT, AGE, SEX, Column("AP/PA"), *labels), ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            if not (path := _CHEXPERT_PATH.search(row.text("path"))):
                raise row.error("path: expected .../patient00001/study1/view1_frontal.jpg.")
            patient, study, picture, side = path.groups()
            view = "LATERAL" if side == "lateral" else row.parse("AP/PA", parse_view)
            case_id = f"{patient}-{study}"
            new = _study(row, file, case_id, f"chexpert {patient}", _chexpert_labels(row))
            listed = studies.setdefault(case_id, Listed(new, {}))
            listed.views[f"{patient}/{study}/{picture}"] = view
    return iter(studies.values())


def _chexpert_labels(row: Row) -> Labels:
    """A blank means that the report did not mention it, which counts as absent."""
    found: dict[Category, Assertion] = {}
    for name, category in _CHEXPERT_LABELS.items():
        assertion = row.parse(name, _chexpert_mark)
        if assertion and found.get(category) is not Assertion.PRESENT:
            found[category] = assertion
    judged = {*_CHEXPERT_LABELS.values()}
    # "Lung Lesion" is a nodule or a mass, so a mass is an error only where there is neither.
    judged |= set() if Category.NODULE in found else {Category.MASS}
    return _labels((Label(*pair) for pair in found.items()), judged)


def _chexpert_mark(value: object) -> Assertion | None:
    marks = {1.0: Assertion.PRESENT, -1.0: Assertion.POSSIBLE, 0.0: None}
    number = parse_number(value or 0)
    if number not in marks:
        raise InputError("expected 1, 0, -1 or an empty cell.")
    return marks[number]


def read_nih(file: SourceFile, box_files: Sequence[SourceFile], ledger: Ledger) -> Iterator[Listed]:
    boxes = {
        listed.study.id: listed.study.reference
        for box_file in box_files
        for listed in read_nih_boxes(box_file, ledger)
    }
    for row in rows_of(file, (*NIH, AGE, SEX, Column("View Position")), ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            case_id = row.parse("Image Index", _picture_id)
            boxed = boxes.get(case_id)
            labels = list(boxed.labels) if isinstance(boxed, Labels) else []
            unboxed = row.parse("Finding Labels", _nih_categories) - {x.category for x in labels}
            reference = _labels([*labels, *map(Label, unboxed)], _NIH_LABELS.values())
            study = _study(row, file, case_id, _nih_patient(case_id), reference)
            yield Listed(study, {case_id: row.parse("View Position", parse_view)})


def read_nih_boxes(file: SourceFile, ledger: Ledger) -> Iterator[Listed]:
    """On its own, the list of boxes speaks only of the findings that it outlines."""
    corners = (Column("x", ("Bbox [x",), required=True), *(Column(c, required=True) for c in "ywh"))

    def labels(row: Row) -> list[Label]:
        categories = row.parse("Finding Label", _nih_categories)
        return [Label(category, bbox=_box(row, corners)) for category in categories]

    for case_id, row, found in _gathered(file, (*NIH_BOXES, *corners), labels, ledger):
        reference = _labels(found, (label.category for label in found))
        yield Listed(_study(row, file, case_id, _nih_patient(case_id), reference), {case_id: None})


def _picture_id(value: object) -> str:
    return parse_id(value).removesuffix(".png")


def _nih_patient(case_id: str) -> str:
    return f"nih {case_id.partition('_')[0]}"


def _nih_categories(value: object) -> set[Category]:
    names = set(map(header_key, as_text(value).split("|"))) - {"nofinding"}
    if unknown := names - _NIH_LABELS.keys():
        raise InputError(f"{min(unknown)[:30]!r} is not one of NIH's labels, nor 'No Finding'.")
    return {_NIH_LABELS[name] for name in names}


def read_rsna(file: SourceFile, ledger: Ledger) -> Iterator[Listed]:
    """The challenge's own name for its target is "Lung Opacity"."""
    corners = [Column(name, required=True) for name in ("x", "y", "width", "height")]

    def labels(row: Row) -> list[Label]:
        target = row.parse("Target", parse_number)
        if target not in (0, 1):
            raise row.error("Target: expected 0 or 1.")
        return [Label(Category.OPACITY, bbox=_box(row, corners))] if target else []

    for case_id, row, found in _gathered(file, (*RSNA, *corners), labels, ledger):
        study = _study(row, file, case_id, f"rsna {case_id}", _labels(found, [Category.OPACITY]))
        yield Listed(study, {case_id: None})


def _gathered(
    file: SourceFile, columns: Sequence[Column], read: Callable[[Row], list[Label]], ledger: Ledger
) -> Iterator[tuple[str, Row, list[Label]]]:
    """For files with a row a box, named by the first column. One bad box costs its picture."""
    pictures = defaultdict(list)
    for row in rows_of(file, columns, ledger):
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            pictures[row.parse(columns[0].name, _picture_id)].append(row)
    for case_id, rows in pictures.items():
        with ledger.excluding(Reason.UNREADABLE_ROW, file.name):
            yield case_id, rows[0], [label for row in rows for label in read(row)]


def _box(row: Row, corners: Sequence[Column]) -> Box:
    x, y, width, height = (row.parse(column.name, parse_number) / _SIDE for column in corners)
    if not (0 <= x < 1 and 0 <= y < 1 and width > 0 and height > 0):
        raise row.error(f"the box does not lie in a picture of {_SIDE} x {_SIDE} pixels.")
    x0, y0, x1, y1 = (round(min(edge, 1.0), 6) for edge in (x, y, x + width, y + height))
    return x0, y0, x1, y1


def _labels(labels: Iterable[Label], judged: Iterable[Category]) -> Labels:
    ordered = sorted(set(labels), key=lambda label: (label.category, label.bbox or ()))
    return Labels(tuple(ordered), tuple(sorted(set(judged))))


def _study(row: Row, file: SourceFile, case_id: str, patient: str, reference: Reference) -> Study:
    # NIH lists a few patients as over 400 years old.
    absurd = re.fullmatch(r"[1-9]\d\dY?", row.text("age")) and row.text("age") > "110"
    return Study(
        file=file.name,
        place=place_of(row, file),
        id=case_id,
        reference=reference,
        patient=patient,
        age=None if absurd else row.parse("age", parse_age),
        sex=row.parse("sex", parse_sex),
        public=True,
    )
