import gzip

import pytest

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Assertion, Category
from cxreval.domain.references import Label, Sex
from tests.support.dicom import png_bytes, write_dicom
from tests.support.sources import imported, write_lines

CHEXPERT = (
    "Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,Enlarged Cardiomediastinum,Cardiomegaly,"
    "Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia,Atelectasis,Pneumothorax,"
    "Pleural Effusion,Pleural Other,Fracture,Support Devices"
)
NIH = "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,View Position"
MIMIC_REPORT = """\
 WET READ: ___ 9:00 PM
 Possible mass.
                                 FINAL REPORT
 EXAMINATION:  CHEST (PA AND LAT)

 INDICATION:  ___F with a made-up cough  // rule out pneumonia

 COMPARISON:  None.

 FINDINGS:

 An invented film with no
 pneumothorax.

 IMPRESSION:

 Invented and normal.
"""
OLD_MIMIC_REPORT = """\
                                 FINAL REPORT
 HISTORY:  Invented fall.

 COMPARISON:  ___.

 A made-up left rib
 fracture is seen.
"""


def put_pictures(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png_bytes(seed))


def test_chexpert_gathers_a_studys_views(workspace, tmp_path):
    folder, first, second = (
        tmp_path / "in",
        "train/patient90001/study1",
        "train/patient90002/study1",
    )
    marks = ",,0.0,-1.0,,,1.0,,,,-1.0,,,"
    lines = [
        CHEXPERT,
        f"CheXpert-v1.0/{first}/view2_lateral.jpg,Male,41,Lateral,,{marks}",
        f"CheXpert-v1.0/{first}/view1_frontal.jpg,Male,41,Frontal,PA,{marks}",
        f"CheXpert-v1.0/{second}/view1_frontal.jpg,Unknown,50,Frontal,AP,1.0,,,,,,,,,,,,,",
    ]
    write_lines(folder / "train.csv", lines)
    put_pictures(folder, f"{first}/view1_frontal.jpg", f"{first}/view2_lateral.jpg")

    result, (case,) = imported(workspace, folder)

    assert (case.id, case.view, case.age, case.sex) == ("patient90001-study1", "PA", 41, Sex.MALE)
    assert [picture.view for picture in case.pictures] == ["PA", "LATERAL"]
    expected = (Label(Category.EFFUSION, Assertion.POSSIBLE), Label(Category.OPACITY))
    assert case.labels.labels == expected
    assert Category.CARDIOMEGALY in case.labels.judged
    assert Category.HERNIA not in case.labels.judged
    assert result.origin.exclusions == {"report with no matching film": 1}


def test_nih_takes_its_boxes_from_the_file_beside_it(workspace, tmp_path):
    lines = [NIH, "00090001_000.png,Mass|Effusion,0,90001,058Y,F,AP"]
    lines += [
        "00090001_001.png,No Finding,1,90001,412,F,PA",
        "00090002_000.png,Gout,0,90002,5,F,PA",
    ]
    source = write_lines(tmp_path / "Data_Entry_2017.csv", lines)
    boxes = ["Image Index,Finding Label,Bbox [x,y,w,h],,,", "00090001_000.png,Mass,256,512,256,128"]
    write_lines(tmp_path / "BBox_List_2017.csv", boxes)
    put_pictures(tmp_path / "images_001/images", "00090001_000.png", "00090001_001.png")

    result, (a, b) = imported(workspace, source, images=tmp_path / "images_001")

    mass = Label(Category.MASS, bbox=(0.25, 0.5, 0.5, 0.625))
    assert (a.labels.labels, a.age, a.view) == ((Label(Category.EFFUSION), mass), 58, "AP")
    assert (b.id, b.labels.labels, b.age, b.patient) == ("00090001_001", (), None, a.patient)
    assert "line 4: Finding Labels: 'gout' is not one of" in result.exclusions[0].message
    _, (alone,) = imported(workspace, tmp_path / "BBox_List_2017.csv", "boxes")
    assert (alone.labels.labels, alone.labels.judged) == ((mass,), (Category.MASS,))


