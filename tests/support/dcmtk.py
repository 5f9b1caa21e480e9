"""DCMTK as the reference renderer."""

import io
import subprocess

import numpy as np
import pydicom
from PIL import Image

from tests.support.needs import require_program


def reference_picture(path, scratch):
    """The film at full size, through its first VOI LUT, else its first window, else min-max."""
    dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    if dataset.file_meta.get("TransferSyntaxUID", "").startswith("1.2.840.10008.1.2.4.9"):
        plain = scratch / "decompressed.dcm"
        subprocess.run([require_program("gdcmconv"), "--raw", path, plain], check=True)
        path = plain
    elif dataset.file_meta.get("TransferSyntaxUID", "").startswith("1.2.840.10008.1.2.4.8"):
        plain = scratch / "decompressed.dcm"
        subprocess.run([require_program("dcmdjpls"), path, plain], check=True)
        path = plain
    window = ["+Wi", "1"] if dataset.get("WindowCenter") is not None else ["+Wm"]
    window = ["+Wl", "1"] if "VOILUTSequence" in dataset else window
    command = [require_program("dcmj2pnm"), "-O", "+op", *window, path]
    picture = subprocess.run(command, check=True, capture_output=True).stdout
    return np.asarray(Image.open(io.BytesIO(picture))).astype(int)
