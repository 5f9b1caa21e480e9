"""A RIS sheet or a folder of gold, and a PACS export."""

import json
import os
import shutil
import sys
import zipfile

import pytest
from pydicom import uid

from cxreval.domain.cases import replacement_id
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.references import Sex
from cxreval.files.rows import Column, read_rows
from tests.support.dicom import dicom_bytes, png_bytes, write_dicom
from tests.support.runs import command, finish, start_command, wait_until
from tests.support.sources import HEADERS, imported, report_row, write_export, write_sheet

STUDY_1 = {
    "StudyInstanceUID": "2.25.7001000001",
    "AccessionNumber": "ACC0000001",
    "PatientID": "MRN0000001",
}


def test_a_sheet_joins_its_films(workspace, tmp_path):
    sheet = write_export(tmp_path / "in", 2)
    result, cases = imported(workspace, sheet, images=tmp_path / "in/pacs")
    key = workspace.home.key
    assert (result.origin.kind, result.origin.exclusions) == ("sheet", {})
    assert [case.id for case in cases] == [replacement_id(key, f"ACC000000{n}") for n in (1, 2)]
    assert cases[1].report == "检查所见：左肺见结节影。\n诊断意见：左肺结节，直径2mm。"
    assert (cases[1].age, cases[1].sex, cases[1].view) == (45, Sex.FEMALE, "PA")
    assert cases[1].patient == key.pseudonym("patient", "MRN0000002")


def test_a_folder_and_its_zip_files_give_the_same_set(workspace, tmp_path):
    folder = tmp_path / "in"
    sheet = write_export(folder, 2)
    whole, _ = imported(workspace, sheet, images=folder / "pacs")
    assert imported(workspace, folder)[0].version == whole.version
    packed = shutil.make_archive(tmp_path / "all", "zip", folder)
    assert imported(workspace, packed)[0].version == whole.version
    shutil.make_archive(folder / "pacs/one", "zip", folder / "pacs/study1")
    shutil.rmtree(folder / "pacs/study1")
    assert imported(workspace, folder)[0].version == whole.version


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ris.csv", {"encoding": "gb18030"}),
        ("ris.csv", {"encoding": "utf-8-sig", "delimiter": ";"}),
        ("ris.txt", {"encoding": "utf-16", "delimiter": "\t"}),
        ("ris.tsv", {"delimiter": "\t"}),
        ("ris.xlsx", {}),
        ("ris.xls", {}),
    ],
)
def test_a_sheet_as_it_is_really_saved(workspace, tmp_path, name, options):
    data = [report_row(1), report_row(2)]
    clean, _ = imported(workspace, write_sheet(tmp_path / "clean.csv", [HEADERS, *data]))
    messy = [
        ["放射科检查登记表"],
        [],
        HEADERS,
        data[0],
        [],
        data[1],
        ["合计", "2", "阳性率：50%"],
        ["科主任签字："],
        ["制表人：某某"],
    ]
    result, _ = imported(workspace, write_sheet(tmp_path / name, messy, **options))
    assert (result.version, result.origin.exclusions) == (clean.version, {})


