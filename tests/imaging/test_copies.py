import csv
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate

from cxreval.domain.errors import InputError, UsageError
from cxreval.workspace import Workspace
from tests.support.dicom import ENCODERS, burn, chest_pixels, dicom_dataset, encode, write_dicom
from tests.support.needs import require_program

WORDS = [
    *("PatientName", "PatientID", "OtherPatientNames", "PatientMotherBirthName", "PatientAddress"),
    *("PatientTelephoneNumbers", "PatientComments", "AccessionNumber", "StudyID", "AdmissionID"),
    *("InstitutionName", "InstitutionAddress", "StationName", "ReferringPhysicianName"),
    *("OperatorsName", "StudyDescription", "SeriesDescription", "ProtocolName", "ImageComments"),
    *(
        "DeviceSerialNumber",
        "Manufacturer",
        "DerivationDescription",
        "WindowCenterWidthExplanation",
    ),
    *("ImageType", "BodyPartExamined", "ViewPosition", "PatientOrientation", "ImageLaterality"),
    *("RescaleType", "VOILUTFunction", "LossyImageCompression", "DeidentificationMethod"),
]
NUMBERS = {
    "PatientBirthDate": "19310417",
    "StudyDate": "20240917",
    "StudyTime": "094133.271828",
    "SeriesNumber": "81726354",
    "KVP": "45362718",
    "StudyInstanceUID": "1.2.3.91827364",
    "SeriesInstanceUID": "1.2.3.91827365",
    "SOPInstanceUID": "1.2.3.91827366",
    "FrameOfReferenceUID": "1.2.3.91827367",
}


def planted_film():
    """A film with identifiers in every place that can hold one, and those identifiers."""
    planted = list(NUMBERS.values())

    def plant():
        planted.append(f"PLANTED{len(planted):03}")
        return planted[-1]

    def item(**keywords):
        nested = Dataset()
        nested.update(keywords)
        return [nested]

    keywords = {keyword: plant() for keyword in WORDS} | NUMBERS
    film = dicom_dataset(syntax=uid.JPEGLosslessSV1, PatientAge="093Y", **keywords)
    film.preamble = plant().encode().ljust(128, b"\0")
    film.file_meta.SourceApplicationEntityTitle = plant()
    film.file_meta.ImplementationVersionName = plant()
    film.private_block(0x0009, plant(), create=True).add_new(1, "LO", plant())
    film.RequestAttributesSequence = item(ReferencedStudySequence=item(PatientName=plant()))
    film.VOILUTSequence = item(LUTExplanation=plant())
    film.VOILUTSequence[0].add_new("LUTDescriptor", "US", [4096, 0, 12])
    film.VOILUTSequence[0].add_new("LUTData", "OW", np.arange(4096, dtype="<u2").tobytes())
    film.IconImageSequence = item()
    film.IconImageSequence[0].add_new("PixelData", "OB", plant().encode())
    film.add_new(0x60000022, "LO", plant())
    film.add_new(0x60003000, "OW", plant().encode())
    film.add_new(0xFFFCFFFC, "OB", plant().encode())
    stream = bytes(ENCODERS[uid.JPEGLosslessSV1](chest_pixels(), 12))
    film.PixelData = encapsulate([stream[:2] + b"\xff\xfe\x00\x0c" + plant().encode() + stream[2:]])
    return Path(plant(), f"{plant()}.dcm"), encode(film), planted


def copy_of(workspace, path, **options):
    (written,) = workspace.images.deidentify(path, path.parent.with_name("out"), **options).written
    return pydicom.dcmread(written.file)


def test_no_planted_identifier_reaches_the_copies_or_the_workspace(workspace, tmp_path, caplog):
    name, data, planted = planted_film()
    original = tmp_path / "in" / name
    original.parent.mkdir(parents=True)
    original.write_bytes(data)
    assert len(planted) == 55
    assert all(secret.encode() in data + bytes(name) for secret in planted)
    outputs = workspace.images.deidentify(tmp_path / "in", tmp_path / "out")
    files = [f for top in (tmp_path / "out", workspace.root) for f in top.rglob("*") if f.is_file()]
    everything = b"".join(bytes(file) + file.read_bytes() for file in files)
    everything += f"{outputs}{caplog.text}".encode()
    assert [secret for secret in planted if secret.encode() in everything] == []
    assert pydicom.dcmread(outputs.written[0].file).PatientAge == "090Y"
    assert original.read_bytes() == data


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_text_goes_from_the_stored_values_and_nothing_else_changes(
    workspace, tmp_path, photometric
):
    clean = chest_pixels(size=512)
    pixels = burn(clean, "DOE JANE 00412877", (10, 10), 18)
    path = write_dicom(tmp_path / "in" / "a", pixels, PhotometricInterpretation=photometric)
    copy = copy_of(workspace, path).pixel_array
    assert len(np.unique(copy[pixels != clean])) == 1
    assert np.array_equal(copy[60:], clean[60:])
    sheet = np.asarray(Image.open(tmp_path / "out" / "contact-sheets" / "contact-sheet-001.png"))
    assert (sheet[..., 0] != sheet[..., 1]).any()


