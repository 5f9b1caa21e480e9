import io

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from statsmodels.stats.inter_rater import cohens_kappa

from cxreval.datasets.gold.agreement import kappa
from cxreval.domain.cases import GoldStatus
from cxreval.domain.errors import InputError, UsageError
from cxreval.domain.facts import Priority
from cxreval.domain.references import Gold, GoldFinding
from cxreval.workspace.rules import configured_scorer
from tests.support.runs import command, rows
from tests.support.sources import imported, write_lines, write_sheet

REPORTS = {
    "c1": "检查所见：左肺下叶见斑片状高密度影，边缘模糊。\n诊断意见：左肺下叶肺炎可能。",
    "c2": "Large right pneumothorax. Small bilateral pleural effusions. No fracture.",
    "c3": "两肺未见异常。",
}
GIVEN = {
    "findings": [
        {
            "appearance": "=nodule",
            "characteristics": ["round; smooth"],
            "bbox": [0.1, 0.2, 0.3, 0.4],
        }
    ]
}


@pytest.fixture
def gold(workspace, tmp_path):
    lines = [{"id": i, "reference": text, "name": "端木长风"} for i, text in REPORTS.items()]
    imported(
        workspace, write_lines(tmp_path / "a.jsonl", [*lines, {"id": "c4", "reference": GIVEN}])
    )
    workspace.gold.draft("set")
    return workspace.gold


