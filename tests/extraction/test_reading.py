"""One line an example: the text, and what it says. "?" marks a hedge, and "-" a denial."""
# ruff: noqa: E501

import pytest

import cxreval

MARKS = {"present": "", "probable": "?", "possible": "??", "absent": "-"}


def table(text):
    rows = [line.split(" => ") for line in text.strip().splitlines()]
    return [(text.replace("⏎", "\n"), expected.strip()) for text, expected in rows]


def summary(text, denials=True):
    facts = [f for f in cxreval.extract(text).facts if denials or f.assertion != "absent"]
    said = {" ".join(filter(None, (MARKS[f.assertion] + f.concept, f.side))) for f in facts}
    return ", ".join(sorted(said)) or "nothing"


CERTAINTY = """
未见气胸。 => -pneumothorax
双肺未见结节、肿块或空洞。 => -cavity bilateral, -mass bilateral, -nodule bilateral
No effusion, pneumothorax, or consolidation. => -consolidation, -effusion, -pneumothorax
No pneumothorax, small left effusion. => -pneumothorax, effusion left
No mass or suspicious nodule. => -mass, -nodule
No effusion, possible atelectasis or scarring. => -effusion, ??atelectasis, ??scarring
A pneumothorax is not seen. => -pneumothorax
左侧气胸已吸收。 => -pneumothorax left
右侧胸腔积液未见明显吸收。 => effusion right
No change in the right pleural effusion. => effusion right
左侧气胸待排。 => ??pneumothorax left
不除外右侧胸腔积液。 => ??effusion right
Pneumonia cannot be excluded. => ??pneumonia
?pneumonia => ??pneumonia
Pneumothorax? No. => -pneumothorax
Effusion? Yes. => effusion
Left basal atelectasis or scarring. => ?atelectasis left, ?scarring left
右下肺斑片影，考虑肺炎。 => ?pneumonia right, opacity right
右下肺斑片影，符合肺炎。 => opacity right, pneumonia right
No opacity to suggest pneumonia. => -opacity, -pneumonia
Right lower lobe opacity without effusion. => -effusion right, opacity right
The left basal mass is not seen on the lateral view. => mass left
"""

FINDINGS = """
心影增大。 => cardiomegaly
The heart is mildly enlarged. => cardiomegaly
心胸比约0.58。 => cardiomegaly
雙側肋膈角變鈍。 => blunting bilateral
双肺纹理增多、增粗。 => markings bilateral
Tortuous and calcified aorta. => aortic_calcification, aortic_tortuosity
左侧少量及右侧大量胸腔积液。 => effusion left, effusion right
Pleural effusions. => effusion bilateral
Pulmonary OEDEMA. => edema
Sm R eff, lg L ptx. => effusion right, pneumothorax left
左右肺野均有结节，约1cm左右。 => nodule bilateral
主动脉迂曲钙化。 => aortic_calcification, aortic_tortuosity
心包及双侧胸腔积液。 => effusion bilateral, pericardial_effusion
左侧胸腔少量积气积液。 => effusion left, pneumothorax left
心影呈靴形，向左下扩大。 => cardiomegaly, heart_shape
右肺尖见软组织影。 => opacity right
The heart is difficult to assess due to the left effusion. => effusion left
The NG tube tip is not included. => enteric_tube
可见心包及左侧胸腔积液。 => effusion left, pericardial_effusion
右肺大疱切除术后复查。 => lung_resection right
左下肺，不对，是右下肺有实变。 => consolidation right
Opacity in the left mid and lower zones in keeping with infection. => opacity left, pneumonia left
A right lung mass displaces the trachea to the left. => mass right, tracheal_deviation
Atherosclerotic tortuous aorta. => aortic_calcification, aortic_tortuosity
RLL pna. => pneumonia right
右侧液气胸。 => effusion right, hydropneumothorax right
A calcified nodule in the right upper lobe. => granuloma right
Large right hilar mass. => mass right
左上肺见不规则结节。 => nodule left
左侧气胸，纵隔右移。 => mediastinal_shift, pneumothorax left
ETT tip in the right main bronchus. => endotracheal_tube, misplaced_airway_tube
The endotracheal tube ends 4 cm above the carina. => endotracheal_tube
胃管头端位于食管内。 => enteric_tube, misplaced_enteric_tube
The chest tube has been removed. => nothing
Opacity at the left base. Nodule at the right apex.⏎Impression: apical nodule. => nodule right, opacity left
Right upper lobe consolidation. Left basal opacity. This may be atelectasis. => ??atelectasis left, consolidation right, opacity left
Angle blunting, in keeping with bilateral effusions. => blunting bilateral, effusion bilateral
Left apex with scarring, bullae, and pleural thickening. => bulla left, pleural_thickening left, scarring left
"""

