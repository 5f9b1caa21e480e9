from collections import Counter

import pytest

from cxreval.analysis.records import Criterion
from cxreval.analysis.records import Decision as Outcome
from cxreval.domain.flags import FlagKind
from cxreval.domain.reviews import Cause
from cxreval.improve.rulings import Decision
from cxreval.store import overrulings
from tests.support.runs import rows
from tests.support.studies import NORMAL, run_model, save_studies

BOAST = "This diagnosis is 100% certain."
SLANG = "The hila are tickety-boo by my lights."
NICKNAME = "little quokka"


@pytest.fixture
def run(workspace):
    save_studies(workspace, [NORMAL] * 4)
    extras = (BOAST, SLANG, f"Seen with {NICKNAME}.", "Call 13812345678 or 13912345678.")
    return run_model(workspace, "m", [f"{NORMAL} {extra}" for extra in extras])


def overruled(workspace, run):
    with workspace.home.database.read() as connection:
        found = overrulings.of_scoring(connection, workspace.runs.scoring(run))
    return tuple(Counter(kind for kind, _ in each) for each in (found.added, found.dismissed))


def test_a_name_that_a_reviewer_flags_is_masked_wherever_it_is_shown(
    each_database, workspace, run, cli
):
    assert NICKNAME in cli("export", run).stdout
    flag = ("--add-flag", f"phi={NICKNAME}", "--note", f"The ward calls her {NICKNAME}.")
    assert cli("review", "decide", run, "c2", *flag).returncode == 0
    for arguments in (["export", run], ["review", "show", run, "c2", "--json"]):
        assert "quokka" not in cli(*arguments).stdout
    workspace.runs.rescore(run, rubric="classic")
    assert "quokka" not in cli("export", run).stdout + workspace.analysis.report([run])


def test_an_added_flag_stands_until_a_later_review_dismisses_it(each_database, workspace, run):
    decide = workspace.review.decide
    decide(run, "c2", Decision(added_flags=((FlagKind.PHI, NICKNAME),)))
    decide(run, "c2", Decision(cause=Cause.MODEL, revision=1))
    assert overruled(workspace, run) == ({FlagKind.PHI: 1}, {})
    decide(run, "c2", Decision(dismissed_flags=(1,), revision=2))
    assert overruled(workspace, run) == ({}, {})
    assert workspace.review.item(run, "c2").flags == ()


def test_the_gate_counts_the_flags_that_stand_after_review(workspace, run):
    def identifiers():
        (check,) = (c for c in workspace.analysis.gate(run).checks if c.criterion is Criterion.PHI)
        listed = workspace.analysis.cases(run, check.cases).rows
        assert len(listed) == check.value
        return check.decision, [row.case for row in listed]

    decide = workspace.review.decide
    decide(run, "c3", Decision(dismissed_flags=(1,)))
    assert identifiers() == (Outcome.FAIL, ["c3"])
    decide(run, "c3", Decision(dismissed_flags=(1, 2), revision=1))
    assert identifiers() == (Outcome.PASS, [])
    decide(run, "c2", Decision(added_flags=((FlagKind.PHI, NICKNAME),)))
    assert identifiers() == (Outcome.FAIL, ["c2"])


def test_reviewed_flags_train_the_checker(workspace, run, cli):
    def kinds(text):
        return [flag.kind for flag in workspace.compliance.checker().check(text)]

    assert (kinds(BOAST), kinds(SLANG)) == ([FlagKind.OVERCONFIDENT], [])
    workspace.review.decide(run, "c0", Decision(cause=Cause.MODEL))
    workspace.review.decide(run, "c1", Decision(added_flags=((FlagKind.INAPPROPRIATE, SLANG),)))
    workspace.review.decide(run, "c3", Decision(cause=Cause.MODEL))
    (trained,) = rows(cli("compliance", "train", "--json"))
    assert trained["reviewed"] == 2
    assert (kinds(BOAST), kinds(SLANG)) == ([FlagKind.OVERCONFIDENT], [FlagKind.INAPPROPRIATE])


def test_a_dismissed_flag_is_a_clean_example(each_database, workspace, run):
    workspace.review.decide(run, "c0", Decision(dismissed_flags=(1,)))
    (example,) = workspace.review.examples()
    assert (example.text.rstrip("."), example.kinds) == (BOAST.rstrip("."), frozenset())
