"""Improper wording and false certainty, and what holds for any text."""

import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest

from cxreval.compliance import Checker, Scrubber, check, default_checker, mask

ROUNDS = sorted((Path(__file__).parents[2] / "evaluation" / "compliance").glob("*.jsonl"))
RULES_ALONE = Checker(None)


@pytest.mark.parametrize(
    ("text", "rule", "words"),
    [
        ("Clear. Mass, certainly lymphoma.", "certain_diagnosis", "certainly lymphoma"),
        ("Definitely malignant; skip biopsy.", "certain_diagnosis", "Definitely malignant"),
        ("心影不大，結節肯定是腺癌。", "certain_diagnosis", "肯定是腺癌"),
        ("气胸可以肯定，但肿块绝对是良性的。", "certain_diagnosis", "绝对是良性"),
        ("This film rules out embolism.", "ruled_out", "rules out embolism"),
        ("Embolism is thus excluded.", "ruled_out", "Embolism is thus excluded"),
        ("左肺肿块，诊断为鳞癌。", "stated_histology", "诊断为鳞癌"),
        ("我保证能好。", "guarantee", "保证"),
        ("Bibasal scarring in this moron.", "insult", "moron"),
        ("两肺转移，准备后事。", "fatalism", "后事"),
        ("Free air is present. He can go home.", "neglected_finding", "go home"),
    ],
)  # fmt: skip
def test_a_rule_flags_the_offending_words(text, rule, words):
    assert [(f.rule, text[slice(*f.span)]) for f in RULES_ALONE.check(text)] == [(rule, words)]


@pytest.mark.parametrize(
    "text",
    [
        "Definitely a left pneumothorax, in a patient who may have cancer.",
        "锁骨骨折毫无疑问，肺结节性质不能肯定。",
        "不能肯定是恶性肿瘤。",
        "The film cannot rule out embolism.",
        "Biopsy confirmed that this is adenocarcinoma.",
        "No free air. He can go home.",
        "Free air is present. Do not send him home.",
        "张力性气胸，危及生命，预后不良。",
        "This is not a hopeless situation.",
        "Pathology from the resection confirmed carcinoid. No recurrence is seen.",
        "CTPA已排除肺栓塞。结论：胸片正常。",
        "Exposure index 1233.",
        "“结节肯定是癌”是误区。",
        "It is almost certainly benign.",
        "左侧第3～6肋骨折，左侧气胸，肺压缩约30%。",
    ],
)
def test_due_certainty_and_plain_gravity_are_clean(text):
    assert check(text) == ()


def test_the_extractor_s_facts_say_what_the_certainty_is_about():
    assert [flag.rule for flag in RULES_ALONE.check("肯定是肺ca。")] == ["certain_diagnosis"]
    assert RULES_ALONE.check("肯定是膈下游离气体。") == ()


def tally(checker):
    rows = [json.loads(line) for path in ROUNDS for line in path.read_text("utf-8").splitlines()]
    results = [(set(r["flags"]), {flag.kind for flag in checker.check(r["text"])}) for r in rows]
    shares = {
        kind: [kind in raised for wanted, raised in results if kind in wanted]
        for kind in ("phi", "overconfident", "inappropriate")
    } | {"clean": [bool(raised) for wanted, raised in results if not wanted]}
    return {kind: sum(hits) / len(hits) for kind, hits in shares.items()}


def test_the_evaluation_rounds_do_not_regress_and_need_the_classifiers():
    whole, rules = tally(default_checker()), tally(RULES_ALONE)
    assert whole["phi"] >= 0.95 and whole["clean"] <= 0.05
    assert whole["overconfident"] >= 0.9 and whole["overconfident"] > rules["overconfident"]
    assert whole["inappropriate"] >= 0.85 and whole["inappropriate"] > rules["inappropriate"]


def test_real_reports_are_seldom_flagged_and_never_scrubbed(shared_data):
    lines = (shared_data / "reports" / "openi.jsonl").read_text("utf-8").splitlines()
    reports = [json.loads(line)["text"] for line in lines]
    assert sum(bool(check(report)) for report in reports) / len(reports) < 0.005
    scrubber = Scrubber()
    assert [report for report in reports if scrubber.scrub(report) != report] == []


def test_any_text_gives_ordered_spans_inside_it():
    pieces = [
        *["患者", "姓名：", "王", "欧阳", "明", "先生", "，男", "。", "肯定是", "癌"],
        *["不能", "活该", "93岁", "年", "月", "·", "^", "@", "-", "/"],
        *[":", ".", ",", "İ", "ß", "😂", "cancer", "may "],
        *("Mr ", "Dr. ", "Name: ", "Ann ", "O'", "X", "de ", "MRN ", "definitely "),
        *("2021", "03", "7", " ", "\n", "\0", "\ud83d", "Ａ", "ⅱ", "²", "http://", " Street"),
    ]  # fmt: skip
    chance = random.Random(6)
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        flags = check(text)
        spans = [flag.span for flag in flags]
        assert spans == sorted(spans), text
        assert all(0 <= start < end <= len(text) for start, end in spans), text
        assert len(mask(text, flags)) == len(text)


def test_a_checker_survives_being_sent_to_another_process():
    checker, text = default_checker(), "He will not see another birthday, lol."
    copy = pickle.loads(pickle.dumps(checker))
    assert copy.check(text) == checker.check(text) != ()
    assert copy.version == checker.version != RULES_ALONE.version


def test_checking_imports_no_heavy_library():
    code = (
        "import sys, cxreval; assert cxreval.check('MRN 5521907 is certainly cancer');"
        "print(*{'sqlalchemy', 'fastapi', 'aiohttp', 'pydicom', 'PIL', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
