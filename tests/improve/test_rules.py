import pytest

from cxreval.domain.cases import Case
from cxreval.domain.errors import UsageError
from cxreval.domain.facts import Category
from cxreval.domain.references import Gold, GoldFinding, Label, Labels
from cxreval.domain.reviews import Cause
from cxreval.domain.scores import VerdictKind
from cxreval.improve.rulings import Correction, Decision
from tests.support.clinic import save_clinic
from tests.support.runs import rows, save_cases
from tests.support.studies import run_model, save_studies

OLD_NODULE, SCAR = "右上肺陈旧性结节。", "右上肺纤维灶。"
HEART, NORMAL = "心影增大。", "心肺未见明显异常。"
KEEP_APART = "extends = 'clinical'\n[concepts]\ndistinct_pairs = [['scarring', 'old_nodule']]\n"
MISSED = Decision(verdicts={1: VerdictKind.MISSED})


@pytest.fixture
def rubric(workspace):
    path = workspace.root / "keep-apart.toml"
    path.write_text(KEEP_APART, encoding="utf-8")
    return path


@pytest.fixture
def runs(workspace):
    """`loose` leads for as long as a scar passes for an old nodule."""
    save_studies(workspace, [OLD_NODULE] * 3 + [HEART])
    return (
        run_model(workspace, "loose", [SCAR] * 3 + [HEART]),
        run_model(workspace, "exact", [OLD_NODULE] * 3 + [NORMAL]),
    )


def test_a_preview_shows_moves_ranking_and_agreement_and_adopts_nothing(
    each_database, workspace, runs, rubric, cli
):
    loose, _ = runs
    for case in ("c0", "c1"):
        workspace.review.decide(loose, case, MISSED)
    for run in runs:
        workspace.review.decide(run, "c3", Decision(cause=Cause.MODEL))
    shown = [workspace.runs.status(run) for run in runs]

    (preview,) = rows(cli("preview", *runs, "--rubric", rubric, "--json"))
    assert [(move["model"], move["case"]) for move in preview["moves"]] == [
        ("loose", f"c{number}") for number in range(3)
    ]
    assert preview["ranking_changed"]
    ranks = [(one["rank_before"], one["rank_after"]) for one in preview["standings"]]
    assert ranks == [(1, 2), (2, 1)]
    assert (preview["agreement"]["before"], preview["agreement"]["after"]) == (0.5, 1)
    assert [workspace.runs.status(run) for run in runs] == shown

    words = cli("preview", *runs, "--rubric", rubric).stdout
    assert "The ranking CHANGES" in words
    assert "50.0% → 100.0%" in words
    (adopted,) = rows(cli("rescore", loose, "--rubric", rubric, "--json"))
    assert adopted["total"] == pytest.approx(preview["standings"][0]["after"])
    assert adopted["previous_total"] == pytest.approx(preview["standings"][0]["before"])


def test_agreement_falls_where_reviewers_upheld_the_old_rule(workspace, runs, rubric):
    workspace.review.decide(runs[0], "c0", Decision(cause=Cause.MODEL))
    agreement = workspace.rule_changes.preview(runs, rubric).agreement
    assert (agreement.before, agreement.after) == (1, 0)


def test_a_ruling_on_a_reference_that_was_since_corrected_is_left_out(workspace, runs, rubric):
    workspace.review.decide(runs[0], "c0", MISSED)
    workspace.review.decide(runs[1], "c0", Decision(), Correction(SCAR))
    workspace.runs.rescore(runs[0])
    preview = workspace.rule_changes.preview(runs, rubric)
    assert (preview.dataset, preview.agreement) == ("chest@2", None)
    assert ("loose", "c0") not in {(move.model, move.case) for move in preview.moves}


def test_unchanged_rules_agree_with_every_verdict_that_was_upheld(workspace):
    """In each form of reference, since a ruling finds its verdict by the reference's words."""
    judged = (Category.EFFUSION, Category.CARDIOMEGALY, Category.NODULE)
    gold = (
        GoldFinding("左侧胸腔", "积液"),
        GoldFinding("右侧胸腔", "积液"),
        GoldFinding("心影", "增大"),
    )
    references = (
        {"report": "双侧胸腔积液，心影增大。"},
        {"gold": Gold(gold)},
        {"labels": Labels(tuple(map(Label, judged[:2])), judged)},
    )
    save_cases(
        workspace, [Case(id=f"c{n}", patient=f"p{n}", **one) for n, one in enumerate(references)]
    )
    run = run_model(workspace, "m", ["左侧胸腔积液。右肺结节。"] * 3)
    upheld = [workspace.review.decide(run, f"c{n}", Decision(cause=Cause.MODEL)) for n in range(3)]
    preview = workspace.rule_changes.preview([run])
    assert preview.moves == ()
    assert preview.agreement.estimate.n == sum(len(review.verdicts) for review in upheld) >= 9
    assert (preview.agreement.before, preview.agreement.after) == (1, 1)


def test_a_lexicon_is_previewed_too(workspace, cli):
    save_studies(workspace, [HEART])
    run = run_model(workspace, "m", ["见靴靴征。"])
    workspace.review.decide(run, "c0", Decision(verdicts={1: VerdictKind.MATCHED}))
    lexicon = workspace.root / "ours.toml"
    lexicon.write_text("[concepts.cardiomegaly]\nterms = ['靴靴征']\n", encoding="utf-8")
    done = cli("preview", run, "--lexicon", lexicon, "--json")
    assert done.returncode == 0, done.stderr
    (preview,) = rows(done)
    assert preview["moves"][0]["after"] > 0.9 > preview["moves"][0]["before"]
    assert (preview["agreement"]["before"], preview["agreement"]["after"]) == (0, 1)


def test_neither_a_preview_nor_a_rescoring_calls_the_model(workspace, model, cli):
    save_clinic(workspace, range(4))
    workspace.runs.run("chest", "m")
    for command in ("preview", "rescore"):
        assert cli(command, "m", "--rubric", "classic").returncode == 0
    assert workspace.runs.scoring("m").rubric == "classic"
    assert len(model.calls) == 4


def test_runs_on_different_test_sets_are_not_ranked(workspace, runs):
    save_studies(workspace, [HEART], "second")
    with pytest.raises(UsageError, match="one test set"):
        workspace.rule_changes.preview([*runs, run_model(workspace, "third", [HEART], "second")])
