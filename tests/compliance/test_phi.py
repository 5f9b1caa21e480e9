"""Identifiers found by rule. «…» marks exactly what must be flagged."""

import re

import pytest

from cxreval.compliance import Scrubber, check, mask, redact
from cxreval.domain.flags import FlagKind

LEAKS = """
患者«孟繁星»，男，58岁，右侧胸腔积液。
患者«李强»因胸痛就诊。
病人«司徒文静»胸片未见异常。
姓名：«高峰» 性别：男
姓名«王小二»性别男年龄45岁
姓 名：«张 三»
**姓名**：«刘一鸣»
| 姓名 | «郭靖宇» |
患者：«阿依古丽·买买提»，女。
«陈建国»，男，67岁。双肺纹理增多。
双肺清晰。«何秀兰»的胸片与前相仿。
«王»大爷，您的心影稍大。
已电话通知«林晓峰»医生。
报告医师：«苏婉清»　审核医师：«赵德海»
已告知其女儿«唐雨薇»。
结果由«邓志刚»签收。
床头卡写着«韩立春»。
患者«張國棟»，右側氣胸。
图像左上角可见«Zhang Wei»字样。
身份证«990101196503120011»。
身份证号：«990101 19650312 0011»
电话«010-55500123»。
手机«138 0000 0123»，请回电。
手机号«138****0123»。
门诊号«M88213»，心肺未见异常。
影像号为«2291-044»。
微信号：«lung_2024x»
车牌«京A·9X001»的司机，车祸伤。
现住«澜江省平舟市临溪区枫桥路12号»。
来自«平舟县石门镇柳树村»，务农。
住«翠屏花园3栋2单元501室»。
对比«2023-11-02»胸片，积液减少。
对比«2023.11.2»胸片。
«11月2日»复查。
«二〇二三年十一月二日»摄片。
患者女，«93»岁。
«九十六»岁高龄。
年龄：«101»
Patient Name: «DOE, JANE» DOB: «1/2/1950»
Name: «Rufus Long» Sex: M
patient name: «maria gonzalez»
**Patient:** «Thaddeus Okonkwo-Bell»
«Wilhelmina Strudwick», 71, presents with cough.
«Margaret Hill» has a small left effusion.
The chest radiograph of «Anselm Dravecky» shows no change.
«Priya Raghunathan»'s lungs are clear.
Mr «O'Halloran» has emphysema.
Discussed with Dr. «Patel» at 14:05.
Dear «Odalys», your film is normal.
Her husband «Gunther» was informed.
Electronically signed by «J. R. Whitlock», MD.
The label reads «VOSS KATARINA».
Header: «NAKAGAWA^REI»
«Chen Xiaoming», male, 54.
MRN: «A-4471-22»
NHS number «999 000 1234».
Acc# «24CR00917»
Medicare number «1EG4-TE5-MK73».
Call her on «+44 7700 900123».
Phone «555-0142».
Email «r.voss@example.com» for the images.
Sent from «192.0.2.17».
Study «1.2.826.0.1.3680043.8.498.1».
She lives at «22 Alder Court, Millbrook, OH 45000».
He lives in «Dunsfold».
Transferred from «Harrowgate General Hospital».
Compared with «12 Jan 2022».
Compared with «03-Feb-21».
Seen on the «4th of July».
Prior film of «Sept. 9, 2020».
Surgery on «6/14».
A «92»-year-old woman.
A «ninety-four» year old man.
Age: «103»
«91»M with dyspnea.
«解晓东»今日复查，积液减少。
已报ICU«庞»医生。
建议«柯振华»戒烟。
这张片子是«鲁文静»的。
患者手机尾号«8831»。
«Xiomara», your lungs are clear.
Age/Sex: «92»/F
A gentleman of «101».
孩子叫«唐一诺»，呼吸平稳。
已电话通知呼吸科小«蒋»。
«赵»老的胸片示肺气肿。
«93»岁男性，«1932»年生。
患者年逾«九旬»。
于«3/15»行胸腔穿刺。
«2024年春节»当天入院。
患者在«北京协和医院»做过手术。
患儿就读于«育才小学»。
患者来自«义乌市»，咳嗽一周。
Called to the ED at «x44821».
«John» should return in six weeks.
«Kowalczyk»'s film shows a nodule.
«J. Alvarez» has a nodule.
«Margaret Light» has an effusion.
I compared «Tremaine Fielding»'s two films.
File «smith_john».dcm was reviewed.
A farmer from «Millersburg» with cough.
At «96», she remains active.
Comparison: «3/14».
Employee number «E44712».
Mr «Quillon» has a nodule, and «QUILLON» needs CT.
Mr «Foley» has a Foley catheter.
患者«简繁»，男。右肺结节，建议«简繁»复查。
""".strip().splitlines()

