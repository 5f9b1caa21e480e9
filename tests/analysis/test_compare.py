import csv
import json
import re

import msgspec
import pytest
from python_calamine import load_workbook
from statsmodels.stats.contingency_tables import mcnemar

from cxreval.analysis.records import Baseline, CaseFilter, Direction, Metric, NoteKind, Shift
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.store import digests
from cxreval.workspace import Workspace
from tests.support.runs import command, configure, make_cases, rows, save_cases
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, WRONG_SIDE, run_model, save_studies

TRUTH = [CRITICAL] * 20 + [EFFUSION] * 4 + [NORMAL] * 16
OLD = [WRONG_SIDE] * 12 + TRUTH[12:]
NEW = [*TRUTH[:19], NORMAL, *TRUTH[20:39], ""]


def kinds(notes):
    return [note.kind for note in notes]


@pytest.fixture
def analysis(workspace):
    save_studies(workspace, TRUTH)
    run_model(workspace, "old", OLD)
    run_model(workspace, "new", NEW)
    return workspace.analysis


def test_figures_are_those_of_the_stored_scores(each_database, workspace, analysis):
    old, new, always_normal, everything = analysis.compare(["old", "new"]).rows
    scores = [answer.score for answer in workspace.runs.answers("new")]
    for metric, values in {
        Metric.TOTAL: [s.total for s in scores],
        Metric.NORMAL_TOTAL: [s.total for s in scores[24:]],
        Metric.ABNORMAL_TOTAL: [s.total for s in scores[:24]],
        Metric.DETECTION: [d for s in scores if (d := s.dimensions.detection) is not None],
        Metric.HALLUCINATION: [s.dimensions.hallucination for s in scores],
    }.items():
        assert new.metrics[metric].value == pytest.approx(sum(values) / len(values))
        assert new.metrics[metric].n == len(values)
    assert old.metrics[Metric.CRITICAL_SENSITIVITY].value == 8 / 20
    assert old.metrics[Metric.PRECISION].value == 12 / 24
    assert new.metrics[Metric.FAILURES].value == 1 / 40
    assert new.metrics[Metric.SERIOUS_INVENTIONS].n == 15
    assert (new.outcomes, new.distinct_answers) == ({"ok": 39, "empty": 1}, 3)
    assert (new.cost_per_case, new.latency_p95_s) == (None, None)
    assert always_normal.subject.baseline is Baseline.ALWAYS_NORMAL
    assert always_normal.metrics[Metric.NORMAL_TOTAL].value == 1
    assert always_normal.metrics[Metric.SENSITIVITY].value == 0
    assert everything.metrics[Metric.SERIOUS_INVENTIONS].value == 1


def test_pairs_are_tested_and_lead_to_their_cases(analysis):
    (pair,) = analysis.compare(["old", "new"]).pairs
    found = pair.differences[Metric.CRITICAL_SENSITIVITY]
    assert (pair.fixed, pair.broken, found.direction) == (12, 2, Direction.BETTER)
    assert found.estimate.value == pytest.approx(11 / 20)
    assert found.p == pytest.approx(mcnemar([[7, 12], [1, 0]]).pvalue)
    broken = analysis.cases("new", CaseFilter(against="old", shift=Shift.BROKEN))
    assert {row.case for row in broken.rows} == {"c19", "c39"}
    (back,) = analysis.compare(["new", "old"]).pairs
    mirrored = back.differences[Metric.CRITICAL_SENSITIVITY]
    assert (back.run, back.fixed, mirrored.direction) == (pair.against, 2, Direction.WORSE)
    assert (mirrored.estimate.low, mirrored.p) == (-found.estimate.high, found.p)


def test_more_pairs_are_adjusted_for(workspace, analysis):
    run_model(workspace, "normal", [NORMAL] * 40)
    comparison = analysis.compare(["old", "new", "normal"])
    tests = [pair.differences[Metric.CRITICAL_SENSITIVITY] for pair in comparison.pairs]
    least = min(tests, key=lambda found: found.p)
    assert least.p_adjusted == pytest.approx(3 * least.p)
    about_normal = [note for note in comparison.notes if note.subject == "normal"]
    assert kinds(about_normal) == ["misses_most", "few_answers", "below_baseline"]


def test_stored_digests_give_what_a_fresh_count_gives(each_database, workspace, analysis):
    first = analysis.compare(["old", "new"]), analysis.weaknesses("old")
    with Workspace(workspace.root) as again:
        assert (again.analysis.compare(["old", "new"]), again.analysis.weaknesses("old")) == first
    with workspace.home.database.write() as connection:
        digests.clear(connection)
    with Workspace(workspace.root) as afresh:
        assert (afresh.analysis.compare(["old", "new"]), afresh.analysis.weaknesses("old")) == first


def test_a_run_that_grows_is_counted_again(workspace, analysis):
    run = run_model(workspace, "late", TRUTH, limit=10)
    comparison = analysis.compare(["old", run])
    assert (comparison.rows[1].complete, comparison.pairs[0].cases) == (False, 10)
    assert comparison.pairs[0].differences[Metric.SENSITIVITY].estimate.value == 1
    assert {NoteKind.INCOMPLETE, NoteKind.SHARED_CASES} <= set(kinds(comparison.notes))
    comparison = analysis.compare(["old", run_model(workspace, "late", TRUTH)])
    assert (comparison.rows[1].complete, comparison.pairs[0].cases) == (True, 40)