def test_every_exclusion_is_counted_and_gaps_are_listed(workspace, tmp_path):
    pacs = tmp_path / "pacs"
    write_dicom(pacs / "1/front", seed=1)
    write_dicom(pacs / "1/copy", seed=1)
    write_dicom(pacs / "1/a-side", seed=11, ViewPosition="LL", **STUDY_1)
    write_dicom(pacs / "1/raw", seed=12, PresentationIntentType="FOR PROCESSING", **STUDY_1)
    write_dicom(pacs / "1/knee", seed=13, BodyPartExamined="KNEE", **STUDY_1)
    write_dicom(pacs / "1/ct", seed=14, SOPClassUID=uid.CTImageStorage, Modality="CT", **STUDY_1)
    write_dicom(pacs / "2/side", seed=2, ViewPosition="LL")
    (pacs / "cut").write_bytes(dicom_bytes(seed=3)[:-9000])
    write_dicom(pacs / "unreported", seed=8)
    (pacs / "viewer.exe").write_bytes(b"MZ" + bytes(500))
    (pacs / "logo.png").write_bytes(png_bytes())
    empty, bad_age = [*report_row(5)[:4], "", ""], ["ACC0000006", "", "", "老", "正常", ""]
    sheet = [HEADERS, *map(report_row, (1, 2, 3, 4)), empty, bad_age]
    source = write_sheet(tmp_path / "ris.csv", sheet)

    result, (case,) = imported(workspace, source, images=pacs)

    assert [picture.view for picture in case.pictures] == ["PA", "LATERAL"]
    assert result.origin.exclusions == {
        "second copy of a film": 2,
        "file that is not DICOM": 2,
        "radiograph of another body part": 1,
        "DICOM file that is not a radiograph": 1,
        "study with no report": 1,
        "study with no frontal view": 1,
        "undecodable image": 1,
        "report with no matching film": 1,
        "row with no report text": 1,
        "unreadable row": 1,
    }
    places = [exclusion.message.partition(":")[0] for exclusion in result.exclusions]
    assert sorted(places) == [f"ris.csv, line {line}" for line in range(3, 8)]
    ran = command(
        workspace, "dataset", "import", source, "--name=b", f"--images={pacs}", "--no-masking"
    )
    assert (ran.returncode, ran.stdout) == (1, "Imported b@1: 1 case.\n")
    assert "line 5: report with no matching film" in ran.stderr
    assert "2  second copy of a film" in ran.stderr


def test_lost_zeros_join_only_where_one_film_fits(workspace, tmp_path):
    for seed, number in enumerate(("000451", "0077", "00077")):
        write_dicom(tmp_path / f"pacs/{seed}", seed=seed, AccessionNumber=number, PatientID="X1")
    sheet = [["Accession", "Impression"], [451, "Normal."], [77, "Mass."], [1.2345678e17, "Mass."]]
    source = write_sheet(tmp_path / "ris.xlsx", sheet)
    result, (case,) = imported(workspace, source, images=tmp_path / "pacs")
    assert case.id == replacement_id(workspace.home.key, "000451")
    assert result.origin.exclusions["number that fits several studies"] == 1
    assert "row 4: accession: Excel has rounded" in result.exclusions[0].message


def test_a_number_used_for_two_patients_joins_only_with_a_uid(workspace, tmp_path):
    for seed in (1, 2):
        write_dicom(tmp_path / f"pacs/{seed}", seed=seed, AccessionNumber="A1000")
    sheet = [["检查号", "StudyInstanceUID", "印象"], ["A1000", "", "气胸"]]
    with pytest.raises(InputError, match="line 2: number that fits several studies"):
        imported(workspace, write_sheet(tmp_path / "a.csv", sheet), images=tmp_path / "pacs")
    sheet[1:] = [
        ["A1000", f"2.25.700100000{seed}", text] for seed, text in ((2, "气胸"), (1, "正常"))
    ]
    _, cases = imported(workspace, write_sheet(tmp_path / "a.csv", sheet), images=tmp_path / "pacs")
    assert cases[0].patient == workspace.home.key.pseudonym("patient", "MRN0000002")
    assert [case.report for case in cases] == ["诊断意见：气胸", "诊断意见：正常"]


def test_the_number_that_the_films_carry_is_found(workspace, tmp_path):
    write_dicom(tmp_path / "pacs/a", seed=1)
    sheet = [["检查号", "申请单号", "印象"], ["880001", "ACC0000001", "正常"]]
    _, (case,) = imported(
        workspace, write_sheet(tmp_path / "a.csv", sheet), images=tmp_path / "pacs"
    )
    assert len(case.pictures) == 1


def test_ordinary_pictures_join_by_name(workspace, tmp_path):
    write_sheet(tmp_path / "in/ris.csv", [HEADERS, report_row(1)])
    (tmp_path / "in/ACC0000001.png").write_bytes(png_bytes())
    assert len(imported(workspace, tmp_path / "in")[1][0].pictures) == 1


