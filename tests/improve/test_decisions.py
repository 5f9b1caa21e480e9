import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cxreval.domain.cases import GoldStatus
from cxreval.domain.errors import ConflictError, UsageError
from cxreval.domain.reviews import Cause
from cxreval.domain.scores import VerdictKind
from cxreval.improve.rulings import Correction, Decision
from cxreval.workspace import Workspace
from tests.support.runs import rows
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, WRONG_SIDE, run_model, save_studies

REVIEWERS = ("ann", "bo", "cy", "di")


@pytest.fixture
def run(workspace):
    save_studies(workspace, [CRITICAL, EFFUSION, EFFUSION, EFFUSION, NORMAL])
    return run_model(workspace, "m", [WRONG_SIDE, NORMAL, NORMAL, NORMAL, None])


def acting_as(workspace, name):
    return Workspace(workspace.home.acting_as(name))


def at_once(workspace, act):
    """What each reviewer got from `act(workspace, number)`: its result, or the conflict."""
    start = threading.Barrier(len(REVIEWERS))

    def reviewer(number):
        own = acting_as(workspace, REVIEWERS[number])
        start.wait()
        try:
            return act(own, number)
        except ConflictError as error:
            return error

    with ThreadPoolExecutor(len(REVIEWERS)) as pool:
        return list(pool.map(reviewer, range(len(REVIEWERS))))


def winner_of(results):
    (winner,) = (n for n, one in enumerate(results) if not isinstance(one, ConflictError))
    return winner


def test_a_correction_makes_a_version_and_leaves_the_old_one_and_its_score(
    each_database, workspace, run
):
    before = workspace.review.item(run, "c0").answer
    review = acting_as(workspace, "ann").review.decide(
        run, "c0", Decision(note="The film is marked R."), Correction(WRONG_SIDE)
    )
    assert (review.cause, review.reviewer, review.corrected) == (Cause.LABEL, "ann", "chest@2")
    assert workspace.datasets.case("chest@1", "c0").reference == CRITICAL
    assert workspace.datasets.case("chest@2", "c0").reference == WRONG_SIDE
    assert workspace.review.item(run, "c0").answer == before
    assert [one.name for one in workspace.review.outdated(workspace.runs.list())] == [run]

    workspace.runs.rescore(run)
    item = workspace.review.item(run, "c0")
    assert item.answer.score.total == 1
    assert item.reviews == (review,)
    assert review.total == before.score.total
    assert workspace.review.outdated(workspace.runs.list()) == []


def test_an_overruled_verdict_is_kept_beside_the_machines(each_database, workspace, run, cli):
    done = cli("review", "decide", run, "c0", "--verdict", "1=Matched", "--note", "Mirrored film.")
    assert done.returncode == 0, done.stderr
    (shown,) = rows(cli("review", "show", run, "c0", "--json"))
    (review,) = shown["reviews"]
    assert shown["verdicts"][0]["kind"] == "wrong_side"
    assert [(one["machine"]["kind"], one["kind"]) for one in review["verdicts"]] == [
        ("wrong_side", "matched")
    ]
    assert (review["cause"], review["note"]) == ("rule", "Mirrored film.")
    assert "wrong_side → matched" in cli("review", "history").stdout


def test_a_review_is_replaced_only_by_one_who_has_seen_it(workspace, run):
    ann, bo = (acting_as(workspace, name).review for name in ("ann", "bo"))
    ann.decide(run, "c1", Decision(cause=Cause.MODEL))
    with pytest.raises(ConflictError, match="ann reviewed this answer"):
        bo.decide(run, "c1", Decision(), Correction(NORMAL))
    assert workspace.datasets.get("chest").number == 1
    bo.decide(run, "c1", Decision(cause=Cause.RULE, revision=1))
    assert [one.reviewer for one in bo.item(run, "c1").reviews] == ["ann", "bo"]
    assert [one.reviewer for one in bo.history(run)] == ["bo"]


def test_of_reviewers_who_decide_one_answer_at_once_one_is_saved(each_database, workspace, run):
    def correct(own, number):
        return own.review.decide(run, "c1", Decision(), Correction(f"A {number + 5} mm nodule."))

    winner = winner_of(at_once(workspace, correct))
    assert [one.reviewer for one in workspace.review.item(run, "c1").reviews] == [REVIEWERS[winner]]
    assert workspace.datasets.get("chest").number == 2
    assert workspace.datasets.case("chest", "c1").reference == f"A {winner + 5} mm nodule."


def test_corrections_of_different_cases_at_once_are_all_kept(each_database, workspace, run):
    def correct(own, number):
        return own.review.decide(run, f"c{number}", Decision(), Correction(f"Nodule {number}."))

    versions = sorted(review.corrected for review in at_once(workspace, correct))
    assert versions == ["chest@2", "chest@3", "chest@4", "chest@5"]
    references = [case.reference for case in workspace.datasets.cases("chest")]
    assert references == ["Nodule 0.", "Nodule 1.", "Nodule 2.", "Nodule 3.", NORMAL]


