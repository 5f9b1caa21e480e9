"""Identifiers are planted everywhere, and then searched for in everything that comes out."""

import io
import json

import numpy as np
from PIL import Image
from pydicom.dataset import Dataset

from tests.support.dicom import burn, chest_pixels, dicom_bytes, dicom_dataset, encode
from tests.support.model_server import ModelServer
from tests.support.runs import command, configure
from tests.support.sources import write_lines, write_sheet

HEADER = {
    "PatientName": "QUILLFEATHER^MARISOL",
    "PatientID": "MRN5520981",
    "OtherPatientIDs": "ALT7719023",
    "OtherPatientNames": "VANTERPOOL^ODALYS",
    "PatientBirthDate": "19470812",
    "PatientAddress": "418 Larkspurwick Lane",
    "PatientTelephoneNumbers": "6175550142",
    "PatientMotherBirthName": "THISTLEWOOD",
    "AccessionNumber": "AX99120457",
    "StudyID": "ST6603318",
    "StudyDate": "20230917",
    "StudyInstanceUID": "2.25.81726354001",
    "SeriesInstanceUID": "2.25.81726354002",
    "SOPInstanceUID": "2.25.81726354003",
    "InstitutionName": "Brackenmoor Infirmary",
    "InstitutionAddress": "7 Fennimore Quay",
    "StationName": "XRROOMZETA9",
    "ReferringPhysicianName": "OYELARAN^BABATUNDE",
    "OperatorsName": "KRZYZEWSKA^ILSEMARIE",
    "DeviceSerialNumber": "SN40417788",
}
COMMENTS = {"ImageComments": "Neighbour Wexlington", "StudyDescription": "For Hollowbrook"}
ELSEWHERE = {
    "preamble": "PREAMBLE4471SECRET",
    "meta": "AETITLE8812",
    "private": "PRIVATE3390NAME",
    "nested": "RP7781203",
    "overlay": "OVERLAY6612TEXT",
    "icon": "ICON9034BYTES!!!",
    "folder": "Pemberthwaite",
    "pixels": "DUNSTABLE HORATIO",
}
SHEET = {
    "姓名": "上官婉清",
    "住院号": "ZY20931877",
    "身份证号": "11010519491231002X",
    "联系电话": "13907654321",
    "家庭住址": "青梧市栖凤路88号",
    "报告医生": "端木长风",
}
ONLY_IN_TEXT = ("marisol.q@example.org", "15812349876", "2021年3月14日")
PLANTED = [
    *(part for value in HEADER.values() for part in value.split("^")),
    *(value.split()[1] for value in COMMENTS.values()),
    *ELSEWHERE.values(),
    *SHEET.values(),
    *ONLY_IN_TEXT,
]
SAID = " ".join([*HEADER.values(), ELSEWHERE["nested"], *SHEET.values(), *ONLY_IN_TEXT])
REPORT = f"{SAID.replace('^', ' ')}。左侧气胸。"


def planted_film():
    pixels = burn(chest_pixels(1, 768), ELSEWHERE["pixels"], at=(20, 20), height=24)
    dataset = dicom_dataset(pixels, **HEADER, **COMMENTS)
    dataset.preamble = ELSEWHERE["preamble"].encode().ljust(128, b"\0")
    dataset.file_meta.SourceApplicationEntityTitle = ELSEWHERE["meta"]
    dataset.private_block(0x0011, "VENDOR", create=True).add_new(1, "LO", ELSEWHERE["private"])
    request, icon = Dataset(), Dataset()
    request.RequestedProcedureID = ELSEWHERE["nested"]
    icon.add_new("PixelData", "OB", ELSEWHERE["icon"].encode())
    dataset.RequestAttributesSequence, dataset.IconImageSequence = [request], [icon]
    dataset.add_new(0x60000022, "LO", ELSEWHERE["overlay"])
    return encode(dataset)


def write_sources(folder):
    patient = folder / "pacs" / f"{ELSEWHERE['folder']}_{SHEET['姓名']}"
    patient.mkdir(parents=True)
    film = patient / "Quillfeather_MRN5520981.dcm"
    film.write_bytes(planted_film())
    (patient / f"{SHEET['姓名']}.dcm").write_bytes(b"damaged")
    (patient / "IM2").write_bytes(dicom_bytes(AccessionNumber="B200300")[:-9000])
    headers = ["检查号", *SHEET, "临床诊断", "诊断意见", "备注"]
    row = [HEADER["AccessionNumber"], *SHEET.values(), REPORT, REPORT, REPORT]
    write_sheet(folder / "ris.xlsx", [headers, row, ["B200300", *row[1:]], ["C300400", *row[1:]]])
    gold = {
        "study_uid": HEADER["StudyInstanceUID"],
        "findings": [{"anatomy": REPORT, "appearance": REPORT, "characteristics": [REPORT]}],
        "overall_impression": REPORT,
    }
    line = SHEET | {
        "id": f"x-{HEADER['AccessionNumber']}",
        "images": [str(film)],
        "reference": gold,
    }
    line |= {"indication": REPORT, "tags": {"site": HEADER["InstitutionName"], "note": REPORT}}
    write_lines(folder / "cases.jsonl", [line])
    write_lines(folder / "twice.jsonl", [line, line])


def found_in(data):
    encodings = ("utf-8", "gb18030", "utf-16-le", "unicode_escape")
    haystack = data.lower()
    return {v for v in PLANTED if any(v.encode(e).lower() in haystack for e in encodings)}


def test_no_planted_identifier_reaches_the_workspace_the_terminal_or_a_model(workspace, tmp_path):
    folder = tmp_path / "in"
    write_sources(folder)
    sources = planted_film() + (folder / "cases.jsonl").read_bytes()
    assert found_in(sources) == set(PLANTED) - {ELSEWHERE["pixels"]}
    assert len(PLANTED) >= 35

    sheet = (folder / "ris.xlsx", "--images", folder / "pacs", "--tag", "备注")
    with ModelServer() as server:
        configure(workspace, server.toml())
        results = [
            command(workspace, "dataset", "import", *sheet, "--name", "a"),
            command(workspace, "dataset", "import", folder / "cases.jsonl", "--name", "b"),
            command(workspace, "dataset", "import", folder / "twice.jsonl", "--name", "c"),
        ]
        for name in "ab":
            workspace.runs.run(name, "m", fresh=True)
    assert [result.returncode for result in results] == [1, 0, 1]
    assert "undecodable image" in results[0].stderr
    assert "Pictures with text masked: 1." in results[0].stderr
    assert "左侧气胸" in next(workspace.datasets.cases("a")).report

    outputs = {"terminal": "".join(r.stdout + r.stderr for r in results).encode()}
    for path in filter(lambda path: path.is_file(), workspace.root.rglob("*")):
        outputs[path.name] = str(path).encode() + path.read_bytes()
    assert len(server.calls) == 2
    for number, call in enumerate(server.calls):
        request = json.dumps([call.path, call.headers, call.body], ensure_ascii=False)
        outputs[f"request {number}"] = request.encode() + b"".join(call.images)
        assert np.asarray(Image.open(io.BytesIO(call.images[0])))[24:44, 22:240].max() == 0
    assert {name: found for name, data in outputs.items() if (found := found_in(data))} == {}