@pytest.mark.parametrize(
    ("reports", "standing"),
    [
        ([("草稿", "", "甲"), ("已审核", "", "乙")], "乙"),
        ([("P", "", "甲"), ("C", "", "乙"), ("F", "", "丙")], "乙"),
        ([("Amended", "", "甲"), ("Final", "", "乙")], "甲"),
        ([("", "", "甲"), ("", "", "甲")], "甲"),
        ([("", "2024/3/10 9:00", "甲"), ("", "2024-03-09 17:00:00", "乙")], "甲"),
        ([("", "3/5/2024 1:00 PM", "甲"), ("", "3/5/2024 11:00 AM", "乙")], "甲"),
        ([("", "28-Feb-2024", "甲"), ("", "20240301", "乙")], "乙"),
        ([("", "45360.75", "甲"), ("", "2024-03-09 17:00", "乙")], "甲"),
        ([("", "01/02/2024", "甲"), ("", "02/01/2024", "乙")], None),
        ([("", "", "甲"), ("", "", "乙")], None),
        ([("已审核", "", "甲"), ("补充报告", "", "乙")], None),
        ([("未审核", "", "甲")], None),
    ],
)
def test_the_report_that_stands(workspace, tmp_path, reports, standing):
    sheet = [["检查号", "报告状态", "报告时间", "报告内容"], ["B2", "", "", "另一份"]]
    source = write_sheet(tmp_path / "a.csv", [*sheet, *(["A1", *report] for report in reports)])
    result, cases = imported(workspace, source)
    assert [case.report for case in cases[1:]] == ([standing] if standing else [])
    assert sum(result.origin.exclusions.values()) == len(reports) - bool(standing)


def test_other_examinations_stay_out_and_the_referrers_guess_is_not_gold(workspace, tmp_path):
    exams = ("胸部正侧位", "胸部CT平扫", "左膝关节正侧位", "XR CHEST 2 VIEWS")
    rows = [[f"A{n}", exam, "肺炎？", "未见异常。"] for n, exam in enumerate(exams)]
    source = write_sheet(
        tmp_path / "a.csv", [["检查号", "检查部位", "临床诊断", "影像诊断"], *rows]
    )
    result, cases = imported(workspace, source)
    assert result.origin.exclusions == {"report of another examination": 2}
    assert {(case.report, case.indication) for case in cases} == {
        ("诊断意见：未见异常。", "肺炎？")
    }


def test_columns_that_are_not_recognised_can_be_named(workspace, tmp_path):
    sheet = [["流水", "受检者", "正文", "来源"], ["X100200", "慕容雪", "慕容雪左侧气胸。", "急诊"]]
    source = write_sheet(tmp_path / "a.csv", sheet)
    with pytest.raises(InputError, match="--column"):
        imported(workspace, source)
    columns = {"accession": "流水", "findings": "正文", "name": "受检者"}
    _, (case,) = imported(workspace, source, columns=columns, tags=["来源"])
    assert (case.report, case.tags) == ("检查所见：[NAME]左侧气胸。", {"来源": "急诊"})
    with pytest.raises(InputError, match="no column named '所见'"):
        imported(workspace, source, columns={"findings": "所见"})
    with pytest.raises(UsageError, match="Choose from"):
        imported(workspace, source, columns={"finds": "描述"})
    with pytest.raises(UsageError, match="--tag 科室"):
        imported(workspace, source, columns=columns, tags=["科室"])


def test_a_folder_of_gold_joins_by_study_uid(workspace, tmp_path):
    write_export(tmp_path, 2)
    gold = tmp_path / "gold"
    gold.mkdir()
    commented = """// checked twice
    {
      "study_uid": "2.25.7001000002", // from the PACS
      "findings": [{"anatomy": "左肺", "appearance": "结节", "priority": "High",},],
      "overall_impression": "左肺结节。"
    }"""
    (gold / "a.json").write_text(commented, encoding="gb18030")
    (gold / "b.json").write_text(json.dumps({"study_uid": "1.2.9", "findings": []}), "utf-8")
    (gold / "c.json").write_text('{\n"study_uid": "1.2.8",\n"findings": [', "utf-8")
    (gold / "d.json").write_text('{"study_uid": "1.2.7", "findigns": []}', "utf-8")

    result, (case,) = imported(workspace, gold, images=tmp_path / "pacs")

    assert case.gold.text == "左肺 结节\n左肺结节。"
    assert case.patient == workspace.home.key.pseudonym("patient", "MRN0000002")
    assert sorted(e.message[:6] for e in result.exclusions) == ["b.json", "c.json", "d.json"]
    assert result.has_faults


