import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from cxreval.domain.errors import UsageError
from tests.support.dicom import burn, chest_pixels, png_bytes, write_dicom


def cxreval(folder, *arguments):
    command = [sys.executable, "-m", "cxreval", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_render_masks_by_default_and_goes_on_past_a_bad_file(tmp_path):
    write_dicom(tmp_path / "胸片.dcm", burn(chest_pixels(size=512), "DOE JANE", (10, 5), 18))
    (tmp_path / "bad.dcm").write_bytes(b"nonsense")
    done = cxreval(
        tmp_path, "render", "bad.dcm", "胸片.dcm", "--out", "out", "--size", "256", "--json"
    )
    assert done.returncode == 1
    assert "bad.dcm: not an image" in done.stderr
    picture = np.asarray(Image.open(tmp_path / json.loads(done.stdout)["file"]))
    assert picture.shape == (256, 256)
    assert picture[:14, :50].max() < 60
    assert not (tmp_path / ".cxreval").exists()


def test_deidentify(tmp_path):
    write_dicom(tmp_path / "in" / "TESTPATIENT" / "IM0001")
    done = cxreval(tmp_path, "deidentify", "in", "--out", "out", "--no-masking")
    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "out").glob("patient-*.dcm"))) == 1
    assert "TESTPATIENT" not in done.stdout + done.stderr


def test_render_follows_the_settings_and_keeps_a_uid_whole(workspace, tmp_path):
    (workspace.root / "cxreval.toml").write_text('[render]\nformat = "jpeg"\nsize = 64', "utf-8")
    files = [write_dicom(tmp_path / name) for name in ("1.2.840.7", "1.2.840.8")]
    workspace.images.render(files, tmp_path / "out", masking=False)
    assert Image.open(tmp_path / "out" / "1.2.840.8.jpg").size == (64, 64)


def test_render_overwrites_neither_an_original_nor_its_own_work(workspace, tmp_path):
    (tmp_path / "film.png").write_bytes(png_bytes())
    with pytest.raises(UsageError, match="original would be overwritten"):
        workspace.images.render([tmp_path / "film.png"], tmp_path)
    with pytest.raises(UsageError, match="would both be written"):
        workspace.images.render([tmp_path / "film.png", tmp_path / "FILM.dcm"], tmp_path / "out")
    assert not (tmp_path / "out").exists()
