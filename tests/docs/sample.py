"""The workspace and the files that the manual's examples speak of."""

import csv
import json
import shutil
from importlib.resources import files

import xlsxwriter

from cxreval.demo.building import DATASET, MODELS, POOL
from cxreval.demo.studies import POOL_STUDIES, STUDIES, write_studies
from cxreval.domain.progress import no_progress
from cxreval.workspace import Workspace
from tests.support.dicom import png_bytes, write_dicom
from tests.support.runs import configure, record

NORMAL = "两肺未见明显异常。"
REPORTS = ["左侧少量胸腔积液。", "右侧气胸。", NORMAL, "心影增大。"] * 3
IDS = [f"c{number}" for number in range(1, len(REPORTS) + 1)]


def build(root, server, scratch):
    """The demo's test sets and runs, and a hospital's files as the test set `chest`."""
    _write_hospital(root)
    _write_texts(root)
    with Workspace(root) as workspace:
        configure(
            workspace,
            files("cxreval.demo").joinpath("cxreval.toml").read_text(encoding="utf-8"),
            server.toml("qwen", price={"call": 0.01, "currency": "USD"}),
            record(workspace, dict.fromkeys(IDS, NORMAL), "last-release"),
            record(workspace, dict(zip(IDS, REPORTS, strict=True)), "new-model"),
        )
        last = STUDIES + POOL_STUDIES
        sources = {
            DATASET: write_studies(scratch / "set", range(1, STUDIES + 1), no_progress),
            POOL: write_studies(scratch / "pool", range(STUDIES + 1, last + 1), no_progress),
            "chest": root / "cases.jsonl",
        }
        for name, source in sources.items():
            workspace.datasets.import_(source, name, masking=False)
        for model in MODELS:
            workspace.runs.run(DATASET, model)
        for model in ("qwen", "last-release", "new-model"):
            workspace.runs.run("chest", model)


def _write_hospital(root):
    cases, rows = [], [("检查号", "姓名", "性别", "年龄", "诊断意见")]
    (root / "gold").mkdir()
    for seed, (name, report) in enumerate(zip(IDS, REPORTS, strict=True)):
        film = write_dicom(root / "pacs" / f"{name}.dcm", seed=seed)
        cases.append({"id": name, "images": [f"pacs/{film.name}"], "reference": report})
        rows.append((f"ACC{seed:07}", "测试者", "女", "61岁", report))
        findings = [] if report == NORMAL else [{"anatomy": "", "appearance": report}]
        gold = {"study_uid": f"2.25.7001{seed:06}", "findings": findings}
        _write_lines(root / "gold" / f"{name}.json", [gold])
    _write_lines(root / "cases.jsonl", cases)
    with xlsxwriter.Workbook(root / "ris.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    export = shutil.copytree(root / "pacs", root / "export" / "pacs").parent
    shutil.copy(root / "ris.xlsx", export)
    shutil.make_archive(export, "zip", export)
    write_dicom(root / "chest.dcm")
    write_dicom(root / "IM000002", seed=1)
    (root / "scan.png").write_bytes(png_bytes())


def _write_texts(root):
    pairs = [(reference, candidate) for reference in REPORTS[:4] for candidate in REPORTS[:4]]
    _write_lines(
        root / "pairs.jsonl",
        ({"id": f"p{n}", "reference": a, "candidate": b} for n, (a, b) in enumerate(pairs)),
    )
    _write_lines(
        root / "reports.jsonl", ({"id": n, "text": t} for n, t in zip(IDS, REPORTS, strict=True))
    )
    with (root / "ratings.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["reference", "candidate", "rating_A", "rating_B"])
        table.writerows((a, b, 5 if a == b else 1, 4 if a == b else 2) for a, b in pairs)


def _write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
