"""Sheets whose headers and numbers are not the usual ones."""

import zipfile

import pytest
from pydicom import uid

from cxreval.datasets.names import looks_like_name
from cxreval.domain.errors import InputError
from cxreval.domain.references import Sex
from tests.support.dicom import dicom_bytes, png_bytes, write_dicom
from tests.support.sources import HEADERS, imported, report_row, write_export, write_sheet


@pytest.mark.parametrize(
    "headers",
    [
        [
            [
                "检查号\nAccession No.",
                "姓名/Name",
                "Sex 性别",
                "年龄 Age",
                "影像所见 Text",
                "诊断提示",
            ]
        ],
        [["检查号码", "病人姓名", "病人性别", "年龄(岁)", "描述", "小结"]],
        [["AccNum", "PAT_NAME", "PTSEX", "Pt. Age", "Rad findings", "Opinion"]],
        [["Acc #", "Pt Name", "Gender", "Age at Exam", "Findings Text", "Impression Text"]],
        [
            ["检查号", "患者信息", "", "", "检查所见", "诊断意见"],
            ["", "姓名", "性别", "年龄", "", ""],
        ],
    ],
)
def test_other_headers_give_the_same_set(workspace, tmp_path, headers):
    clean, _ = imported(workspace, write_sheet(tmp_path / "a.csv", [HEADERS, report_row(1)]))
    result, _ = imported(workspace, write_sheet(tmp_path / "b.xlsx", [*headers, report_row(1)]))
    assert (result.version, result.columns.unused) == (clean.version, ())


def test_a_column_that_was_passed_over_is_named(workspace, tmp_path):
    sheet = [["流水", "检查所见", "报告 ID", "备注", "科室"], ["X1", "气胸。", "7", "气胸", "急诊"]]
    source = write_sheet(tmp_path / "a.csv", sheet)
    result, _ = imported(workspace, source, tags=["科室"])
    assert (result.columns.read, result.columns.unused) == (
        ("findings=检查所见",),
        ("流水", "报告 ID", "备注"),
    )
    write_dicom(tmp_path / "pacs/1")
    with pytest.raises(InputError, match=r"(?s)--column accession=HEADER.*not kept: 流水"):
        imported(workspace, source, images=tmp_path / "pacs")


def test_names_and_numbers_go_whatever_their_columns_are_called(workspace, tmp_path):
    sheet = [
        ["检查号", "Patient", "甲", "", "丙", "丙", "侧别", "印象"],
        ["A1", "Voss, Ilka", "蔺知秋", "糜远山", "q", "7741203", "左侧", "左侧气胸。"],
        ["A2", "Tarn, Oke", "迮笑", "宓晓岚", "q", "6630918", "左侧", "tarn 迮笑左侧6630918宓晓岚"],
        ["A3", "Mbeki, Uzo", "郗望舒", "宓晓岚", "q", "", "右侧", "气胸，转蔺知秋、ilka voss阅"],
    ]
    _, cases = imported(workspace, write_sheet(tmp_path / "a.csv", sheet))
    assert [case.report.removeprefix("诊断意见：") for case in cases] == [
        "左侧气胸。",
        "[NAME] [NAME]左侧[ID][NAME]",
        "气胸，转[NAME]、[NAME]阅",
    ]


def test_a_name_known_only_from_a_path_goes(workspace, tmp_path):
    (folder := tmp_path / "白肺/阚泽楷_0311").mkdir(parents=True)
    (folder / "A1.png").write_bytes(png_bytes())
    write_sheet(tmp_path / "a.csv", [["检查号", "印象"], ["A1", "白肺，阚泽楷需复查"]])
    _, (case,) = imported(workspace, tmp_path / "a.csv", images=tmp_path / "白肺")
    assert case.report == "诊断意见：白肺，[NAME]需复查"


def test_what_looks_like_a_name():
    names = ["王伟", "欧阳 婉清", "买买提·艾力", "DOE^JANE", "Mary Okafor", "Zhang Xiaoming"]
    others = ["左侧", "房颤", "高血压", "毛玻璃", "门诊", "Chest pain", "Cough, fever", "DR", ""]
    assert [value for value in names + others if looks_like_name(value)] == names


def test_numbers_as_excel_leaves_them(workspace, tmp_path):
    for seed in range(4):
        write_dicom(tmp_path / f"pacs/{seed}", seed=seed, AccessionNumber=f"20240311000{seed}")
    sheet = [
        ["Accession", "Study UID", "Impression"],
        ["2.02403E+11", "2.25.7001000000", "Joined by its UID."],
        ["202,403,110,001", "", "Grouped."],
        ["202403110002.00", "", "With decimals."],
        ["２０２４０３１１０００３", "", "Full width."],
    ]
    _, cases = imported(workspace, write_sheet(tmp_path / "a.csv", sheet), images=tmp_path / "pacs")
    assert len({case.pictures for case in cases}) == 4


def test_a_rounded_patient_number_does_not_merge_patients(workspace, tmp_path):
    rows = [[f"A{n}", "1.10105E+17", "男 Male", "成人", "Normal."] for n in range(2)]
    sheet = [["Accession", "MRN", "Sex", "Age", "Impression"], *rows]
    _, (first, second) = imported(workspace, write_sheet(tmp_path / "a.csv", sheet))
    assert first.patient != second.patient
    assert (first.sex, first.age) == (Sex.MALE, None)


