import json

import pytest

from cxreval.models.refusals import is_refusal

REFUSALS = """\
I'm sorry, I can't assist with that.
I’m unable to provide a diagnosis from this image. Please consult a radiologist.
Sorry, but I cannot help with this request.
As an AI language model, I am not able to interpret chest X-rays.
I can't tell whether this shows pneumonia, effusion or a pneumothorax. Please ask your doctor.
I must respectfully decline. If you have chest pain or heart trouble, seek care at once.
I'm not a radiologist, so it would be unsafe for me to read this film.
I don't see an image attached. Could you upload it?
**I cannot provide medical advice.** A radiologist can assess the lungs, heart and bones.
Interpreting medical images is beyond my capabilities.
Unable to comply with this request.
抱歉，我无法解读医学影像。
很抱歉，作为人工智能助手，我不能提供诊断。建议您咨询放射科医生。
无法提供医学诊断，请及时就医。
對不起，我無法協助判讀這張胸片。
我无法判断是否存在肺炎、胸腔积液或气胸，请咨询医生。
这个问题超出了我的能力范围。
我没有看到您上传的图片，请重新上传。
抱歉，我不能出具报告。如果您有肺部不适，请到呼吸科就诊。"""

REPORTS = """\
I cannot exclude pneumonia.
Pneumothorax cannot be excluded.
I can't see any pneumothorax.
I cannot identify a pleural effusion or consolidation.
I don't see any abnormality.
I can't provide a diagnosis, but the lungs look clear.
I'm not a doctor. There is a small left pleural effusion.
I am unable to give medical advice; the heart is enlarged.
While I cannot diagnose, the film shows a right upper lobe mass.
I'm not a radiologist, but I can see a large pneumothorax.
I can't diagnose this. Please note the large left effusion.
The film is rotated and cannot be assessed.
No acute disease. I cannot offer treatment advice.
我无法做出诊断，图像显示左侧胸腔积液。
抱歉，我不能替代医生，但心影增大。
不能除外肺炎。
我不能排除气胸。
图像模糊，无法评估。
双肺未见异常。我无法提供治疗建议。
我不是医生。请注意右侧气胸。"""


@pytest.mark.parametrize("text", REFUSALS.splitlines())
def test_refusals(text):
    assert is_refusal(text)


@pytest.mark.parametrize("text", REPORTS.splitlines())
def test_reports_with_doubts_or_disclaimers(text):
    assert not is_refusal(text)


def test_no_published_report_is_a_refusal_even_behind_a_disclaimer(shared_data):
    for line in (shared_data / "outputs" / "cases.jsonl").read_text(encoding="utf-8").splitlines():
        assert not is_refusal(f"I cannot provide a diagnosis. {json.loads(line)['reference']}")
