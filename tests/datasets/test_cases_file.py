import io
import json
import os

import msgspec
import pytest
from PIL import Image

from cxreval.domain.cases import replacement_id
from cxreval.domain.errors import InputError, NotFoundError, UsageError
from cxreval.domain.facts import Priority
from cxreval.domain.references import Sex
from tests.support.dicom import dicom_bytes, png_bytes, write_dicom
from tests.support.runs import command, configure, rows
from tests.support.sources import imported, write_lines, write_sheet

GOOD = {"id": "c1", "reference": "左侧少量胸腔积液。"}
FINDING = {"anatomy": "左肺下叶", "appearance": "片状影", "priority": "high"}


def test_every_field_arrives(each_database, workspace, tmp_path):
    write_dicom(tmp_path / "films/c1.dcm")
    (tmp_path / "c2.png").write_bytes(png_bytes(2))
    first = GOOD | {"images": ["films\\c1.dcm"], "patient": "p7", "age": "3月", "sex": "男"}
    first |= {"view": "ap", "indication": "气促", "tags": {"site": "A", "year": 3}}
    gold = {"study_uid": "1.2.3.4", "findings": [FINDING], "overall_impression": "感染。"}
    second = {"id": 2, "images": "c2.png", "reference": gold, "patient": "p7", "age": 97}

    result, (a, b) = imported(workspace, write_lines(tmp_path / "cases.jsonl", [first, second]))

    assert (result.version.label, result.exclusions) == ("set@1", ())
    assert (a.id, a.reference, a.age, a.sex) == ("c1", GOOD["reference"], 0.25, Sex.MALE)
    assert (a.view, a.indication, a.tags) == ("AP", "气促", {"site": "A", "year": "3"})
    assert a.patient == b.patient == workspace.home.key.pseudonym("patient", "p7")
    assert (b.id, b.age, b.gold.study_uid) == ("2", 90, None)
    assert b.gold.findings[0].priority is Priority.HIGH
    assert Image.open(io.BytesIO(workspace.home.images.get(a.pictures[0].name))).mode == "L"


def test_the_header_fills_in_what_the_line_leaves_out(workspace, tmp_path):
    write_dicom(tmp_path / "side.dcm", seed=1, ViewPosition="LL")
    write_dicom(tmp_path / "front.dcm", seed=1)
    source = write_lines(tmp_path / "cases.jsonl", [GOOD | {"images": ["side.dcm", "front.dcm"]}])
    _, (case,) = imported(workspace, source)
    assert (case.age, case.sex, case.view) == (61, Sex.FEMALE, "PA")
    assert [picture.view for picture in case.pictures] == ["PA", "LATERAL"]
    assert case.patient == workspace.home.key.pseudonym("patient", "MRN0000001")


BAD = {
    "corrupt image": ({"id": "c2", "images": ["cut.dcm"]}, "line 2: cut.dcm: undecodable image"),
    "not an image": ({"id": "c2", "images": ["text.png"]}, "line 2: text.png: not an image"),
    "missing file": ({"id": "c2", "images": ["gone.png"]}, "line 2: gone.png: missing image"),
    "duplicate id": ({}, "line 2: duplicate id 'c1', first used at cases.jsonl, line 1"),
    "malformed line": ('{"id": "c2", "reference": ', "line 2: not valid JSON"),
    "not an object": ("[1]", "line 2: expected a JSON object"),
    "no reference": ('{"id": "c2"}', "line 2: the key 'reference' is missing"),
    "empty reference": ({"id": "c2", "reference": " "}, "line 2: reference: is empty"),
    "empty id": ({"id": ""}, "line 2: id: is empty"),
    "bad age": ({"id": "c2", "age": "old"}, "line 2: age: not an age"),
    "bad tags": ({"id": "c2", "tags": [1]}, "line 2: tags: expected an object"),
    "bad images": ({"id": "c2", "images": 5}, "line 2: images: expected a list"),
    "bad box": (
        {"id": "c2", "reference": {"findings": [FINDING | {"bbox": [5, 5, 90, 90]}]}},
        "line 2: reference: finding 1: bbox must be",
    ),
}