class Sheet:
    """An exported workbook in a radiologist's hands."""

    def __init__(self, gold, path):
        gold.export("set", path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        self.headers, *cells = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
        self.names = [header.split()[0] for header in self.headers]
        self.rows = [dict(zip(self.names, row, strict=True)) for row in cells]
        self.path = path

    def of(self, case):
        return [row for row in self.rows if row["case"] == case]

    def approve(self, *cases):
        for case in cases:
            self.of(case)[0]["approved"] = "是"

    def saved(self):
        cells = ([row.get(name, "") for name in self.names] for row in self.rows)
        return write_sheet(self.path, [self.headers, *cells])


def statuses(workspace):
    return [case.gold_status.value for case in workspace.datasets.cases("set")]


def test_a_draft_says_what_its_report_says(workspace, gold):
    c1, c2, c3, c4 = workspace.datasets.cases("set")
    assert statuses(workspace) == ["draft", "draft", "draft", "given"]
    (finding,) = c1.gold.findings
    assert "左" in finding.anatomy and "下叶" in finding.anatomy
    assert (finding.impression, c1.gold.overall_impression) == ("肺炎可能", "左肺下叶肺炎可能。")
    assert [(f.anatomy, f.appearance) for f in c2.gold.findings] == [
        ("right", "large pneumothorax"),
        ("bilateral", "small pleural effusion"),
    ]
    assert c2.gold.findings[0].priority is Priority.CRITICAL
    assert (c2.gold.critical_findings_present, c3.gold, c4.report) == (True, Gold(()), None)
    scorer = configured_scorer(workspace.home, None)
    for case in (c1, c2, c3):
        assert case.report == REPORTS[case.id]
        assert scorer.score(case.gold, case.report).total > 0.98
    assert gold.draft("set").changed == 0


def test_an_unreadable_report_is_not_drafted_as_normal(workspace, tmp_path):
    imported(
        workspace, write_lines(tmp_path / "a.jsonl", [{"id": "c", "reference": "Zorbly frob."}])
    )
    assert workspace.gold.draft("set").unread == ("c",)
    assert workspace.datasets.case("set", "c").gold.findings[0].appearance == "Zorbly frob."


def test_an_untouched_workbook_changes_nothing(workspace, gold, tmp_path):
    before = workspace.datasets.get("set")
    gold.export("set", tmp_path / "out.xlsx")
    assert gold.import_("set", tmp_path / "out.xlsx").version == before
    with pytest.raises(UsageError, match="corrections"):
        gold.export("set", tmp_path / "out.xlsx")
    assert gold.export("set", tmp_path / "drafts.xlsx", only_drafts=True) == 3


def test_corrections_come_back_from_sorted_rows(each_database, workspace, gold, tmp_path):
    given = workspace.datasets.case("set", "c4").gold
    sheet = Sheet(gold, tmp_path / "a.xlsx")
    sheet.of("c1")[1] |= {"anatomy": "右肺下叶", "priority": "低"}
    sheet.rows.remove(sheet.of("c2")[2])
    sheet.rows.append(
        {"case": "c3", "appearance": "结节", "characteristics": "光滑；已告知端木长风"}
    )
    sheet.approve("c1", "c3", "c4")
    sheet.rows.reverse()

    change = gold.import_("set", sheet.saved())

    c1, c2, c3, c4 = workspace.datasets.cases("set")
    assert (change.version.label, change.changed, change.statuses[GoldStatus.DRAFT]) == (
        "set@3",
        4,
        1,
    )
    assert statuses(workspace) == ["approved", "draft", "approved", "approved"]
    assert (c1.gold.findings[0].anatomy, c1.gold.findings[0].priority) == ("右肺下叶", Priority.LOW)
    assert len(c2.gold.findings) == 1
    assert c3.gold.findings == (GoldFinding("", "结节", ("光滑", "已告知[NAME]")),)
    assert c4.gold == given
    assert gold.import_("set", sheet.path).changed == 0


def test_a_stale_workbook_does_not_overwrite_later_work(workspace, gold, tmp_path):
    first, second = Sheet(gold, tmp_path / "a.xlsx"), Sheet(gold, tmp_path / "b.xlsx")
    first.of("c1")[1]["anatomy"] = "右肺"
    gold.import_("set", first.saved())
    second.approve("c2")
    assert gold.import_("set", second.saved()).changed == 1
    second.approve("c1", "c3")
    with pytest.raises(InputError, match="row 2: c1 has been changed since"):
        gold.import_("set", second.saved())
    assert workspace.datasets.case("set", "c1").gold.findings[0].anatomy == "右肺"
    assert statuses(workspace)[:3] == ["draft", "approved", "draft"]


@pytest.mark.parametrize(
    ("row", "change", "message"),
    [
        (1, {"priority": "soon"}, "row 3: 'soon' is not a priority"),
        (1, {"case": ""}, "row 3: the case is empty"),
        (1, {"approved": "yes"}, "row 3: approved: differs from the same case's row 2"),
        (0, {"approved": "maybe"}, "row 2: approved: 'maybe' is neither"),
        (0, {"stamp": ""}, "row 2: the case's own row"),
        (5, {"case": "c9"}, "row 7: this test set has no gold for that case"),
    ],
)
def test_one_bad_row_refuses_the_workbook(workspace, gold, tmp_path, row, change, message):
    sheet = Sheet(gold, tmp_path / "a.xlsx")
    sheet.approve("c2")
    sheet.rows[row] |= change
    with pytest.raises(InputError, match=message):
        gold.import_("set", sheet.saved())
    assert workspace.datasets.get("set").number == 2


def test_approval(workspace, gold):
    assert command(workspace, "gold", "approve", "set").returncode == 2
    (row,) = rows(command(workspace, "gold", "approve", "set", "c2", "--json"))
    assert row["gold"] == {"given": 1, "draft": 2, "approved": 1}
    assert gold.approve("set").changed == 2
    assert statuses(workspace) == ["approved", "approved", "approved", "given"]


def test_an_old_version_is_not_revised_over_a_newer_one(workspace, gold):
    gold.approve("set", ["c1"])
    with pytest.raises(UsageError, match="set@3"):
        gold.approve("set@2", ["c2"])


def test_two_readers(workspace, gold, tmp_path):
    first, second = Sheet(gold, tmp_path / "a.xlsx"), Sheet(gold, tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="No case is approved in both"):
        gold.agreement(first.path, second.path)
    first.approve("c1", "c2", "c3", "c4")
    second.approve("c1", "c2", "c3")
    second.of("c2")[1]["anatomy"] = "left"
    second.of("c2")[2] |= {"anatomy": "双侧", "appearance": "少量胸水"}
    second.rows.append({"case": "c3", "anatomy": "右侧", "appearance": "胸腔积液"})

    result = gold.agreement(first.saved(), second.saved())

    assert (result.cases, result.left_out) == (3, 1)
    kappas = {row.category: row.kappa for row in result.findings}
    assert (kappas["pneumothorax"], kappas["effusion"]) == (1, pytest.approx(0.4))
    assert [(d.case, d.category, d.about) for d in result.disagreements] == [
        ("c2", "pneumothorax", "side"),
        ("c3", "effusion", "presence"),
    ]
    shown = command(workspace, "gold", "agreement", first.path, second.path)
    assert "0.40" in shown.stdout and "presence" in shown.stdout


@settings(derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(0, 50)] * 4))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_kappa_agrees_with_statsmodels(counts):
    both, first, second, neither = counts
    assume(first or second or (both and neither))
    expected = cohens_kappa([[both, first], [second, neither]], return_results=False)
    assert kappa(*counts) == pytest.approx(expected, abs=1e-9)
