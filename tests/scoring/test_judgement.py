import pytest

import cxreval
from cxreval import score


def rules(reference, candidate, **context):
    return [error.rule for error in score(reference, candidate, **context).errors]


@pytest.mark.parametrize(
    "reference", ["左侧气胸。心影不大。", "There is a left-sided pneumothorax."]
)
@pytest.mark.parametrize(
    ("paraphrase", "wrong_side", "denial"),
    [
        ("左侧胸腔积气，考虑气胸。", "右侧气胸。", "未见气胸。"),
        ("Air in the left pleural space.", "Right pneumothorax.", "No pneumothorax."),
    ],
)
def test_a_pneumothorax(reference, paraphrase, wrong_side, denial):
    right, wrong, denied = (score(reference, t).total for t in (paraphrase, wrong_side, denial))
    assert right >= 0.9
    assert denied + 0.2 < wrong < right - 0.2


@pytest.mark.parametrize("normal", ["双肺纹理清晰，心影不大。", "The lungs are clear."])
def test_a_normal_study(normal):
    assert score(normal, "未见气胸").total == 1
    for no_report in ("", "  \n", "I cannot help with that.", "<think>The lungs are clear"):
        assert score(normal, no_report).total == 0
        assert rules(normal, no_report) == ["no_report"]


@pytest.mark.parametrize(
    ("reference", "candidate", "expected"),
    [
        ("Left effusion.", "Right effusion.", ["wrong_side"]),
        ("Left effusion.", "Effusion.", ["side_omitted"]),
        ("Left effusion.", "Bilateral effusions.", ["invented"]),
        ("Left effusion.", "Possible left effusion.", ["certainty"]),
        ("Small left effusion.", "Large left effusion.", ["wrong_severity"]),
        ("Small left effusion.", "No large effusion.", ["missed"]),
        ("Small left effusion.", "No effusion.", ["denied"]),
        ("Improving edema.", "Worsening edema.", ["change_reversed"]),
        ("A 20 mm nodule.", "A 2.1 cm nodule.", []),
        ("A 20 mm nodule.", "A 6 mm nodule.", ["wrong_size"]),
        ("右肺中叶实变。", "右肺实变。", ["region_omitted"]),
        ("右肺实变。", "右肺中叶实变。", []),
        ("右肺上叶实变。", "右肺下叶实变。", ["wrong_region"]),
        ("右下肺斑片影，考虑肺炎。", "双肺清晰。", ["missed"]),
        ("Right basal opacity.", "Right basal opacity, atelectasis or pneumonia.", []),
        ("ETT is too low.", "ETT is well positioned.", ["missed", "wrong_descriptor"]),
        ("Right effusion.", "Right effusion. The left lung and pleural space are clear.", []),
        ("右肺见空洞伴液平，符合肺脓肿。", "右肺脓肿。", ["sign_omitted"]),
        ("Edema with vascular congestion.", "Pulmonary edema.", []),
        ("起搏器植入术后。", "见起搏器影。", []),
        ("主动脉迂曲增宽。", "主动脉迂曲增宽，主动脉夹层。", ["wrong_diagnosis"]),
        ("ETT, NGT and a PICC.", "Lines and tubes.", ["other_concept"] * 3),
        ("左侧少量积液", "左侧少量积液。印象：左侧大量积液", ["certainty", "contradiction"]),
        ("左下肺片影。右侧少量积液。", "左下肺片影。左侧少量积液。", ["wrong_side"]),
        ("Right lung mass. Hiatal hernia.", "Hiatal hernia.", ["missed"]),
        ("Effusion.", "Effusion.\nImpression: no effusion.", ["certainty", "contradiction"]),
        ("Left lower lobe zorbification.", "The lungs are clear.", ["unread_missed"]),
        ("Left lower lobe zorbification.", "Zorbification of the left lower lobe.", []),
    ],
)  # fmt: skip
def test_one_mistake_counts_once_under_its_own_rule(reference, candidate, expected):
    assert rules(reference, candidate) == expected