@pytest.mark.parametrize("fault", BAD)
def test_one_bad_line_is_named_and_nothing_is_saved(workspace, tmp_path, fault):
    line, message = BAD[fault]
    (tmp_path / "cut.dcm").write_bytes(dicom_bytes()[:-9000])
    (tmp_path / "text.png").write_bytes(b"hello")
    lines = [GOOD, line if isinstance(line, str) else GOOD | line, GOOD | {"id": "c3"}]
    with pytest.raises(InputError) as refusal:
        imported(workspace, write_lines(tmp_path / "cases.jsonl", lines))
    assert f"cases.jsonl, {message}" in str(refusal.value)
    assert workspace.datasets.list() == []


def test_the_command_lists_all_faults_at_once_and_keeps_the_old_version(workspace, tmp_path):
    before, _ = imported(workspace, write_lines(tmp_path / "cases.jsonl", [GOOD]))
    (tmp_path / "cut.dcm").write_bytes(dicom_bytes()[:-9000])
    faults = [{"id": "c2", "images": ["cut.dcm"]}, {"id": "c3", "images": ["gone.png"]}, {}]
    source = write_lines(tmp_path / "cases.jsonl", [GOOD, *(GOOD | f for f in faults), "{oops"])

    result = command(workspace, "dataset", "import", source, "--name", "set", "--json")

    assert (result.returncode, result.stdout) == (1, "")
    assert all(word in result.stderr for word in ("cut.dcm", "gone.png", "'c1'", "line 5"))
    assert workspace.datasets.list() == [before.version]


def test_a_message_shows_a_label_that_the_import_would_keep_and_no_record_number(
    workspace, tmp_path
):
    paths = ["CXR303_IM-1404-1001.png", "83920571.png"]
    source = write_lines(tmp_path / "cases.jsonl", [GOOD | {"images": paths}])
    with pytest.raises(InputError, match=r"(?s)CXR303_IM-1404-1001\.png.* \[ID\]\.png"):
        imported(workspace, source)


def test_versions_follow_content(workspace, tmp_path):
    other = GOOD | {"id": "c2"}
    first, _ = imported(workspace, write_lines(tmp_path / "a.jsonl", [GOOD, other]))
    again, _ = imported(workspace, write_lines(tmp_path / "b.jsonl", [other, GOOD]))
    changed, _ = imported(workspace, write_lines(tmp_path / "a.jsonl", [GOOD]))
    assert (first.is_new, again.is_new, again.version) == (True, False, first.version)
    assert changed.version.label == "set@2"
    assert [case.id for case in workspace.datasets.cases("set@1")] == ["c1", "c2"]
    with pytest.raises(NotFoundError, match="newest version is set@2"):
        workspace.datasets.get("set@3")
    with pytest.raises(UsageError, match="cannot name a test set"):
        imported(workspace, tmp_path / "a.jsonl", "a@1")


def test_an_export_imports_as_it_left(workspace, tmp_path):
    write_dicom(tmp_path / "a.dcm", seed=5)
    lines = [
        GOOD | {"id": "ACC0000005", "images": ["a.dcm"], "tags": {"mrn": "778899"}},
        {"id": "c2", "reference": {"findings": [FINDING | {"bbox": [0.1, 0.2, 0.3, 0.4]}]}},
        {"id": "c3", "reference": {"labels": [{"category": "mass"}], "judged": ["mass"]}},
    ]
    imported(workspace, write_lines(tmp_path / "cases.jsonl", lines))
    exported = rows(command(workspace, "dataset", "export", "set"))
    imported(workspace, write_lines(workspace.root / "again.jsonl", exported), "again")
    again = json.loads(msgspec.json.encode(list(workspace.datasets.export("again"))))
    assert again == exported
    assert exported[1]["reference"]["critical_findings_present"] is False


@pytest.mark.parametrize(
    ("case_id", "kept"),
    [
        ("film-01", True),
        ("CXR1024", True),
        ("17", True),
        ("00000013_005", True),
        ("张三_001", False),
        ("pa_john_smith_01", False),
        ("zhangwei-2", False),
        ("ACC0000003", False),
        ("pa_mrn0000003_1", False),
        ("testpatient-front", False),
        ("2.25.7001000003", False),
        ("13812345678", False),
    ],
)
def test_an_id_is_kept_unless_it_identifies(workspace, tmp_path, case_id, kept):
    write_dicom(tmp_path / "a.dcm", seed=3, StudyID="17")
    source = write_lines(tmp_path / "cases.jsonl", [GOOD | {"id": case_id, "images": ["a.dcm"]}])
    _, (case,) = imported(workspace, source)
    assert case.id == (case_id if kept else replacement_id(workspace.home.key, case_id))


