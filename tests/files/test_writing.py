import zipfile

import msgspec
import pytest

from cxreval.domain.errors import UsageError
from cxreval.files.rows import ID, TEXT, read_rows
from cxreval.files.settings import read_toml
from cxreval.files.tables import EXCEL_CELL_CHARACTERS, write_table


def round_trip(path, text):
    assert write_table([{"id": "007", "text": text}], ("id", "text"), path) == 1
    (row,) = read_rows(path, (ID, TEXT))
    assert row.text("id") == "007"
    return row.text("text")


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.xlsx"])
@pytest.mark.parametrize(
    "text", ['左侧 "气胸",\n少量', "<r><t>x</t></r>", "http://example.invalid"]
)
def test_text_comes_back_as_it_went(tmp_path, name, text):
    assert round_trip(tmp_path / name, text) == text


def test_a_formula_stays_text(tmp_path):
    assert round_trip(tmp_path / "t.csv", "=1+1") == "'=1+1"
    assert round_trip(tmp_path / "t.xlsx", "=1+1") == "=1+1"
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_a_cell_too_long_for_excel_says_that_it_was_cut(tmp_path):
    text = round_trip(tmp_path / "t.xlsx", "x" * 40_000)
    assert (len(text), text[-14:]) == (EXCEL_CELL_CHARACTERS, "Excel's limit]")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield {"id": 1}
        raise KeyboardInterrupt

    (tmp_path / "t.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_table(rows(), ["id"], tmp_path / "t.csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(UsageError, match="must end in"):
        write_table([], ["id"], tmp_path / "t.doc")


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    size: int
    name: str = ""


def test_settings_as_people_save_them(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text('```toml\nsize = "3"\nname = "胸片"\n```', encoding="utf-16")
    assert read_toml(path, Settings) == Settings(3, "胸片")
    for text, message in (('name = "C:\\users"', "single quotes"), ("size = 1\nsise = 2", "sise")):
        path.write_text(text, encoding="utf-8")
        with pytest.raises(UsageError, match=message):
            read_toml(path, Settings)