def test_text_that_the_window_hides_goes_too(workspace, tmp_path):
    clean = chest_pixels(size=512)
    pixels = burn(clean, "DOE JANE 00412877", (160, 470), 18, 4095)
    path = write_dicom(tmp_path / "in" / "a", pixels, WindowCenter=1200, WindowWidth=1400)
    assert len(np.unique(copy_of(workspace, path).pixel_array[pixels != clean])) == 1


def test_an_overlay_in_the_unused_bits_goes(workspace, tmp_path):
    clean = chest_pixels()
    path = write_dicom(tmp_path / "in" / "a", clean | (clean % 2) << 15)
    assert copy_of(workspace, path, masking=False).PixelData == clean.tobytes()


def test_pseudonyms_are_stable_under_one_key_and_unrelated_under_another(workspace, tmp_path):
    front = write_dicom(tmp_path / "in" / "front")
    side = write_dicom(tmp_path / "in" / "side", SOPInstanceUID="1.2.9", ViewPosition="LL")
    first, second = (copy_of(workspace, path, masking=False) for path in (front, side))
    with Workspace(tmp_path / "elsewhere") as elsewhere:
        foreign = copy_of(elsewhere, front, masking=False)
    assert first.SOPInstanceUID != second.SOPInstanceUID
    for keyword in ("PatientID", "AccessionNumber", "StudyInstanceUID"):
        assert first[keyword] == second[keyword] != foreign[keyword]


@pytest.mark.parametrize(
    ("keywords", "kind"),
    [
        ({"PatientOrientation": ["L", "F"]}, uid.DigitalXRayImageStorageForPresentation),
        ({"SOPClassUID": uid.ComputedRadiographyImageStorage}, uid.ComputedRadiographyImageStorage),
        ({}, uid.SecondaryCaptureImageStorage),
        (
            {"pixels": np.arange(3072).reshape(32, 32, 3).astype("u1")},
            uid.SecondaryCaptureImageStorage,
        ),
    ],
)
def test_a_copy_conforms_to_its_class(workspace, tmp_path, keywords, kind):
    copy = copy_of(workspace, write_dicom(tmp_path / "in" / "a", **keywords), masking=False)
    assert kind == copy.SOPClassUID
    verdict = subprocess.run([require_program("dciodvfy"), copy.filename], capture_output=True)
    assert b"Error" not in verdict.stderr, verdict.stderr.decode()


def test_an_export_is_sorted_out_and_the_table_leads_back(workspace, tmp_path):
    film = write_dicom(tmp_path / "film").read_bytes()
    scan = write_dicom(tmp_path / "scan", SOPClassUID=uid.CTImageStorage, Modality="CT")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, data in {
            "a": film,
            "again": film,
            "cut": film[:-999],
            "viewer.exe": b"MZ",
        }.items():
            archive.writestr(f"TESTPATIENT/{name}", data)
        archive.write(scan, "scan")
    table = tmp_path / "table.csv"
    outputs = workspace.images.deidentify(
        tmp_path / "export.zip", tmp_path / "out", masking=False, pseudonyms=table
    )
    assert sum(outputs.skipped.values()) == 3
    assert [refusal.message[:22] for refusal in outputs.refused] == ["cut: undecodable image"]
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert row["original_patient_id"] == "MRN0000000"
    assert row["patient_id"] == pydicom.dcmread(tmp_path / "out" / row["file"]).PatientID


def test_places_that_would_mix_originals_with_copies_are_refused(workspace, tmp_path):
    source = write_dicom(tmp_path / "in" / "a").parent
    for out in (source, source / "copies", tmp_path):
        with pytest.raises(UsageError, match="separate folder"):
            workspace.images.deidentify(source, out)
    with pytest.raises(UsageError, match="names patients"):
        workspace.images.deidentify(source, tmp_path / "out", pseudonyms=tmp_path / "out" / "t.csv")


def test_a_source_without_radiographs_is_an_error(workspace, tmp_path):
    (tmp_path / "notes.txt").write_text("nothing", "ascii")
    with pytest.raises(InputError, match="holds no DICOM radiograph"):
        workspace.images.deidentify(tmp_path / "notes.txt", tmp_path / "out")