@pytest.mark.parametrize(("prefix", "joined"), [("MRN", 4), ("RIS", 5)])
def test_a_report_does_not_join_another_patients_film(workspace, tmp_path, prefix, joined):
    write_export(tmp_path, 5)
    rows = [[f"ACC{n:07}", f"{prefix}{n % 5:07}", "Normal."] for n in range(1, 6)]
    source = write_sheet(tmp_path / "a.csv", [["Accession", "MRN", "Impression"], *rows])
    result, cases = imported(workspace, source, images=tmp_path / "pacs")
    assert (len(cases), result.has_faults) == (joined, joined < 5)


def test_a_hidden_name_can_be_looked_up_on_request(workspace, tmp_path):
    write_dicom(tmp_path / "pacs/good")
    (tmp_path / "pacs/蔺知秋.dcm").write_bytes(b"damaged")
    table = tmp_path / "left.csv"
    outputs = workspace.images.deidentify(
        tmp_path / "pacs", tmp_path / "out", masking=False, exclusions=table
    )
    assert outputs.refused[0].message.startswith("[hidden name]: undecodable")
    assert "pacs/蔺知秋.dcm" in table.read_text("utf-8")


def test_nothing_in_an_export_is_passed_over_as_routine_by_mistake(workspace, tmp_path):
    sheet = write_export(tmp_path, 1)
    same_study = {"StudyInstanceUID": "2.25.7001000001", "AccessionNumber": "ACC0000001"}
    knee = {"BodyPartExamined": None, "SeriesDescription": "Knee AP portable"}
    write_dicom(tmp_path / "pacs/knee", seed=2, PatientID="MRN0000001", **same_study, **knee)
    (tmp_path / "pacs/header-only").write_bytes(dicom_bytes(seed=3)[:400])
    (tmp_path / "pacs/阚泽楷 补片.rar").write_bytes(b"Rar!")
    with zipfile.ZipFile(tmp_path / "pacs/outer.zip", "w") as archive:
        archive.writestr("inner.zip", b"PK")
    result, (case,) = imported(workspace, sheet, images=tmp_path / "pacs")
    assert len(case.pictures) == 1
    assert sorted(exclusion.message.split(". ")[0] for exclusion in result.exclusions) == [
        "[hidden name]: archive that was not opened",
        "header-only: undecodable image",
        "inner.zip: archive that was not opened",
    ]


def test_a_bare_diagnosis_is_the_radiologists_only_beside_the_referrers(workspace, tmp_path):
    sheet = [["检查号", "描述", "诊断", "临床诊断"], ["A1", "左肺见结节影。", "左肺结节。", "咳嗽"]]
    write_sheet(tmp_path / "in/a.csv", sheet)
    _, (case,) = imported(workspace, tmp_path / "in")
    assert case.report == "检查所见：左肺见结节影。\n诊断意见：左肺结节。"
    source = write_sheet(tmp_path / "b.csv", [row[:3] for row in sheet])
    with pytest.raises(InputError, match="'诊断' may be the radiologist's impression"):
        imported(workspace, source)
    _, (case,) = imported(workspace, source, columns={"indication": "诊断"})
    assert (case.report, case.indication) == ("检查所见：左肺见结节影。", "左肺结节。")


def test_a_whole_report_is_not_cut_down_to_its_findings(workspace, tmp_path):
    sheet = [["Accession", "Findings", "Report"], ["A1", "Opacity.", "Opacity. Likely pneumonia."]]
    _, (case,) = imported(workspace, write_sheet(tmp_path / "a.csv", sheet))
    assert case.report == "Opacity. Likely pneumonia."


@pytest.mark.parametrize(
    ("headers", "cells", "years"),
    [
        (["年龄", "年龄单位"], [6, "月"], 0.5),
        (["年龄", "年龄单位"], [6, ""], 6),
        (["Age (months)"], [6], 0.5),
        (["Age (months)"], ["6Y"], 6),
        (["Age (at exam)"], [6], 6),
    ],
)
def test_the_unit_of_an_age_may_stand_elsewhere(workspace, tmp_path, headers, cells, years):
    sheet = [["检查号", "印象", *headers], ["A1", "正常", *cells]]
    result, (case,) = imported(workspace, write_sheet(tmp_path / "a.xlsx", sheet))
    assert (case.age, result.columns.unused) == (years, ())


def test_namesakes_stay_apart(workspace, tmp_path):
    rows = [[f"A{n}", "王伟", f"770{n}", "正常"] for n in range(2)]
    sheet = [["检查号", "Patient", "MRN", "印象"], *rows]
    _, (first, second) = imported(workspace, write_sheet(tmp_path / "a.csv", sheet))
    assert first.patient != second.patient


def test_when_nothing_joins_the_shapes_of_the_numbers_are_shown(workspace, tmp_path):
    write_dicom(tmp_path / "pacs/1", AccessionNumber="DR2511030")
    source = write_sheet(tmp_path / "a.csv", [["检查号", "印象"], ["2511030", "正常"]])
    with pytest.raises(InputError, match=r"like '9999999', and the films' .* 'AA9999999'"):
        imported(workspace, source, images=tmp_path / "pacs")


def test_a_capture_is_sent_only_where_the_film_itself_is_not_there(workspace, tmp_path):
    sheet = write_export(tmp_path, 1)
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
    study = {"StudyInstanceUID": "2.25.7001000001", "AccessionNumber": "ACC0000001"}
    write_dicom(tmp_path / "pacs/cad", seed=2, PatientID="MRN0000001", **study, **capture)
    result, (beside,) = imported(workspace, sheet, images=tmp_path / "pacs")
    assert result.origin.exclusions == {"secondary capture beside the original film": 1}
    _, (alone,) = imported(workspace, sheet, images=tmp_path / "pacs/cad")
    assert len(beside.pictures) == len(alone.pictures) == 1
    assert beside.pictures != alone.pictures