def test_a_tag_that_identifies_still_tells_its_values_apart(workspace, tmp_path):
    readers = ("Okonkwo", "Lindqvist", "Okonkwo")
    lines = [GOOD | {"id": n, "tags": {"radiologist": name}} for n, name in enumerate(readers)]
    _, cases = imported(workspace, write_lines(tmp_path / "cases.jsonl", lines))
    a, b, c = (case.tags["radiologist"] for case in cases)
    assert a == c != b
    assert not {a, b} & set(readers)


def test_tags_hold_no_name_in_a_path_and_no_great_age(workspace, tmp_path):
    tags = {"file": "张三_001.dcm", "age": "95", "site": "江苏", "set": "lung_nodules"}
    _, (case,) = imported(workspace, write_lines(tmp_path / "a.jsonl", [GOOD | {"tags": tags}]))
    hidden = workspace.home.key.pseudonym("tag", tags["file"])
    assert case.tags == tags | {"file": hidden, "age": "90+"}


def test_unknown_patients_stay_apart(workspace, tmp_path):
    _, (a, b) = imported(workspace, write_lines(tmp_path / "a.jsonl", [GOOD, GOOD | {"id": "c2"}]))
    _, (c,) = imported(workspace, write_lines(tmp_path / "b.jsonl", [GOOD | {"reference": "正常"}]))
    assert len({a.patient, b.patient, c.patient}) == 3


def test_boxes_follow_the_film_into_its_padding(workspace, tmp_path):
    Image.open(io.BytesIO(png_bytes())).resize((64, 128)).save(tmp_path / "tall.png")
    configure(workspace, "[render]\nsize = 128\npad = true")
    gold = {"findings": [FINDING | {"bbox": [0, 0, 1, 0.5]}]}
    line = {"id": "c1", "images": ["tall.png"], "reference": gold}
    _, (case,) = imported(workspace, write_lines(tmp_path / "cases.jsonl", [line]))
    assert case.gold.findings[0].bbox == (0.25, 0, 0.75, 0.5)


def test_a_table_can_be_a_cases_file_with_its_images_elsewhere(workspace, tmp_path):
    write_dicom(tmp_path / "films/a.dcm")
    table = [["ID", "Image", "Reference"], ["c1", "a.dcm", "No pneumothorax."]]
    source = write_sheet(tmp_path / "cases.xlsx", table)
    _, (case,) = imported(workspace, source, images=tmp_path / "films")
    assert (case.id, case.reference, len(case.pictures)) == ("c1", "No pneumothorax.", 1)


def test_cases_without_paths_find_their_films_by_study_uid(workspace, tmp_path):
    write_dicom(tmp_path / "films/x", seed=1)
    lines = [
        {"id": f"c{n}", "reference": {"study_uid": f"2.25.700100000{n}", "findings": []}}
        for n in (1, 2)
    ]
    with pytest.raises(InputError, match="line 2: missing image"):
        imported(workspace, write_lines(tmp_path / "a.jsonl", lines), images=tmp_path / "films")
    source = write_lines(tmp_path / "a.jsonl", lines[:1])
    _, (case,) = imported(workspace, source, images=tmp_path / "films")
    assert (case.id, len(case.pictures)) == ("c1", 1)


def test_a_film_replaced_under_the_same_name_is_rendered_again(workspace, tmp_path):
    source = write_lines(tmp_path / "cases.jsonl", [GOOD | {"images": ["a.dcm"]}])
    before = write_dicom(tmp_path / "a.dcm", seed=1).stat()
    _, (first,) = imported(workspace, source)
    os.utime(write_dicom(tmp_path / "a.dcm", seed=2), ns=(before.st_atime_ns, before.st_mtime_ns))
    _, (second,) = imported(workspace, source)
    assert first.pictures != second.pictures


def test_a_lost_picture_is_restored_by_importing_again(workspace, tmp_path):
    write_dicom(tmp_path / "a.dcm")
    source = write_lines(tmp_path / "cases.jsonl", [GOOD | {"images": ["a.dcm"]}])
    _, (case,) = imported(workspace, source)
    workspace.home.images.path(case.pictures[0].name).write_bytes(b"")
    imported(workspace, source)
    assert workspace.home.images.get(case.pictures[0].name).startswith(b"\x89PNG")