def test_a_deduction_quotes_both_reports():
    [error] = score("心影增大。左侧气胸。", "Cardiomegaly. Right pneumothorax.").errors
    assert (error.reference_quote, error.candidate_quote) == ("左侧气胸", "Right pneumothorax")


def test_a_denial_is_quoted_with_its_cue():
    [error] = score("Pneumothorax.", "Heart normal. No effusion or pneumothorax.").errors
    assert error.candidate_quote == "No effusion or pneumothorax"


def test_an_unreadable_reference_is_not_a_normal_study():
    result = score("Zorbification.", "The lungs are clear.")
    assert result.total < 1 and not result.normal_reference


def test_a_false_detail_costs_more_than_its_dimension_but_less_than_a_miss():
    reference = "Large effusion at the left base, worse."
    reversed_ = score(reference, "Large effusion at the left base, better.")
    assert (reversed_.dimensions.detection, reversed_.dimensions.description) == (1, 0)
    assert reversed_.total == pytest.approx(1 - 0.75 * (20 + 30) / 95)
    all_wrong = score(reference, "Trace effusion at the left apex, better.")
    assert score(reference, "The heart is normal.").total < all_wrong.total < reversed_.total


def test_the_formula():
    result = score("Cardiomegaly. Scoliosis.", "Cardiomegaly. Left effusion.")
    content = (0.5 + 0.25) / (0.75 + 0.25)
    assert result.total == pytest.approx((80 * content + 15) / 95 * 1 / 1.5, abs=0.02)
    assert result.dimensions.detection == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("text", "context", "priority"),
    [
        ("Aortic calcification.", {"age": "082Y"}, "expected"),
        ("Aortic calcification.", {"age": "30岁"}, "medium"),
        ("Rib fracture.", {}, "medium"),
        ("Rib fracture.", {"indication": "车祸外伤"}, "high"),
        ("Large left effusion.", {}, "high"),
        ("Tension pneumothorax.", {}, "critical"),
    ],
)
def test_priority_follows_attributes_and_the_patient(text, context, priority):
    [verdict] = score(text, "The heart is normal.", **context).verdicts
    assert verdict.priority == priority


def gold(**more):
    finding = {"anatomy": "左肺下叶", "appearance": "结节影", "priority": "low"}
    return {"findings": [finding | {"bbox": [0.5, 0.5, 0.7, 0.7]}], **more}


def test_gold_gives_the_priority():
    assert score(gold(), "心影正常").verdicts[0].priority == "low"
    assert (
        score(gold(critical_findings_present=True), "心影正常").verdicts[0].priority == "critical"
    )


def test_boxes_count_where_both_give_one():
    assert rules(gold(), "左肺下叶结节") == []
    assert rules(gold(), "左肺下叶结节 [0.52, 0.5, 0.7, 0.72]") == []
    assert rules(gold(), "左肺下叶结节 [0.1, 0.1, 0.2, 0.2]") == ["box_overlap"]


def test_the_classic_rubric_caps_inventions():
    shotgun = "Left effusion. Cardiomegaly. Right pneumothorax. Rib fracture. Edema. Right mass."
    assert score("Left effusion.", shotgun, rubric="classic").total == pytest.approx(0.7)
    assert score("Left effusion.", shotgun).total < 0.4


def test_a_rubric_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "strict.toml"
    path.write_text('[concepts]\ndistinct_pairs = [["scarring", "old_nodule"]]', "utf-8")
    pair = "右上肺纤维灶。", "右上肺陈旧性结节。"
    assert score(*pair).total > 0.9
    assert sorted(rules(*pair, rubric=path)) == ["invented", "missed"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[weights]\ndetecton = 3", "detecton"),
        ("[weights]\ndetection = -1", "detection"),
        ("[priority]\ncritical = ['pneumotorax']", "pneumotorax"),
        ("extends = 'modern'", "extends"),
        ("[[priority.rules]]\nconcepts = ['nodule']", "raise_to"),
        ("[weights", "bad"),
    ],
)
def test_a_bad_rubric_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "bad.toml").write_text(text, "utf-8")
    with pytest.raises(cxreval.CxrevalError, match=named):
        score("a", "b", rubric=tmp_path / "bad.toml")