LAYOUT = """
History: pneumonia.⏎Findings: left effusion. => effusion left
左侧胸腔积液。建议CT除外肺癌。 => effusion left
<think>Could be a left pneumothorax.</think>Right effusion. => effusion right
<unused94>A mass?<unused95>The lungs are clear. => nothing
**气胸**：未见⏎**胸腔积液**：右侧少量 => effusion right
{"pneumothorax": false, "effusion": "small, left"} => effusion left
| Finding | Result |⏎|---|---|⏎| Pneumothorax | No |⏎| Effusion | Right | => effusion right
Right lung:⏎- consolidation⏎Left lung:⏎- clear => consolidation right
我注意到以下异常：⏎- 右侧气胸 => pneumothorax right
Findings that need follow-up:⏎- Left pneumothorax => pneumothorax left
In comparison with the prior film:⏎Left pneumothorax => pneumothorax left
What is abnormal:⏎- Left pneumothorax => pneumothorax left
What is a pneumothorax:⏎Air in the pleural space => nothing
Evaluation for pneumothorax is limited, but there is a left effusion. => effusion left
A man with a history of COPD has a left effusion. => effusion left
Is there an effusion?⏎Answer: no. => nothing
Is there an effusion?⏎Yes, there is. => effusion
Pneumothorax? Not seen. => nothing
是气胸吗？这要看CT。 => nothing
右下肺炎？未见积液。 => ??pneumonia right
🍼 **没有出现的情况**⏎肺不张、胸水。 => nothing
## Glossary⏎Effusion: fluid around the lung. => nothing
Right shoulder. Healing scapular fracture. => scapular_fracture right
No consolidation or suspicious nodule is seen. => nothing
Interstitial markings are normal. => nothing
Gas is present within the stomach beneath the left hemidiaphragm. => nothing
Pneumonia typically causes fever. => nothing
"""


@pytest.mark.parametrize(("text", "expected"), table(CERTAINTY))
def test_cues_reach_the_findings_that_they_speak_of(text, expected):
    assert summary(text) == expected


@pytest.mark.parametrize(("text", "expected"), table(FINDINGS) + table(LAYOUT))
def test_findings_and_their_sides(text, expected):
    assert summary(text, denials=False) == expected


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("右肺上叶结节，直径1.2cm，边界模糊。", "size_mm", 12),
        ("右肺上叶结节，直径1.2cm，边界模糊。", "descriptors", ("ill_defined",)),
        ("右肺中上叶实变。", "regions", ("middle_lobe", "upper_lobe")),
        ("右下肺野实变。", "regions", ("lower_zone",)),
        ("左侧第4-6肋骨骨折。", "regions", ("rib_4", "rib_5", "rib_6")),
        ("A 2.1 x 3.4 cm mass.", "size_mm", 34),
        ("左肺压缩约60%。", "severity", "severe"),
        ("Slightly smaller left effusion.", "change", "better"),
        ("Slightly smaller left effusion.", "severity", None),
        ("Less edema than before.", "change", "better"),
        ("Edema, more on the left.", "change", None),
        (
            "ETT 9 cm above the carina.",
            "descriptors",
            ("above_carina", "too_shallow", "malpositioned"),
        ),
        ("右肺炎症较前吸收。", "change", "better"),
        ("Nodule [0.1, 0.2, 0.3, 0.4].", "bbox", (0.1, 0.2, 0.3, 0.4)),
    ],
)
def test_attributes(text, field, expected):
    assert getattr(cxreval.extract(text).facts[0], field) == expected


def test_spans_point_into_the_untouched_text():
    text = "😀 ## **所見**\r\n－ 左側氣胸"
    [fact] = cxreval.extract(text).facts
    assert text[slice(*fact.span)] == "左側氣胸"


def test_unknown_wording_is_unread_and_not_normal():
    text = "The heart is normal. Left lower lobe zorbification."
    reading = cxreval.extract(text)
    assert [text[slice(*span)] for span in reading.suspect] == ["Left lower lobe zorbification"]


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(cxreval.CxrevalError, match="2,000,000 characters"):
        cxreval.extract("a" * 2_000_001)
