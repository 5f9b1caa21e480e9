"""Cases files, RIS sheets and PACS exports for tests of the import."""

import csv
import json

import xlsxwriter
import xlwt

from tests.support.dicom import write_dicom

HEADERS = ["检查号", "姓名", "性别", "年龄", "检查所见", "诊断意见"]


def write_lines(path, rows):
    lines = (row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_sheet(path, rows, encoding="utf-8", delimiter=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    elif path.suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("RIS")
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                sheet.write(number, at, cell)
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def report_row(number, impression=None):
    """The row for the film that `write_dicom` makes with this seed."""
    impression = impression or f"左肺结节，直径{number}mm。"
    return [f"ACC{number:07}", "欧阳测试", "女", "45岁", "左肺见结节影。", impression]


def write_export(folder, count, **keywords):
    """A sheet, and beside it a folder `pacs` with a film for each row."""
    numbers = range(1, count + 1)
    for number in numbers:
        write_dicom(folder / "pacs" / f"study{number}" / "IM0001", seed=number, **keywords)
    return write_sheet(folder / "ris.csv", [HEADERS, *map(report_row, numbers)])


def imported(workspace, source, name="set", **options):
    """The result of an import without masking, and its cases."""
    result = workspace.datasets.import_(source, name, **{"masking": False} | options)
    return result, list(workspace.datasets.cases(name))
