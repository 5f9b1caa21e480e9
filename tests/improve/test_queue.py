import pytest

from cxreval.domain.reviews import Cause, Reason
from cxreval.improve.queue import Status
from cxreval.improve.rulings import Decision
from tests.support.runs import rows
from tests.support.studies import (
    CRITICAL,
    EFFUSION,
    NORMAL,
    WRONG_SIDE,
    run_model,
    save_studies,
)

PHONE = "Call 13812345678."
RAMBLE = "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor."


@pytest.fixture
def run(workspace):
    pairs = [
        (EFFUSION, EFFUSION),
        (EFFUSION, NORMAL),
        (CRITICAL, f"{NORMAL} {PHONE}"),
        (NORMAL, f"{NORMAL} {PHONE}"),
        (NORMAL, f"{NORMAL} {RAMBLE}"),
        (f"{CRITICAL} {EFFUSION} Cardiomegaly.", f"{WRONG_SIDE} {EFFUSION} Cardiomegaly."),
        (EFFUSION, None),
    ]
    save_studies(workspace, [reference for reference, _ in pairs])
    return run_model(workspace, "m", [answer for _, answer in pairs])


def cases(workspace, *run, **options):
    return [row.case for row in workspace.review.queue(*run, **options).rows]


def test_doubtful_answers_enter_once_with_all_their_reasons(each_database, run, cli):
    listed = rows(cli("review", "list", "--json"))
    reasons = {row["case"]: set(row["reasons"]) for row in listed}
    assert len(listed) == len(reasons)
    assert reasons.keys() == {"c1", "c2", "c3", "c4", "c5"}
    assert reasons["c1"] == {"low_score"}
    assert reasons["c2"] == {"critical_miss", "low_score", "phi"}
    assert reasons["c3"] == {"phi"}
    assert "unread" in reasons["c4"]
    assert "critical_miss" in reasons["c5"]
    assert {row["case"] for row in listed[:2]} == {"c2", "c5"}
    for part in (listed[:2], listed[2:]):
        assert part == sorted(part, key=lambda row: row["total"])


def test_the_queue_is_filtered_and_paged(workspace, run):
    other = run_model(workspace, "other", [NORMAL] * 7)
    assert cases(workspace, run, reason=Reason.PHI) == ["c2", "c3"]
    assert {row.run for row in workspace.review.queue().rows} == {run, other}
    page = workspace.review.queue(run, offset=1, limit=2)
    assert ([row.case for row in page.rows], page.count) == (cases(workspace, run)[1:3], 5)


def test_a_reviewed_answer_leaves_the_open_queue(each_database, workspace, run):
    workspace.review.decide(run, "c1", Decision(cause=Cause.MODEL))
    assert "c1" not in cases(workspace)
    assert "c1" in cases(workspace, status=Status.ALL)
    (row,) = workspace.review.queue(status=Status.REVIEWED).rows
    assert (row.case, row.cause, row.reviewer) == ("c1", Cause.MODEL, workspace.home.actor)


def test_the_rubric_sets_the_threshold_and_a_new_reason_opens_a_review_again(workspace, run):
    workspace.review.decide(run, "c4", Decision(cause=Cause.MODEL))
    workspace.review.decide(run, "c2", Decision(cause=Cause.MODEL))
    workspace.review.decide(run, "c3", Decision(cause=Cause.MODEL))
    save_studies(workspace, [EFFUSION, EFFUSION, CRITICAL, CRITICAL, NORMAL, NORMAL, NORMAL])
    rubric = workspace.root / "lax.toml"
    rubric.write_text("extends = 'clinical'\n[review]\ntotal_below = 0.0\n", encoding="utf-8")
    workspace.runs.rescore(run, rubric=rubric)
    assert cases(workspace) == ["c3"]


def test_a_reply_that_two_runs_share_is_listed_and_reviewed_once(workspace, run):
    part = workspace.runs.run("chest", "m", limit=3).run.name
    assert part != run
    assert sorted(cases(workspace)) == ["c1", "c2", "c3", "c4", "c5"]
    workspace.review.decide(part, "c1", Decision(cause=Cause.MODEL))
    assert "c1" not in cases(workspace, run)


def test_the_terminal_shows_the_queue_and_never_the_identifier(run, cli):
    assert "critical_miss, low_score, phi" in cli("review", "list").stdout
    for arguments in ((), ("--json",)):
        shown = cli("review", "show", run, "c2", *arguments).stdout
        assert "pneumothorax" in shown
        assert "13812345678" not in shown