def test_rsna_gathers_a_films_boxes_and_reads_its_header(workspace, tmp_path):
    lines = ["patientId,x,y,width,height,Target", "aa-01,0,0,512,256,1", "bb-02,,,,,0"]
    write_lines(tmp_path / "in/labels.csv", [*lines, "aa-01,512.0,512.0,600.0,256.0,1"])
    for seed, name in enumerate(("aa-01", "bb-02")):
        write_dicom(tmp_path / f"in/train/{name}.dcm", seed=seed, PatientID=name)
    _, (a, b) = imported(workspace, tmp_path / "in")
    assert [label.bbox for label in a.labels.labels] == [(0, 0, 0.5, 0.25), (0.5, 0.5, 1, 0.75)]
    assert (a.id, a.age, a.view) == ("aa-01", 61, "PA")
    assert (b.labels.labels, b.labels.judged) == ((), (Category.OPACITY,))


def test_mimic(workspace, tmp_path):
    folder = tmp_path / "mimic"
    patient = folder / "files/p19/p19000001"
    put_pictures(patient, "s59000001/aaa-1.jpg", "s59000001/bbb-2.jpg", "s59000002/ccc-3.jpg")
    (patient / "s59000001.txt").write_text(MIMIC_REPORT, encoding="utf-8")
    (patient / "s59000002.txt").write_text(OLD_MIMIC_REPORT, encoding="utf-8")
    tables = {
        "metadata": "dicom_id,study_id,ViewPosition\naaa-1,59000001,LL\nbbb-2,59000001,PA\n",
        "split": "dicom_id,study_id,subject_id,split\naaa-1,59000001,19000001,test\n",
    }
    for name, text in tables.items():
        (folder / f"mimic-cxr-2.0.0-{name}.csv.gz").write_bytes(gzip.compress(text.encode()))

    _, (a, b) = imported(workspace, folder)

    assert a.report == (
        "FINDINGS: An invented film with no pneumothorax.\nIMPRESSION: Invented and normal."
    )
    assert a.indication == "___F with a made-up cough // rule out pneumonia"
    assert (a.id, a.tags) == ("s59000001", {"split": "test"})
    assert [picture.view for picture in a.pictures] == ["PA", "LATERAL"]
    assert (b.report, b.patient) == ("FINDINGS: A made-up left rib fracture is seen.", a.patient)


def openi(number, findings):
    return (
        f'<eCitation><uId id="CXR{number}"/><AbstractText Label="INDICATION">Cough.</AbstractText>'
        f'<AbstractText Label="FINDINGS">{findings}</AbstractText>'
        f'<parentImage id="CXR{number}_IM-1-1001"/></eCitation>'
    )


def test_open_i(workspace, tmp_path):
    documents = (openi(9001, "A made-up mass."), openi(9002, ""), openi(9003, "Cut")[:-20])
    for number, document in enumerate(documents):
        write_lines(tmp_path / f"reports/{number}.xml", [document])
    put_pictures(tmp_path / "png", "CXR9001_IM-1-1001.png")
    result, (case,) = imported(workspace, tmp_path / "reports", images=tmp_path / "png")
    assert (case.id, case.report, case.indication) == (
        "CXR9001",
        "FINDINGS: A made-up mass.",
        "Cough.",
    )
    assert len(case.pictures) == 1
    assert result.origin.exclusions == {"row with no report text": 1, "unreadable file": 1}
    with pytest.raises(InputError, match="no matching film"):
        imported(workspace, tmp_path / "reports", images=tmp_path / "reports")


@pytest.mark.parametrize(
    ("name", "kind", "size"),
    [
        ("chexpert_train.csv", "chexpert", 14),
        ("nih_Data_Entry.csv", "nih", 40),
        ("nih_BBox_List.csv", "nih-boxes", 40),
        ("rsna_stage_2_train_labels.csv", "rsna", 16),
        ("openi", "openi", 5),
    ],
)
def test_the_publishers_own_files(workspace, shared_data, name, kind, size):
    result, cases = imported(workspace, shared_data / "formats" / name)
    assert (result.origin.kind, len(cases), result.exclusions) == (kind, size, ())