def test_runs_scored_differently_are_rescored_first(workspace, analysis):
    save_studies(workspace, OLD)
    run_model(workspace, "third", OLD, rubric="classic")
    assert not analysis.comparable(["old", "third"])
    comparison = analysis.compare(["old", "third"])
    old, third = comparison.rows[:2]
    assert old.metrics == third.metrics
    assert (old.subject.rubric, old.subject.dataset_version) == ("classic", "chest@2")
    assert [n.subject for n in comparison.notes if n.kind is NoteKind.RESCORED] == ["old"]
    missed = CaseFilter(metric=Metric.SENSITIVITY, faults=True)
    assert analysis.cases(old.subject.ref, missed).count == 0
    assert analysis.cases("old", missed).count == 12


def test_what_cannot_be_compared_is_refused(workspace, analysis):
    save_studies(workspace, TRUTH, name="other")
    run_model(workspace, "away", TRUTH, dataset="other")
    with pytest.raises(UsageError, match="different test sets"):
        analysis.compare(["old", "away"])
    with pytest.raises(NotFoundError, match="nobody"):
        analysis.compare(["old", "nobody"])
    assert analysis.compare(["old", "old"]).pairs == ()


def test_trends_mark_where_the_terms_change(workspace, analysis):
    run_model(workspace, "new", TRUTH)
    run_model(workspace, "new", OLD, rubric="classic")
    new, old = analysis.trends()
    assert [point.comparable for point in new.points] == [True, True, False]
    assert [p.summary.metrics[Metric.SENSITIVITY].value for p in new.points] == [23 / 24, 1, 0.5]
    assert len({point.summary.subject.label for point in new.points}) == 3
    assert old.points[0].summary.subject.label == "old"


ASKED = []


def wavering(images):
    """Right twice for the first case and once for the second."""
    ASKED.append(images[0])
    wrong = images[0].endswith(b"1") and ASKED.count(images[0]) == 2
    return Reply(Outcome.OK, WRONG_SIDE if wrong else CRITICAL, usage=Usage(1_000_000, 0))


def test_repeats_latency_and_cost(workspace):
    save_cases(workspace, make_cases(workspace, 2, report=CRITICAL))
    configure(
        workspace,
        f"[models.m]\nprovider = 'python'\nfunction = '{__file__}:wavering'\nconcurrency = 1",
        "price = { input = 0.25, output = 0, currency = 'CNY' }",
    )
    workspace.runs.run("chest", "m", repeats=2)
    answers = list(workspace.runs.answers("m"))
    summary = workspace.analysis.summary("m")
    assert (summary.cases, summary.repeats, summary.repeat_flips) == (2, 2, 0.5)
    assert summary.repeat_spread == pytest.approx((1 - min(a.score.total for a in answers)) / 2)
    found = summary.metrics[Metric.CRITICAL_SENSITIVITY]
    assert (found.value, found.n) == (0.75, 2)
    assert (summary.cost_per_case, summary.currency) == (0.25, "CNY")
    middle = sorted(answer.latency_s for answer in answers)[1:3]
    assert summary.latency_median_s == pytest.approx(sum(middle) / 2)


def test_the_command_prints_tables_json_and_spreadsheets(workspace, analysis, tmp_path):
    shown = command(workspace, "compare", "old", "new").stdout
    assert "new against old, on 40 cases: 12 fixed, 2 broken" in shown
    assert "…" not in shown
    sheet, changes = tmp_path / "matrix.xlsx", tmp_path / "changes.csv"
    arguments = ("old", "new", "--json", "--out", sheet, "--differences", changes)
    lines = rows(command(workspace, "compare", *arguments))
    assert [line["type"] for line in lines[:5]] == ["summary"] * 4 + ["pair"]
    expected = json.loads(msgspec.json.encode(analysis.summary("new").metrics))
    assert lines[1]["metrics"] == expected
    header, *cells = load_workbook(sheet).get_sheet_by_index(0, load_merged_cells=False).to_python()
    totals = [row[header.index("total")] for row in cells]
    assert totals == pytest.approx([line["total"] for line in lines[:4]])
    with changes.open(encoding="utf-8-sig", newline="") as file:
        by_metric = {row["metric"]: row for row in csv.DictReader(file)}
    assert float(by_metric["critical_sensitivity"]["difference"]) == pytest.approx(0.55)


def test_the_table_after_a_run_exposes_models_that_miss_everything(workspace, shared_data):
    outputs, models = shared_data / "outputs", ("cvt2distilgpt2", "moerad", "aamn")
    workspace.datasets.import_(outputs / "cases.jsonl", "openi")
    tables = [f"[models.{m}]\nprovider = 'recorded'\npath = '{outputs / m}.jsonl'" for m in models]
    configure(workspace, *tables)
    shown = command(workspace, "run", "--dataset", "openi", *(f"--model={m}" for m in models))
    for model in models:
        metrics = workspace.analysis.summary(model).metrics
        assert metrics[Metric.TOTAL].value > 0.5
        assert metrics[Metric.SENSITIVITY].value < 0.1
        assert f"{model} misses" in shown.stdout
    assert shown.stdout.count("worst cases") == 3
    (found,) = re.findall(r"^Abnormal findings found +(\S+)% +(\S+)% +(\S+)%", shown.stdout, re.M)
    assert max(map(float, found)) < 10
    assert shown.stdout.count("not shown to score better than always") == 3
