import gzip
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from cxreval.domain.errors import InputError
from cxreval.files.rows import ID, TEXT, parse_rows, read_rows
from cxreval.files.text import decode_text

EXPECTED = [("007", "左侧气胸，少量"), ("b", 'He said "no",\nthen left')]
CSV = 'id,text\n007,左侧气胸，少量\nb,"He said ""no"",\nthen left"\n'
OBJECTS = (
    '{"id": "007", "text": "左侧气胸，少量"}',
    '{"id": "b", "text": "He said \\"no\\",\\nthen left"}',
)


def read(data, name="f.csv", **options):
    data = data.encode() if isinstance(data, str) else data
    return [(r.text("id"), r.text("text")) for r in parse_rows(data, name, (ID, TEXT), **options)]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("f.csv", CSV),
        ("f.csv", CSV.encode("gb18030")),
        ("f.csv", CSV.encode("utf-8-sig")),
        ("f.csv", CSV.replace("\n", "\r\n").encode("utf-16")),
        ("f.csv", CSV.replace("\n", "\r")),
        ("f.csv", CSV.replace("id,text", " ＩＤ , 报告内容 (必填)")),
        ("f.csv", CSV.replace(",\nthen", ",_x000D_\nthen")),
        ("f.csv", "Export of March\n\n" + CSV + ",\nTotal,2\n"),
        ("f.csv", "sep=;\n" + CSV.replace("id,", "id;").replace("7,", "7;").replace("b,", "b;")),
        ("f.csv", CSV.replace("\nb,", "\nid,text\nb,")),
        ("f.csv.gz", gzip.compress(CSV.encode())),
        ("f.jsonl", "\n\n".join(OBJECTS)),
        ("f.jsonl", "```json\n// two\n" + ",\n\ufeff".join(OBJECTS) + "\n```"),
        ("f.txt", "[\n" + ",\n".join(OBJECTS) + ",\n]"),
    ],
)
def test_one_table_however_it_was_saved(name, data):
    assert read(data, name) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("μm ≥ 3", "utf-8"),
        ("😀 ### ||| \x1b[31m", "utf-8"),
        ("**Findings:** the lungs are clear. 气胸", "gb18030"),
        ("Müller", "cp1252"),
        ("the patient’s film, 3 × 2 cm at 45°", "cp1252"),
    ],
)
def test_short_and_mixed_texts_are_decoded_right(text, encoding):
    assert decode_text(text.encode(encoding), "f") == text


def test_a_workbook_keeps_whole_numbers_and_continues_on_further_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "f.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "Read me")
        for name, number in (("one", 202403050001), ("two", 7), ("hidden", 8)):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["id", "text"])
            sheet.write_row(3, 1, [number, name])
        sheet.hide()
    rows = list(read_rows(tmp_path / "f.xlsx", (ID, TEXT)))
    assert [row.text("id") for row in rows] == ["202403050001", "7"]
    assert rows[1].where.endswith("f.xlsx, sheet two, row 4")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "holds no rows"),
        ("id,text\n", "holds no rows"),
        ("id,note\n1,a\n", "no column named 'text'"),
        ("id,text,Text\n1,a,b\n", "two columns mean 'text'"),
        ("id,text\n1,a,b\n", "line 2: 3 cells under 2 headers"),
        ('id,text\n1,"a\n2,b\n', "line 2: a quote is not closed"),
        ("id,text\n1,#NAME?\n", "line 2: text: Excel has replaced"),
        ("<html><table>", "a web page"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"\x1f\x8bjunk", "damaged gzip"),
        (CSV.encode("utf-16-le"), "Save it as UTF-8"),
        ('{"id": 1, "text": ["a"]}', "line 1: text: expected text"),
        ('{"id": 1, "text": "\\udc00"}', "line 1: .*JSON"),
        ('{"text": ' + "[" * 5000, "line 1: the JSON is nested"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_bad_row_can_be_set_aside_without_being_quoted():
    errors = []
    lines = f'{OBJECTS[0]}\n{{"text": "Jane Roe\n{OBJECTS[1]}'
    assert read(lines, "f.jsonl", on_error=errors.append) == EXPECTED
    (error,) = errors
    assert str(error).startswith("f.jsonl, line 2: not valid JSON")
    assert "Jane" not in str(error)


def test_a_stray_cell_far_from_the_data_is_refused_before_it_fills_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "f.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a"])
        sheet.write("ZZ1000000", "x")
    with pytest.raises(InputError, match="reaches to cell ZZ1000000"):
        list(read_rows(tmp_path / "f.xlsx", (TEXT,)))


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read_rows(Path("absent.csv"), (TEXT,))


PIECES = [b"id", b"text", b",", b"\n", b'"', b"{", b"}", b"[", b":", b"\t", b"\xff", b"\0", b"1"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=25).map(b"".join))
def test_any_bytes_give_rows_or_a_message(data):
    try:
        assert read(data)
    except InputError as error:
        assert str(error).startswith("f.csv")
