"""Feeds damaged files to one reader, under a cap on memory and CPU time.

python -m tests.datasets.fuzzing READER FOLDER [TRIALS] [SEED]

A reader may accept a file or refuse it. After a failure, FOLDER/in holds the file at fault.
"""

import io
import json
import random
import re
import resource
import sys
import zipfile
from collections import Counter
from pathlib import Path

from pydicom import uid

from cxreval.domain.errors import CxrevalError
from cxreval.workspace import Workspace
from tests.support.dicom import dicom_bytes, png_bytes
from tests.support.sources import HEADERS, report_row, write_lines, write_sheet

MEMORY = 1536 * 2**20
CPU_SECONDS_A_TRIAL = 20
NAME = "TESTPATIENT"

SPLINTERS = [
    *(b'"', b",", b"\n", b"\0", b"{", b"}", b"\\", b"\\ud800", b"//", b"/*", b"\xff\xfe"),
    *(b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"1e999", b"-1", b"9" * 5000),
    *(b"[" * 5000, b" " * 20_000, b"1," * 5000, b"(" * 5000, "张".encode() * 3000),
]
ODD_VALUES = [
    *(None, True, -1, 0.5, 1e308, 10**30, "", " ", "\0", "\ud800", "../x", "x" * 5000, "{", "["),
    *([], {}, [[]], [None], {"": None}, [{}], [0, 0, 1, 1], [10**400] * 4, {"labels": []}),
]
GOLD = {
    "study_uid": "2.25.7001000001",
    "findings": [
        {
            "anatomy": "左肺",
            "appearance": "结节",
            "characteristics": ["边缘模糊"],
            "priority": "high",
            "bbox": [0.1, 0.2, 0.3, 0.4],
        }
    ],
    "overall_impression": "左肺结节。",
    "critical_findings_present": False,
}
LABELS = {"labels": [{"category": "mass", "bbox": [0.1, 0.2, 0.3, 0.4]}], "judged": ["mass"]}
CASES = [
    {"id": "a", "images": ["film.png"], "reference": GOLD, "age": "45岁", "sex": "F", "view": "PA"},
    {"id": "b", "reference": "Clear.", "patient": "p7", "name": NAME, "tags": {"site": "A"}},
    {"id": "c", "reference": LABELS, "indication": "气促", "gold_status": "draft"},
]
SYNTAXES = (
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian),
    *(uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
)


def damaged(rng, data, reach=None):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(data), reach or len(data)) + 1)
        splinter, action = rng.choice(SPLINTERS), rng.randrange(8)
        if action == 0:
            del data[at : at + rng.choice([1, 20, len(data)])]
        elif action == 1:
            data[at:at] = splinter
        elif action < 5:
            data[at : at + len(splinter[:4])] = splinter[:4]
        else:
            data[at : at + 1] = rng.randbytes(1)
    return bytes(data)


def with_odd_value(rng, value):
    if not value or not isinstance(value, list | dict) or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_odd_value(rng, copy[key])
    return copy


def damaged_json(rng, objects):
    if rng.random() < 0.4:
        return damaged(rng, "\n".join(json.dumps(o, ensure_ascii=False) for o in objects).encode())
    odd = rng.randrange(len(objects))
    changed = (with_odd_value(rng, o) if at == odd else o for at, o in enumerate(objects))
    return "\n".join(map(json.dumps, changed)).encode()


def damaged_inside(rng, workbook):
    """Damage to the zip file itself would only ever reach its checksum."""
    source, packed = zipfile.ZipFile(io.BytesIO(workbook)), io.BytesIO()
    victim = rng.choice(["xl/worksheets/sheet1.xml"] * 5 + source.namelist())
    with zipfile.ZipFile(packed, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name == victim and rng.random() < 0.5 and (found := [*re.finditer(rb"\d+", data)]):
                start, end = rng.choice(found).span()
                data = data[:start] + b"9" * rng.randint(1, 12) + data[end:]
            elif name == victim:
                data = damaged(rng, data)
            target.writestr(name, data)
    return packed.getvalue()


def saved(path, data):
    path.write_bytes(data)
    return path


def imports(workspace, source):
    result = workspace.datasets.import_(source, "fuzz", masking=False)
    return [result.exclusions, *workspace.datasets.export("fuzz")]


def gold(rng, folder, workspace):
    return imports(workspace, saved(folder / "gold.json", damaged_json(rng, [GOLD])))


def cases(rng, folder, workspace):
    saved(folder / "film.png", png_bytes(size=64))
    return imports(workspace, saved(folder / "cases.jsonl", damaged_json(rng, CASES)))


def sheet(rng, folder, workspace):
    rows = [["登记表"], [*HEADERS, "报告时间"], *([*report_row(n), "2024/3/9"] for n in (1, 2, 2))]
    suffix = rng.choice(["csv", "xlsx", "xls"])
    path = write_sheet(folder / f"ris.{suffix}", rows, rng.choice(["utf-8", "gb18030", "utf-16"]))
    damage = damaged_inside if suffix == "xlsx" else damaged
    return imports(workspace, saved(path, damage(rng, path.read_bytes())))


def review(rng, folder, workspace):
    if not (clean := folder.parent / "review.xlsx").exists():
        imports(workspace, write_lines(folder / "a.jsonl", [{"id": "a", "reference": GOLD}]))
        workspace.gold.export("fuzz", clean)
    path = saved(folder / "review.xlsx", damaged_inside(rng, clean.read_bytes()))
    return workspace.gold.import_("fuzz", path)


def dicom(rng, folder, workspace):
    whole = dicom_bytes(seed=1, size=64, syntax=rng.choice(SYNTAXES))
    film = saved(folder / "film", damaged(rng, whole, reach=1200))
    if rng.random() < 0.5:
        return workspace.images.deidentify(film, folder.parent / "copies", masking=False).refused
    line = {"id": "a", "images": ["film"], "reference": "Clear."}
    return imports(workspace, write_lines(folder / "cases.jsonl", [line]))


def archive(rng, folder, workspace):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])) as z:
        z.writestr(zipfile.ZipInfo("pacs/1"), dicom_bytes(seed=1, size=64), z.compression)
        z.writestr(zipfile.ZipInfo("gold.json"), json.dumps(GOLD), z.compression)
    data = packed.getvalue()
    # Backwards, since a zip file's directory is at its end.
    return imports(workspace, saved(folder / "export.zip", damaged(rng, data[::-1], 600)[::-1]))


READERS = {reader.__name__: reader for reader in (gold, cases, sheet, review, dicom, archive)}


def main(reader, root, trials=40, seed=0):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    folder, outcomes = Path(root, "in"), Counter()
    folder.mkdir(parents=True)
    with Workspace(Path(root)) as workspace:
        for trial in range(int(trials)):
            spent = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
            hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
            resource.setrlimit(resource.RLIMIT_CPU, (spent + CPU_SECONDS_A_TRIAL, hard))
            try:
                said = repr(READERS[reader](random.Random(f"{seed} {trial}"), folder, workspace))
                outcomes["accepted"] += 1
            except CxrevalError as error:
                said = str(error)
                outcomes["refused"] += 1
            assert NAME not in said, said
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
