import csv
import json
import random

import numpy as np
import pytest
from scipy import stats

from cxreval.analysis.ratings import RatedPair, Scale
from cxreval.analysis.validation import agreements
from cxreval.domain.errors import InputError
from tests.support.runs import command, rows

REFERENCE = "A {mm} mm nodule in the left upper lobe. Small right pleural effusion."
# From the best answer to the worst.
ANSWERS = (
    REFERENCE,
    "A {mm} mm nodule in the left upper lobe.",
    "The lungs are clear.",
    "Large left tension pneumothorax.",
)


@pytest.fixture
def table():
    rng = random.Random(5)
    return [
        {
            "reference": REFERENCE.format(mm=mm),
            "candidate": answer.format(mm=mm),
            "Rating A": 5 - rank,
            "Rating B": rng.choice([5 - rank, 3]),
        }
        for mm in range(8, 20)
        for rank, answer in enumerate(ANSWERS)
    ]


def write(path, table, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(table)
    return path


def figures(validation):
    return [(one.pairs, one.tau, one.low, one.high) for one in validation.agreements]


def test_tau_is_scipys_for_the_mean_and_for_each_rater(workspace, table, tmp_path):
    table[0]["Rating B"] = ""
    path = write(tmp_path / "ratings.csv", table)
    mean, a, b = rows(command(workspace, "validate", path, "--json"))
    scorer = workspace.runs.scorer()
    totals = [round(scorer.score(row["reference"], row["candidate"]).total, 9) for row in table]
    first, second = ([row[rater] for row in table] for rater in ("Rating A", "Rating B"))
    means = [first[0], *np.mean([first[1:], second[1:]], axis=0)]
    assert mean["tau"] == pytest.approx(stats.kendalltau(totals, means).statistic)
    assert (a["rater"], a["pairs"], b["pairs"]) == ("Rating A", 48, 47)
    assert b["tau"] == pytest.approx(stats.kendalltau(totals[1:], second[1:]).statistic)
    assert a["tau_with_others"] == pytest.approx(stats.kendalltau(first[1:], second[1:]).statistic)
    assert b["low"] < b["tau"] < b["high"] < a["tau"]
    assert f"{b['tau']:.3f}" in command(workspace, "validate", path).stdout
    assert not (workspace.root / ".cxreval").exists()


def test_every_layout_gives_the_same_result(workspace, table, tmp_path):
    validate = workspace.analysis.validate
    expected = figures(validate(write(tmp_path / "wide.csv", table)))
    pairs = [({k: row[k] for k in ("reference", "candidate")}, row) for row in table]
    long = [
        {"参考报告": row["reference"], "模型报告": row["candidate"], "医生": rater, "评分": mark}
        for row in table
        for rater, mark in (("甲", row["Rating A"]), ("乙", f"{row['Rating B']},0"))
    ]
    assert figures(validate(write(tmp_path / "long.csv", long, "gb18030", ";"))) == expected
    counts = [pair | {"x": 5 - row["Rating A"], "y": 5 - row["Rating B"]} for pair, row in pairs]
    assert figures(validate(write(tmp_path / "counts.csv", counts), errors=["X", "y"])) == expected
    nested = [pair | {"errors": [5 - row["Rating A"], 5 - row["Rating B"]]} for pair, row in pairs]
    (tmp_path / "nested.json").write_text(json.dumps(nested), encoding="utf-8")
    assert figures(validate(tmp_path / "nested.json")) == expected


def test_too_little_gives_no_figure_rather_than_a_false_one(workspace, table, tmp_path):
    few = [row | {"Rating B": 3} for row in table[:8]]
    _, a, b = workspace.analysis.validate(write(tmp_path / "few.csv", few)).agreements
    assert (a.tau > 0.5, a.low, b.tau) == (True, None, None)


def test_bad_tables_name_the_cause(workspace, table, tmp_path):
    path = write(tmp_path / "ratings.csv", table)
    with pytest.raises(InputError, match="other columns are: Rating A, Rating B"):
        workspace.analysis.validate(path, ratings=["Rating A", "Rating C"])
    table[3]["Rating A"] = "good"
    with pytest.raises(InputError, match=r"5: Rating A: 'good' is not a number"):
        workspace.analysis.validate(write(path, table))
    unnamed = [{"reference": "Normal.", "candidate": "Normal.", "BLEU score": 1}]
    with pytest.raises(InputError, match="--rating or --errors"):
        workspace.analysis.validate(write(path, unnamed))


def test_the_interval_agrees_with_scipys_and_ignores_copies_of_a_study():
    rng = np.random.default_rng(0)
    totals = rng.uniform(size=120)
    marks = np.round(4 * totals + rng.normal(size=120))
    pairs = [RatedPair("", "", None, at, {(Scale.RATING, "a"): [m]}) for at, m in enumerate(marks)]
    expected = stats.bootstrap(
        (totals, marks),
        lambda x, y: stats.kendalltau(x, y).statistic,
        paired=True,
        n_resamples=2_000,
        method="percentile",
        rng=rng,
    ).confidence_interval
    for copies in 1, 4:
        (found,) = agreements(pairs * copies, np.tile(totals, copies))
        assert (found.low, found.high) == pytest.approx(expected, abs=0.015)