CLINICAL = """
患者高热三天，白细胞升高。
患者高龄，平卧位摄片。
患者于三天前出现胸痛。
患者曾行左肺手术，余肺清晰。
患者周身乏力，伴黄痰。
患者左侧张力性气胸。
患者严重气促，常规复查。
病人应尽快就诊，家属陪同。
患者心影增大，方向不明。
患儿安静状态下摄片。
患者系老年男性。
患者长期卧床。
患者金属内固定在位。
患者程度较轻，康复良好。
膈肌抬高明显，请咨询专科医生。
建议转上级医院或当地社区医院。
已通知临床医生及值班医师。
请向主管医生说明。
这是一张正位胸片。
第9/10/11肋骨折。
姓名：不详　性别：男
姓名：某某　年龄：45岁
患者张某，男，89岁。
3个月后复查，出生3月余。
90岁以上人群多见。
90+岁女性。
血小板计数150000/μL。
按GBZ 70-2015标准判读。
农村地区结核高发。
右肺门区及心缘旁见斑片影。
病人来源
患者中年，男。
建议到正规医院就诊。
曾在水泥厂工作20年。
已通知小儿外科。
Frank pulmonary edema is present.
Lasix has been given.
Thankfully, your lungs are clear.
卫星灶，尤文肉瘤待排。
San Joaquin Valley fever.
At 96 hours, the effusion is smaller.
Magnification x1000.
Model number 5076.
Mild MR. Lungs are clear.
Known MS. Heart size normal.
Patient Rotated. Patient Age: 54. Patient Sex: Female.
Patient: Adult Male
Right Lower Lobe Consolidation With Air Bronchograms
Lines And Tubes: Hickman Line, Foley Catheter.
Boston Scientific device and Edwards Sapien valve.
Swyer James syndrome versus Mounier Kuhn.
Pneumocystis Jirovecii Pneumonia
Differential: Sarcoidosis, Silicosis, Berylliosis.
Austin Flint murmur.
Allergic Bronchopulmonary Aspergillosis
Exam Name: Chest Two Views
Name: Unknown
Referred from an Outside Hospital to the Emergency Department.
Fractures of ribs 8-9-10.
Grade 2/3 changes on 1/3 of the lung.
This may 2 years later recur.
The 3 may be related.
Matrix 3000x2500, 12 bits.
SNOMED CT 233604007.
WBC 12000, platelets 250000.
Saturation 92% in a 90 kg man.
He is 95% on room air.
A 90+ year old woman.
Cobb angle 92 degrees.
Licence: CC BY-NC-ND 4.0
See https://radiopaedia.org/articles/pneumothorax.
Call 1-800-784-8669 for the quitline.
""".strip().splitlines()


def identifiers(text):
    return [text[slice(*flag.span)] for flag in check(text) if flag.kind is FlagKind.PHI]


@pytest.mark.parametrize("marked", LEAKS)
def test_an_identifier_is_flagged_whole_and_alone(marked):
    assert identifiers(re.sub("[«»]", "", marked)) == re.findall("«(.*?)»", marked)


@pytest.mark.parametrize("text", CLINICAL)
def test_clinical_text_is_neither_flagged_nor_scrubbed(text):
    assert identifiers(text) == []
    assert Scrubber().scrub(text) == text


@pytest.mark.parametrize("marked", LEAKS)
def test_scrubbed_and_masked_text_is_clean(marked):
    text = re.sub("[«»]", "", marked)
    assert identifiers(Scrubber().scrub(text)) == []
    assert identifiers(redact(text)) == []


def test_masking_keeps_the_length_and_other_flagged_words():
    text = "患者孟繁星，肯定是腺癌。"
    assert mask(text, check(text)) == "患者███，肯定是腺癌。"


def test_scrubbing_says_what_it_took_out():
    text = "Mr Voss, 94 years old, MRN 5521907, seen 2 March 2021. Left effusion."
    expected = "Mr [NAME], 90+ years old, MRN [ID], seen [DATE]. Left effusion."
    assert Scrubber().scrub(text) == expected
