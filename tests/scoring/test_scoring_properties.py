import itertools
import random
import sys
from statistics import mean

import pytest

from cxreval import extract, score
from cxreval.lexicon import load_lexicon
from cxreval.scoring import Scorer, load_rubric
from cxreval.scoring.baselines import ALWAYS_NORMAL, list_everything
from tests.support.reports import rows, word_salads, written

TEXTS = [row["text"] for row in written()]
BY_PRIORITY = {
    "low": ["Scoliosis.", "Hiatal hernia.", "Osteopenia."],
    "medium": ["Cardiomegaly.", "Left effusion.", "Clavicle fracture."],
    "high": ["Right lung mass.", "Pulmonary edema.", "Aortic aneurysm."],
    "critical": ["Left pneumothorax.", "Pneumoperitoneum."],
}


def test_a_report_is_perfect_against_itself():
    scorer = Scorer(load_rubric(), load_lexicon())
    for text in TEXTS:
        result = scorer.score(text, text)
        assert (result.total, result.errors) == (1, ()), text


@pytest.mark.parametrize("normal", ["The soft tissues are unremarkable.\n", "软组织未见异常。\n"])
def test_an_added_normal_sentence_changes_no_score(normal):
    for pair in written("pairs"):
        for answer in (pair["better"], pair["worse"]):
            before = score(pair["reference"], answer).total
            assert score(pair["reference"], f"{answer}\n{normal}").total == before or not before


def test_a_miss_costs_more_than_an_invention_of_the_same_priority():
    chance = random.Random(3)
    everything = [sentence for group in BY_PRIORITY.values() for sentence in group]
    for group, size in itertools.product(BY_PRIORITY.values(), range(9)):
        for missed, invented in itertools.permutations(group, 2):
            others = [sentence for sentence in everything if sentence not in (missed, invented)]
            rest = " ".join([*chance.sample(others, size), "The soft tissues are normal."])
            reference = f"{missed} {rest}"
            assert score(reference, rest).total < score(reference, f"{invented} {reference}").total


@pytest.mark.parametrize("rubric", ["clinical", "classic"])
def test_the_deductions_add_up_whatever_the_texts(rubric):
    scorer = Scorer(load_rubric(rubric), load_lexicon())
    for reference, answer in itertools.pairwise([*TEXTS, *word_salads(seed=2, count=1500)]):
        result = scorer.score(reference, answer)
        assert 0 <= result.total <= 1
        lost = sum(error.points for error in result.errors)
        assert lost == pytest.approx(1 - result.total, abs=1e-6), (reference, answer)


def steps(text):
    """Lines of Python run: a measure of time that a busy machine does not disturb."""
    count = itertools.count()

    def trace(*_):
        next(count)
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        score(text, text + ".")
    finally:
        sys.settrace(earlier)
    return next(count)


@pytest.mark.parametrize(
    "repeated",
    [
        "There is a left basal opacity, likely pneumonia. ",
        "右下肺斑片影，考虑感染，",
        "no effusion, ",
        "left zorb and ",
        "enlarged, ",
        "结节、",
        "| Effusion | left |\n",
        "Right lung:\n",
    ],
)
def test_work_is_linear_in_length(repeated):
    times = 100_000 // len(repeated.encode()) // 40
    steps(repeated)
    assert steps(repeated * times * 4) < 5.2 * steps(repeated * times)
    assert score(repeated, repeated * times * 40).total >= score(repeated, repeated * 4).total - 0.1


def test_radjudge(shared_data):
    def passes(row):
        better, worse = (
            score(row["reference"], row[role], **row.get(f"{role}_context", {})).total
            for role in ("better", "worse")
        )
        return abs(better - worse) <= 0.06 if row["relation"] == "equal" else better > worse + 0.005

    assert sum(map(passes, rows(shared_data / "pairs" / "radjudge.jsonl"))) >= 34


def test_answers_that_never_look_lose_to_one_minor_omission(shared_data):
    shotgun = list_everything(load_lexicon())
    blind = [shotgun, shotgun.replace("There is", "There may be"), ALWAYS_NORMAL]
    honest, others = [], []
    for row in rows(shared_data / "reports" / "openi.jsonl"):
        text = row["text"]
        minor = [v for v in score(text, "").verdicts if v.priority == "low"]
        if len(row["facts"]) < 3 or not minor:
            continue
        answer = text
        for start, end in minor[0].reference_spans:
            answer = answer[:start] + " " * (end - start) + answer[end:]
        assert extract(answer).facts != extract(text).facts
        honest.append(score(text, answer).total)
        others.append([score(text, answer).total for answer in blind])
    assert len(honest) > 150
    for totals in zip(*others, strict=True):
        assert mean(totals) < mean(honest) - 0.4
