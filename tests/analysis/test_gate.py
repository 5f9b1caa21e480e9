import pytest
from statsmodels.stats.proportion import proportion_confint

from cxreval.analysis.records import Criterion, Decision, NoteKind
from cxreval.domain.cases import GoldStatus
from cxreval.domain.errors import UsageError
from cxreval.workspace import Workspace
from tests.support.runs import command, configure, rows
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, WRONG_SIDE, run_model, save_studies

MIX = [CRITICAL, NORMAL, EFFUSION, NORMAL]
LARGE = MIX * 200


def with_changes(texts, old, new, count):
    places = [at for at, text in enumerate(texts) if text == old][:count]
    return [new if at in places else text for at, text in enumerate(texts)]


def checks(gate):
    return {check.criterion: check for check in gate.checks}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("large")) as workspace:
        save_studies(workspace, LARGE)
        run_model(workspace, "correct", LARGE)
        yield workspace


def test_a_correct_model_passes_on_800_cases_with_200_critical(large):
    result = command(large, "gate", "correct", "--json")
    (gate,) = rows(result)
    assert (result.returncode, gate["decision"]) == (0, "pass")
    critical = next(c for c in gate["checks"] if c["criterion"] == "critical_sensitivity")
    assert critical["estimate"]["n"] == 200
    assert critical["estimate"]["low"] == pytest.approx(0.025 ** (1 / 200))


def test_an_always_normal_model_fails(large):
    run_model(large, "normal", [NORMAL] * 800)
    result = command(large, "gate", "normal")
    assert result.returncode == 1
    assert "FAIL. Not met: Sensitivity, critical findings" in result.stdout


