import io

import pytest
from pydicom import uid
from pydicom.dataset import Dataset

from cxreval.imaging.header import names_other_part, read_header
from tests.support.dicom import dicom_bytes, png_bytes


def header(data=None, **keywords):
    return read_header(lambda: io.BytesIO(data or dicom_bytes(size=32, **keywords)), "film")


def test_a_picture_has_no_header():
    assert header(png_bytes()) is None


@pytest.mark.parametrize("declared", [None, "ISO_IR 100", "GB18030", "ISO_IR 192"])
@pytest.mark.parametrize("name", ["张三", "欧阳小雪"])
def test_a_gbk_name_is_read_whatever_the_file_declares(declared, name):
    raw = name.encode("gbk")
    data = dicom_bytes(size=32, SpecificCharacterSet=declared, PatientName="X" * len(raw))
    assert header(data.replace(b"X" * len(raw), raw)).patient_name == name


def test_a_latin_name_is_not_taken_for_chinese():
    found = header(SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Jürgen")
    assert found.patient_name == "Müller^Jürgen"


@pytest.mark.parametrize(
    ("stated", "born", "age"),
    [
        ("061Y", None, 61),
        ("097Y", None, 90),
        ("003M", None, 0.25),
        ("000Y", None, None),
        (None, "19600306", 63),
        (None, "19200101", 90),
        (None, None, None),
    ],
)
def test_age(stated, born, age):
    assert header(PatientAge=stated, PatientBirthDate=born).age == age


@pytest.mark.parametrize(
    ("position", "series", "view"),
    [
        ("AP", "", "AP"),
        ("LL", "", "LATERAL"),
        (None, "Chest LAT", "LATERAL"),
        (None, "胸部侧位", "LATERAL"),
        (None, "胸部正侧位", None),
        (None, "Chest PA and lateral", None),
    ],
)
def test_view(position, series, view):
    keywords = {"ViewPosition": position, "SeriesDescription": series}
    assert header(SpecificCharacterSet="ISO_IR 192", **keywords).view == view


def test_an_unlabelled_lateral_is_known_by_its_orientation():
    views = [header(ViewPosition=None, PatientOrientation=[row, "F"]).view for row in "AL"]
    assert views == ["LATERAL", None]


def test_the_first_label_that_names_a_body_part_decides():
    unlabelled = {"BodyPartExamined": None, "SeriesDescription": "AP"}
    assert header(**unlabelled).is_chest
    assert not header(**unlabelled, ProtocolName="Knee").is_chest
    assert header(ProtocolName="Abdomen").is_chest


def test_what_is_not_a_radiograph():
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
    assert header(**capture).is_radiograph
    assert not header(**capture, SeriesDescription="Dose Report").is_radiograph
    assert not header(SOPClassUID=uid.CTImageStorage, Modality="CT").is_radiograph


def test_other_body_parts():
    assert all(map(names_other_part, ["KNEE", "Thoracic spine", "胸椎正侧位", "腹部立位"]))
    assert not any(map(names_other_part, ["", "CHEST", "胸部正位", "胸腹联合", "chest/abdomen"]))


def test_identifiers_are_gathered_from_sequences_and_stay_out_of_the_repr():
    request = Dataset()
    request.RequestingPhysician = "Okafor^Ada"
    found = header(RequestAttributesSequence=[request], InstitutionName="Riverside Clinic")
    values = {identifier.value for identifier in found.identifiers}
    assert {"Okafor^Ada", "Riverside Clinic", "MRN0000000", "20240305"} <= values
    assert not any(value in repr(found) for value in values)