def test_a_correction_made_through_another_run_is_not_overwritten_unseen(workspace, run, cli):
    other = run_model(workspace, "other", [NORMAL] * 5)
    workspace.review.decide(other, "c1", Decision(), Correction("Cardiomegaly."))
    decide = ("review", "decide", run, "c1", "--reference", NORMAL)
    refused = cli(*decide)
    assert (refused.returncode, workspace.review.history(run)) == (1, [])
    assert "has been changed since chest@1" in refused.stderr
    shown = cli("review", "show", run, "c1").stdout
    assert "Cardiomegaly." in shown
    assert "--based-on 2" in shown
    assert cli(*decide, "--based-on", 2).returncode == 0
    assert workspace.datasets.case("chest", "c1").reference == NORMAL


def test_a_verdict_is_not_overruled_by_number_once_the_run_is_rescored(workspace, run):
    seen = workspace.review.item(run, "c0").scoring.id
    workspace.runs.rescore(run, rubric="classic")
    with pytest.raises(ConflictError, match="rescored"):
        workspace.review.decide(
            run, "c0", Decision(verdicts={1: VerdictKind.MATCHED}, scoring=seen)
        )


def test_an_identifier_in_a_note_or_a_correction_is_not_kept(workspace, run):
    words = "Patient name: Marisol Quillfeather, phone 13812345678."
    review = workspace.review.decide(
        run, "c1", Decision(note=words), Correction(f"{NORMAL} {words}")
    )
    for text in (review.note, workspace.datasets.case("chest", "c1").reference):
        assert "Quillfeather" not in text
        assert "13812345678" not in text


def test_a_wrong_decision_is_refused_with_the_reason_and_nothing_saved(workspace, run, cli):
    for arguments, message in (
        (["c1"], "Give the cause"),
        (["c1", "--verdict", "3=missed"], "There is no verdict 3"),
        (["c1", "--verdict", "1=invented"], "Verdict 1 cannot be invented"),
        (["c1", "--verdict", "missed"], "write a number"),
        (["c1", "--dismiss-flag", "1"], "There is no flag 1"),
        (["c1", "--add-flag", "phi=Nobody"], "not in the answer"),
        (["c1", "--add-flag", "rude=clear"], "write one of phi"),
        (["c1", "--reference", " "], "is empty"),
        (["c1", "--reference", '{"findings": 3}'], "'findings' as a list"),
        (["c1", "--reference", NORMAL, "--verdict", "9=missed"], "There is no verdict 9"),
        (["c1", "--cause", "model", "--revision", "2"], "has no review yet"),
        (["c1", "--cause", "model", "--note", "x" * 10_001], "A note holds up to"),
        (["c1", "--cause", "model", "--repeat", "1"], "repeat 1 of case 'c1'"),
        (["c4", "--cause", "model"], "failed. Run it again"),
        (["c9", "--cause", "model"], "no scored answer to case 'c9'"),
    ):
        done = cli("review", "decide", run, *arguments)
        assert (done.returncode, message in done.stderr) == (2, True), done
    assert workspace.review.history() == []
    assert workspace.datasets.get("chest").number == 1


def test_drafts_wait_in_a_list_of_their_own_until_approved(each_database, workspace, cli):
    save_studies(workspace, [CRITICAL, EFFUSION, NORMAL])
    workspace.gold.draft("chest")
    assert cli("review", "list", "--json").stdout == ""
    listed = rows(cli("review", "drafts", "--json"))
    assert [(row["dataset"], row["report"]) for row in listed] == [
        ("chest@2", report) for report in (CRITICAL, EFFUSION, NORMAL)
    ]
    assert cli("review", "approve", "chest@2", "c0").returncode == 0
    gold = '{"findings": [{"anatomy": "right", "appearance": "pleural effusion"}]}'
    assert cli("review", "approve", "chest@2", "c1", "--reference", gold).returncode == 0
    first, second, third = workspace.datasets.cases("chest")
    assert (first.gold_status, second.gold_status) == (GoldStatus.APPROVED,) * 2
    assert (second.gold.findings[0].anatomy, second.report) == ("right", EFFUSION)
    assert workspace.drafts.page("chest").cases == (third,)
    assert "c2" in cli("review", "drafts").stdout


@pytest.mark.parametrize("label", ["chest", "chest@2"])
def test_of_reviewers_who_approve_one_draft_at_once_one_is_saved(each_database, workspace, label):
    save_studies(workspace, [EFFUSION])
    workspace.gold.draft("chest")
    results = at_once(workspace, lambda own, n: own.drafts.approve(label, {"c0": f"Nodule {n}."}))
    assert workspace.datasets.case("chest", "c0").reference == f"Nodule {winner_of(results)}."


def test_only_a_draft_is_approved(workspace):
    save_studies(workspace, [EFFUSION])
    with pytest.raises(UsageError, match="has no draft gold"):
        workspace.drafts.approve("chest", {"c0": NORMAL})
