"""Public collections that have reports: Open-i and MIMIC-CXR."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from cxreval.datasets.exclusions import Ledger, Reason
from cxreval.datasets.readers.collections import Listed, pictures_among
from cxreval.datasets.sources.base import SourceFile
from cxreval.datasets.studies import Study, report_text, rows_of
from cxreval.domain.errors import InputError
from cxreval.files.columns import Column
from cxreval.files.text import decode_text

MIMIC_REPORT = re.compile(r"(?:^|/)(p\d{8})/(s\d{8})\.txt$")

_MIMIC_PICTURE = re.compile(r"/(s\d{8})/[^/]+$")
_MIMIC_TABLE = re.compile(r"mimic-cxr-[\d.]+-(metadata|split)\.csv(\.gz)?")
_MIMIC_VIEWS = {"PA": "PA", "AP": "AP", "LATERAL": "LATERAL", "LL": "LATERAL"}
_HEADING = re.compile(r"^[ \t]*([A-Z][A-Z /()-]{3,40}):", re.MULTILINE)
_INDICATION = re.compile(r"INDICATION|HISTORY|REASON|CLINICAL")
_NOT_THE_READING = re.compile(r"COMPARISON|TECHNIQUE|^EXAM|NOTIFICATION|WET READ|^DATE")


def is_openi(file: SourceFile) -> bool:
    return file.suffix == ".xml" and b"<eCitation" in file.read().replace(b"\0", b"")


def read_openi(files: Sequence[SourceFile], ledger: Ledger) -> Iterator[Listed]:
    for file in files:
        with ledger.excluding(Reason.UNREADABLE_FILE, file.name):
            listed = _openi_study(file)
            if listed.study.reference:
                yield listed
            else:
                listed.study.exclude(ledger, Reason.NO_TEXT)


def _openi_study(file: SourceFile) -> Listed:
    text = decode_text(file.read(), file.name).strip()
    if "<!ENTITY" in text:
        raise InputError(f"{file.name}: defines XML entities, which no Open-i report does.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{file.name}: not valid XML near line {error.position[0]}.") from None
    uid = root.find("uId")
    if uid is None or not (case_id := uid.get("id", "").strip()):
        raise InputError(f"{file.name}: has no <uId>, so it is not an Open-i report.")
    parts = {
        part.get("Label", "").upper(): " ".join("".join(part.itertext()).split())
        for part in root.iter("AbstractText")
    }
    study = Study(
        file=file.name,
        id=case_id,
        reference=report_text(parts.get("FINDINGS", ""), parts.get("IMPRESSION", "")),
        patient=f"openi {case_id}",
        indication=parts.get("INDICATION", ""),
        public=True,
    )
    return Listed(study, {image.get("id", ""): None for image in root.iter("parentImage")})


def read_mimic(
    files: Sequence[SourceFile], pictures: Sequence[SourceFile], ledger: Ledger
) -> Iterator[Listed]:
    """`p10/p10000001/s50000001.txt` is the report on the pictures in `.../s50000001/`."""
    facts = _mimic_facts(dict.fromkeys((*files, *pictures)), ledger)
    stems = defaultdict(list)
    for picture in pictures_among(pictures):
        if folder := _MIMIC_PICTURE.search(picture.name):
            stems[folder[1]].append(picture.stem)
    for file in files:
        if not (path := MIMIC_REPORT.search(file.name)):
            continue
        with ledger.excluding(Reason.UNREADABLE_FILE, file.name):
            report, indication = _mimic_sections(decode_text(file.read(), file.name))
            split = facts.get(path[2])
            study = Study(
                file=file.name,
                id=path[2],
                reference=report,
                patient=f"mimic {path[1]}",
                indication=indication,
                tags={"split": split} if split else {},
                public=True,
            )
            if report:
                yield Listed(study, {s: _MIMIC_VIEWS.get(facts.get(s, "")) for s in stems[path[2]]})
            else:
                study.exclude(ledger, Reason.NO_TEXT)


def _mimic_facts(files: Iterable[SourceFile], ledger: Ledger) -> dict[str, str]:
    """Each picture's view and each study's split, from the tables that come with the JPEG files."""
    facts: dict[str, str] = {}
    for file in files:
        if table := _MIMIC_TABLE.fullmatch(file.base):
            prefix, key, value = (
                ("", "dicom_id", "ViewPosition")
                if table[1] == "metadata"
                else ("s", "study_id", "split")
            )
            columns = (Column(key, required=True), Column(value, required=True))
            facts |= {prefix + r.text(key): r.text(value) for r in rows_of(file, columns, ledger)}
    return facts


def _mimic_sections(text: str) -> tuple[str, str]:
    """The radiologist's reading, and the indication. Lines are wrapped, so they are rejoined."""
    opening, *rest = _HEADING.split(text.rpartition("FINAL REPORT")[2])
    sections = [("", opening), *zip(rest[::2], rest[1::2], strict=True)]
    named: dict[str, list[str]] = defaultdict(list)
    for heading, body in sections:
        first, *more = [" ".join(part.split()) for part in re.split(r"\n\s*\n", body.strip())]
        if "FINDING" in heading:
            named["findings"] += (first, *more)
        elif re.search(r"IMPRESSION|CONCLUSION", heading):
            named["impression"] += (first, *more)
        elif _INDICATION.search(heading):
            named["indication"].append(first)
            named["unheaded"] += more
        else:
            # Older reports have no FINDINGS heading: the reading follows the last one.
            named["unheaded"] += more if _NOT_THE_READING.search(heading) else (first, *more)
    findings, impression, indication, unheaded = (
        " ".join(filter(None, named[name]))
        for name in ("findings", "impression", "indication", "unheaded")
    )
    return report_text(findings or unheaded, impression), indication