def test_sources_that_cannot_work_say_why(workspace, tmp_path):
    sheet = write_export(tmp_path / "in", 1)
    with pytest.raises(InputError, match="holds no reports"):
        imported(workspace, tmp_path / "in/pacs")
    with pytest.raises(InputError, match="no such file or folder"):
        imported(workspace, sheet, images=tmp_path / "absent")
    with pytest.raises(UsageError, match="--images"):
        imported(workspace, "http://127.0.0.1/dicom-web")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match="not a whole zip file"):
        imported(workspace, sheet, images=tmp_path / "cut.zip")
    (tmp_path / "in/cases.jsonl").write_text('{"id": "a", "reference": "x"}', "utf-8")
    with pytest.raises(UsageError, match=r"several sources of references \(cases, sheet\)"):
        imported(workspace, tmp_path / "in")


def test_a_zip_member_of_absurd_size_is_not_unpacked(workspace, tmp_path):
    sheet = write_export(tmp_path, 2)
    with zipfile.ZipFile(tmp_path / "films.zip", "w") as archive:
        for number in (1, 2):
            archive.write(tmp_path / f"pacs/study{number}/IM0001", f"IM{number}")
        archive.filelist[1].file_size = 3 * 2**30
    result, cases = imported(workspace, sheet, images=tmp_path / "films.zip")
    assert (len(cases), result.origin.exclusions) == (1, {"oversized image": 1})


def test_tables_that_identify_are_written_only_on_request(workspace, tmp_path):
    sheet = write_export(tmp_path / "in", 1)
    (tmp_path / "in/pacs/study1/notes").write_bytes(b"x")
    out = tmp_path / "out"
    wanted = {"pseudonyms": out / "key.xlsx", "exclusions": out / "left.csv", "contact_sheet": out}
    _, (case,) = imported(workspace, tmp_path / "in", **wanted)
    (row,) = read_rows(out / "key.xlsx", [Column("case")])
    originals = {"original_id": "ACC0000001", "original_patient": "MRN0000001"}
    assert row.values | row.extra == {"case": case.id, "patient": case.patient} | originals
    assert "study1/notes" in (out / "left.csv").read_text("utf-8")
    assert len(list(out.glob("*.png"))) == 1
    for place in (workspace.home.private / "key.csv", sheet):
        with pytest.raises(UsageError):
            imported(workspace, tmp_path / "in", pseudonyms=place)


def test_an_import_resumes_after_being_killed(workspace, tmp_path):
    write_export(tmp_path / "in", 40)
    arguments = ("dataset", "import", tmp_path / "in", "--name", "set")
    receipts = workspace.home.private / "rendered"
    process = start_command(workspace, *arguments)
    wait_until(lambda: len(list(receipts.glob("*/[!.]*"))) >= 2)
    process.kill()
    finish(process)
    done = {path: path.stat().st_mtime_ns for path in receipts.glob("*/[!.]*")}
    assert len(done) == 40 or workspace.datasets.list() == []

    stages = []
    result, _ = imported(
        workspace, tmp_path / "in", masking=True, progress=lambda *a: stages.append(a)
    )

    assert (result.version.size, result.replaced_ids) == (40, 40)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert {("Reading headers", 40, 40), ("Importing studies", 40, 40)} <= set(stages)


def test_a_sheet_may_list_its_images_and_its_ids_are_never_kept(workspace, tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes())
    sheet = [["ID", "Image", "Report", "Impression"], ["k7", "a.png", "Clear lungs.", "Normal."]]
    source = write_sheet(tmp_path / "a.csv", [*sheet, ["k8", "gone.png", "Mass.", "Mass."]])
    result, (case,) = imported(workspace, source)
    assert (case.id, len(case.pictures)) == (replacement_id(workspace.home.key, "k7"), 1)
    assert case.report == "FINDINGS: Clear lungs.\nIMPRESSION: Normal."
    assert result.origin.exclusions == {"missing image": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_left_in_gbk_by_unzip(workspace, tmp_path):
    write_export(tmp_path / "in", 1)
    name = os.fsdecode("欧阳测试".encode("gbk"))
    (tmp_path / "in/pacs/study1").rename(tmp_path / "in/pacs" / name)
    (tmp_path / "in/pacs" / f"{name}.dcm").write_bytes(b"damaged")
    result, cases = imported(workspace, tmp_path / "in", exclusions=tmp_path / "left.xlsx")
    assert len(cases) == 1
    assert result.exclusions[0].message.startswith("[hidden name]: undecodable image")
