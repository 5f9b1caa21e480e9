"""Imports from a real Orthanc and a real S3 server give what the same files give from a folder."""

import json
import shutil

import pytest
from pydicom import uid

from tests.support import isolated
from tests.support.dicom import write_dicom
from tests.support.sources import HEADERS, imported, report_row, write_export, write_sheet


@pytest.fixture
def export(tmp_path):
    folder = tmp_path / "export"
    write_export(folder, 2)
    write_dicom(folder / "pacs/j2k", seed=3, syntax=uid.JPEG2000Lossless, AccessionNumber="0004711")
    lateral = {"StudyInstanceUID": "2.25.7001000001", "AccessionNumber": "ACC0000001"}
    write_dicom(folder / "pacs/a", seed=4, ViewPosition="LL", PatientID="MRN0000001", **lateral)
    write_dicom(folder / "pacs/gbk", seed=5, PatientName="司马青衫".encode("gbk"))
    rows = [
        *map(report_row, (1, 2, 9)),
        ["4711", *report_row(3)[1:]],
        report_row(5, "已告知司马青衫，左肺结节。"),
    ]
    write_sheet(folder / "ris.csv", [HEADERS, *rows])
    return folder


def import_in(namespace, workspace, *arguments, **environment):
    command = ("-m", "cxreval", "dataset", "import", "--name=remote", "--no-masking", "--json")
    result = namespace.python(
        *command, *arguments, CXREVAL_WORKSPACE=str(workspace.root), **environment
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def assert_same(result, local):
    assert result.returncode == 0, result.stderr
    row = json.loads(result.stdout)
    assert (row["cases"], row["exclusions"]) == (4, {"report with no matching film": 1})
    assert row["hash"] == local.version.hash


def test_a_pacs(workspace, export, tmp_path):
    local, cases = imported(workspace, export)
    assert "司马青衫" not in cases[-1].report
    arguments = (export / "ris.csv", "--images", isolated.PACS)
    with isolated.orthanc(tmp_path, export / "pacs") as namespace:
        denied = import_in(namespace, workspace, *arguments, CXREVAL_PACS_PASSWORD="wrong")
        shutil.rmtree(workspace.home.private / "rendered")
        assert_same(import_in(namespace, workspace, *arguments), local)
    assert denied.returncode == 1
    assert "CXREVAL_PACS_USER" in denied.stderr
    assert "ACC000" not in denied.stderr


def test_an_object_store(workspace, export, tmp_path):
    local, _ = imported(workspace, export)
    bucket = tmp_path / "bucket"
    shutil.copytree(export, bucket / "march")
    shutil.make_archive(bucket / "packed", "zip", export)
    with isolated.seaweed(tmp_path, bucket) as namespace:
        denied = import_in(namespace, workspace, "s3://films/march", AWS_SECRET_ACCESS_KEY="wrong")
        assert_same(import_in(namespace, workspace, "s3://films/march/"), local)
        assert_same(import_in(namespace, workspace, "s3://films/packed.zip"), local)
    assert denied.returncode == 1
    assert "AWS_ACCESS_KEY_ID" in denied.stderr