def test_ten_correct_cases_are_insufficient_and_the_stated_number_decides(workspace):
    ten = [CRITICAL, NORMAL] * 5
    save_studies(workspace, ten)
    run_model(workspace, "correct", ten)
    result = command(workspace, "gate", "correct")
    assert result.returncode == 3
    assert "INSUFFICIENT EVIDENCE" in result.stdout
    gate = workspace.analysis.gate("correct")
    # 36 faultless findings clear 0.90, and 183 faultless normal studies clear 2%.
    assert checks(gate)[Criterion.CRITICAL_SENSITIVITY].more_patients == 36 - 5
    assert gate.more_cases == 2 * (183 - 5)
    for more, decision in (gate.more_cases - 2, "insufficient"), (gate.more_cases, "pass"):
        texts = [CRITICAL, NORMAL] * (5 + more // 2)
        save_studies(workspace, texts)
        assert workspace.analysis.gate(run_model(workspace, "correct", texts)).decision == decision


@pytest.mark.parametrize("miss", [WRONG_SIDE, "Possible left pneumothorax.", "", None])
def test_wrong_sides_mere_possibilities_and_failed_calls_are_misses(workspace, miss):
    save_studies(workspace, [CRITICAL] * 4)
    gate = workspace.analysis.gate(run_model(workspace, "m", [miss, *[CRITICAL] * 3]))
    check = checks(gate)[Criterion.CRITICAL_SENSITIVITY]
    assert check.value == 0.75
    assert [row.case for row in workspace.analysis.cases("m", check.cases).rows] == ["c0"]


@pytest.mark.parametrize(
    ("misses", "decision"), [(11, "pass"), (12, "insufficient"), (28, "insufficient"), (30, "fail")]
)
def test_the_whole_interval_must_lie_on_one_side(large, misses, decision):
    run = run_model(large, f"miss{misses}", with_changes(LARGE, CRITICAL, NORMAL, misses))
    check = checks(large.analysis.gate(run))[Criterion.CRITICAL_SENSITIVITY]
    assert check.decision == decision
    bounds = proportion_confint(200 - misses, 200, method="beta")
    assert (check.estimate.low, check.estimate.high) == pytest.approx(bounds)


@pytest.mark.parametrize(
    ("name", "new", "count", "failed"),
    [
        ("inventive", CRITICAL, 20, Criterion.SERIOUS_INVENTIONS),
        ("leaky", f"{NORMAL} Patient name: John Smith, phone 13812345678.", 1, Criterion.PHI),
        ("silent", "", 9, Criterion.FAILURES),
        ("quiet", "", 8, None),
    ],
)
def test_each_other_criterion_fails_by_itself(large, name, new, count, failed):
    gate = large.analysis.gate(run_model(large, name, with_changes(LARGE, NORMAL, new, count)))
    unmet = [check for check in gate.checks if check.decision is not Decision.PASS]
    assert [(c.criterion, c.decision) for c in unmet] == ([(failed, "fail")] if failed else [])
    assert all(large.analysis.cases(name, check.cases).count == count for check in unmet)


def test_part_of_a_test_set_never_passes(large):
    gate = large.analysis.gate(run_model(large, "partial", LARGE[:799], limit=799))
    assert gate.decision is Decision.INSUFFICIENT
    assert checks(gate)[Criterion.COMPLETE].value == 799 / 800
    assert NoteKind.INCOMPLETE in [note.kind for note in gate.notes]


def test_repeats_and_films_of_one_patient_are_no_new_evidence(workspace):
    save_studies(workspace, [CRITICAL] * 40, vary=lambda number: {"patient": f"p{number % 10}"})
    gate = workspace.analysis.gate(run_model(workspace, "m", [CRITICAL] * 40, repeats=3))
    found = checks(gate)[Criterion.CRITICAL_SENSITIVITY].estimate
    assert (found.n, found.patients) == (40, 10)
    assert found.low == pytest.approx(0.025 ** (1 / 10))


def test_a_criterion_with_no_case_says_what_it_needs(workspace):
    drafts = {"gold_status": GoldStatus.DRAFT}
    save_studies(workspace, [NORMAL] * 5, vary=lambda number: drafts if number < 2 else {})
    gate = workspace.analysis.gate(run_model(workspace, "m", [NORMAL] * 5))
    check = checks(gate)[Criterion.CRITICAL_SENSITIVITY]
    assert (check.decision, check.value, check.more_patients) == ("insufficient", None, 36)
    assert gate.more_cases is None
    assert [(n.count, n.of) for n in gate.notes if n.kind is NoteKind.DRAFT_GOLD] == [(2, 5)]


def test_against_passes_an_equal_and_catches_a_loss_that_the_thresholds_allow(large):
    assert large.analysis.gate(run_model(large, "twin", LARGE), "correct").decision == "pass"
    worse = run_model(large, "worse", with_changes(LARGE, EFFUSION, NORMAL, 150))
    assert large.analysis.gate(worse).decision is Decision.PASS
    gate = large.analysis.gate(worse, "correct")
    loss = checks(gate)[Criterion.TOTAL_LOSS]
    assert (gate.decision, loss.decision) == ("fail", "fail")
    assert large.analysis.cases(worse, loss.cases).count == 150
    assert large.analysis.gate("correct", worse).decision is Decision.PASS


def test_agreeing_on_a_few_cases_proves_no_equivalence(workspace):
    save_studies(workspace, MIX * 3)
    run_model(workspace, "old", MIX * 3)
    run_model(workspace, "new", with_changes(MIX * 3, EFFUSION, "Left pleural effusion.", 1))
    loss = checks(workspace.analysis.gate("new", "old"))[Criterion.TOTAL_LOSS]
    assert loss.decision is Decision.INSUFFICIENT
    assert loss.more_cases > 30
    with pytest.raises(UsageError, match="against itself"):
        workspace.analysis.gate("new", "latest")


def test_thresholds_come_from_the_rubric(workspace):
    save_studies(workspace, [CRITICAL] * 40)
    run_model(workspace, "m", [CRITICAL] * 40)
    assert workspace.analysis.gate("m").decision is Decision.INSUFFICIENT
    rubric = workspace.root / "ward.toml"
    rubric.write_text('extends = "clinical"\n[gate]\nserious_inventions_on_normal = 1\n')
    assert workspace.analysis.gate("m", rubric=rubric).decision is Decision.PASS
    assert workspace.runs.scoring("m").rubric == "clinical"


def test_thresholds_edited_after_a_run_are_pointed_out(workspace):
    def warned(**options):
        notes = workspace.analysis.gate("m", **options).notes
        return NoteKind.OTHER_THRESHOLDS in {note.kind for note in notes}

    save_studies(workspace, [CRITICAL])
    run_model(workspace, "m", [CRITICAL])
    assert not warned()
    (workspace.root / "ward.toml").write_text('extends = "clinical"\n[gate]\nfailed_calls = 0\n')
    configure(workspace, '[scoring]\nrubric = "ward.toml"')
    assert warned()
    assert "other thresholds" in workspace.analysis.report(["m"])
    assert not warned(rubric="ward.toml")
    workspace.runs.rescore("m")
    assert not warned()
