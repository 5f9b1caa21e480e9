import pytest

from cxreval.analysis.records import Criterion
from cxreval.analysis.records import Decision as Outcome
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.reviews import Cause
from cxreval.improve.rulings import Correction, Decision
from tests.support.clinic import HEART, save_clinic, terse
from tests.support.runs import rows
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, run_model, save_studies

REFERENCES = [CRITICAL, EFFUSION, EFFUSION, NORMAL]


@pytest.fixture
def runs(workspace):
    save_studies(workspace, REFERENCES)
    return (
        run_model(workspace, "good", REFERENCES),
        run_model(workspace, "weak", [NORMAL, NORMAL, EFFUSION, f"{NORMAL} Call 13812345678."]),
    )


def guard(workspace, run, against):
    checks = workspace.analysis.gate(run, against=against).checks
    found = ((c.decision, c.case_ids) for c in checks if c.criterion is Criterion.REGRESSION)
    return next(found, None)


def test_named_reviewed_and_weak_cases_are_promoted_once(each_database, workspace, runs, cli):
    def added(*arguments):
        (row,) = rows(cli("regression", "add", "weak", *arguments, "--json"))
        return row["added"], row["dataset"]

    workspace.review.decide("weak", "c1", Decision(cause=Cause.MODEL))
    assert added("--reviewed") == (["c1"], "chest-regression@1")
    assert added("--weak") == (["c0"], "chest-regression@2")
    assert added("--weak") == ([], "chest-regression@2")
    assert added("c2", "c1") == (["c2"], "chest-regression@3")
    assert cli("regression", "remove", "chest", "c0").returncode == 0
    assert cli("regression", "list", "chest").stdout.split() == ["c1", "c2"]


def test_the_gate_guards_each_promoted_case_and_no_other(each_database, workspace, runs):
    good, weak = runs
    assert guard(workspace, weak, good) is None
    workspace.regression.promote(weak, ["c2"])
    assert guard(workspace, weak, good) == (Outcome.PASS, ())
    workspace.regression.promote(weak, ["c1"])
    assert guard(workspace, weak, good) == (Outcome.FAIL, ("c1",))
    assert guard(workspace, good, weak) == (Outcome.PASS, ())


def test_a_promoted_case_that_was_not_asked_never_passes(workspace, runs):
    workspace.regression.promote("good", ["c2"])
    part = run_model(workspace, "part", REFERENCES, limit=1)
    assert guard(workspace, part, "good") == (Outcome.INSUFFICIENT, ("c2",))


def test_the_regression_set_runs_alone_and_shares_corrections(each_database, workspace, runs):
    workspace.regression.promote("weak", weak=True)
    good, weak = (workspace.runs.run("chest-regression", m).run.name for m in ("good", "weak"))
    assert guard(workspace, weak, good) == (Outcome.FAIL, ("c0", "c1"))
    workspace.review.decide(runs[1], "c0", Decision(), Correction("Cardiomegaly."))
    workspace.review.decide(weak, "c1", Decision(), Correction(NORMAL))
    for name in ("chest", "chest-regression"):
        references = [workspace.datasets.case(name, case).reference for case in ("c0", "c1")]
        assert references == ["Cardiomegaly.", NORMAL]


def test_gold_made_outside_review_reaches_the_regression_set_too(workspace, runs):
    workspace.regression.promote("weak", ["c0"])
    workspace.gold.draft("chest")
    (guarded,) = workspace.regression.cases("chest")
    assert guarded.gold is not None
    assert guarded == workspace.datasets.case("chest", "c0")


def test_a_promotion_that_cannot_be_made_says_why(workspace, runs):
    promote = workspace.regression.promote
    with pytest.raises(UsageError, match="Name the cases"):
        promote("weak")
    with pytest.raises(UsageError, match="no reviewed or weak case"):
        promote("good", reviewed=True, weak=True)
    with pytest.raises(NotFoundError, match="c9"):
        promote("weak", ["c0", "c9"])
    assert workspace.regression.get("chest") is None
    save_studies(workspace, [NORMAL], "chest-regression")
    with pytest.raises(UsageError, match="is taken"):
        promote("weak", ["c0"])


@pytest.fixture
def pool(workspace, model):
    """The run misses every large heart. The pool holds its patients, and 48 more."""

    def vary(number):
        return {"age": number, "tags": {"site": "AB"[number // 4 % 2]}}

    model.answer = terse
    save_clinic(workspace, range(16), vary=vary)
    save_clinic(workspace, range(64), "pool", vary)
    workspace.runs.run("chest", "m")


def drawn(workspace, **options):
    version = workspace.regression.draw("m", "pool", **options).dataset
    return [int(case.id[1:]) for case in workspace.datasets.cases(version.label)]


def test_more_of_the_weakest_slice_is_drawn_from_new_patients(workspace, pool, cli):
    (row,) = rows(cli("draw", "m", "--pool", "pool", "--json"))
    assert row == {"dataset": "chest-more@1", "cases": 12, "slices": ["category=cardiomegaly"]}
    cases = list(workspace.datasets.cases("chest-more"))
    assert {case.reference for case in cases} == {HEART}
    assert min(int(case.id[1:]) for case in cases) >= 16


def test_a_draw_is_seeded_and_narrowed_by_every_slice(workspace, pool, cli):
    assert (
        drawn(workspace, count=4) == drawn(workspace, count=4) != drawn(workspace, count=4, seed=1)
    )
    slices = ["Category=Effusion", "tag=site=B", "age=40-59"]
    assert sorted(drawn(workspace, slices=slices)) == [45, 53]
    for wanted, message in (("colour=red", "is not a slice"), ("sex=F", "has no case with sex=F")):
        done = cli("draw", "m", "--pool", "pool", "--slice", wanted)
        assert (done.returncode, message in done.stderr) == (2, True)


def test_drawing_again_keeps_the_gold_that_was_corrected_since(workspace, pool):
    first = drawn(workspace, count=2)
    workspace.gold.draft("chest-more")
    workspace.drafts.approve("chest-more", {f"c{first[0]}": "Severe cardiomegaly."})
    assert drawn(workspace, count=4)[:2] == first
    assert workspace.datasets.case("chest-more", f"c{first[0]}").report == "Severe cardiomegaly."
