import csv
import importlib
import string
import tomllib
import zipfile
from enum import StrEnum
from html.parser import HTMLParser
from importlib import resources

import pytest

from cxreval.analysis import figures
from cxreval.analysis.highlights import answer_pieces, gold_pieces
from cxreval.analysis.names import Language
from cxreval.analysis.records import Estimate, Metric
from cxreval.datasets.exclusions import Reason
from cxreval.domain.references import Gold, GoldFinding
from cxreval.domain.scores import Verdict, VerdictKind
from cxreval.workspace import Workspace
from tests.support.runs import command
from tests.support.studies import CRITICAL, NORMAL, WRONG_SIDE, run_model, save_studies

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=HYPERLINK(1+1)"
ESCAPE = "\x1b[2J"
PHONE = "13812345678"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("hostile")) as workspace:
        tags = {FORMULA: SCRIPT, "colour": f"[red]{ESCAPE}"}
        truths = [f"{CRITICAL} {SCRIPT}", CRITICAL, CRITICAL, NORMAL]
        save_studies(workspace, truths, vary=lambda n: {"tags": tags, "view": FORMULA} if n else {})
        run_model(workspace, "old", truths)
        answers = [f"{WRONG_SIDE} {SCRIPT}", f"No {ESCAPE} pneumothorax. Phone: {PHONE}", None, ""]
        run_model(workspace, "new", answers)
        yield workspace


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", ["Signatures", "Wrong side", "Chinese radiologists is unmeasured", "Not met"]),
        ("zh", ["签署", "左右错误", "一致性尚未测量", "未达到"]),
    ],
)
def test_the_report_is_one_inert_file_with_the_evidence(hostile, tmp_path, language, words):
    out = tmp_path / "report.html"
    arguments = ("new", "--against", "old", "--out", out, "--language", language)
    assert command(hostile, "report", *arguments).returncode == 0
    html = out.read_text(encoding="utf-8")
    page = Page(html)
    assert not page.tags & {"script", "img", "iframe"}
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert "url(" not in html
    assert page.text.count(SCRIPT) >= 3
    assert PHONE not in html
    summary = hostile.analysis.summary("new")
    total = figures.figure(Metric.TOTAL, summary.metrics[Metric.TOTAL].value)
    for expected in (*words, total, "has no row for this case", *summary.subject.versions.values()):
        assert expected in page.text


def test_a_report_needs_an_html_name(hostile, tmp_path):
    result = command(hostile, "report", "new", "--out", tmp_path / "report.pdf")
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])


def test_formulas_stay_text_in_spreadsheets_and_escapes_in_the_terminal(hostile, tmp_path):
    for name in "slices.csv", "slices.xlsx":
        shown = command(hostile, "weaknesses", "new", "--top", 99, "--out", tmp_path / name).stdout
        assert "[red]" in shown
        assert "\x1b" not in shown
    with (tmp_path / "slices.csv").open(encoding="utf-8-sig", newline="") as file:
        values = [row["value"] for row in csv.DictReader(file)]
    assert f"'{FORMULA}" in values
    assert not any(value.startswith("=") for value in values)
    sheet = zipfile.ZipFile(tmp_path / "slices.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert f"<t>{FORMULA}</t>" in sheet
    assert "<f>" not in sheet


def test_the_worst_cases_in_the_terminal_are_inert_and_masked(hostile):
    shown = command(hostile, "rescore", "new").stdout
    assert "c1  total" in shown
    assert "\x1b" not in shown
    assert PHONE not in shown


def test_highlights_keep_every_character_and_put_errors_on_top():
    def verdict(kind, *spans):
        return Verdict(kind, "x", "other", "low", candidate_spans=spans)

    verdicts = [
        verdict(VerdictKind.INVENTED, (2, 4), (7, 99)),
        verdict(VerdictKind.MATCHED, (1, 5)),
    ]
    assert answer_pieces("abcdefgh", verdicts) == [
        ("a", None),
        ("b", "matched"),
        ("cd", "invented"),
        ("e", "matched"),
        ("fg", None),
        ("h", "invented"),
    ]


def test_gold_is_highlighted_a_finding_at_a_time():
    gold = Gold((GoldFinding(impression="mass"), GoldFinding(impression="edema")), "a\nmass")
    verdict = Verdict(VerdictKind.MISSED, "x", "other", "low", reference_spans=((0, 7), (13, 17)))
    assert gold_pieces(gold, [verdict]) == [
        [("mass", "missed")],
        [("ed", "missed"), ("ema", None)],
        [("a\n", None), ("mass", "missed")],
    ]
    assert gold_pieces(Gold(()), []) == [[]]


@pytest.mark.parametrize("language", Language)
def test_every_value_that_users_see_has_a_name(workspace, language):
    names = workspace.analysis.names(language)
    modules = ["analysis.records", *(f"domain.{m}" for m in ("facts", "scores", "runs", "cases"))]
    enums = {
        item
        for module in modules
        for item in vars(importlib.import_module(f"cxreval.{module}")).values()
        if isinstance(item, type) and issubclass(item, StrEnum)
    }
    words = [names(value) for enum in enums for value in enum]
    words += [
        *map(names.meaning, Metric),
        *map(names.exclusion, Reason),
        names.concept("pneumonia"),
    ]
    assert len(words) > 150
    foreign = [w for w in words if any("一" <= c <= "鿿" for c in w) != (language is Language.ZH)]
    assert foreign == []


def test_both_languages_fill_in_the_same_fields():
    text = (resources.files("cxreval.analysis") / "phrases.toml").read_text(encoding="utf-8")
    for table in tomllib.loads(text).values():
        for pair in table.values():
            english, chinese = (
                {f[1] for f in string.Formatter().parse(one) if f[1]} for one in pair
            )
            assert english == chinese, pair


def test_a_rare_fault_never_rounds_away():
    shown = [figures.percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)]
    assert shown == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
    ends = [(0, 1e-5), (0.99999, 1), (0, 0.5)]
    shown = [figures.interval(Metric.FAILURES, Estimate(a, a, b, 9, 9)) for a, b in ends]
    assert shown == ["<0.1%", ">99.9%", "0.0–50.0%"]
    assert {m for group in figures.METRIC_GROUPS for m in group} == set(Metric)
