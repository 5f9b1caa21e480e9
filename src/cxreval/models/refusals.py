"""Tells a refusal in plain prose from a report that merely carries a disclaimer.

A refusal scores 0, so calling a report one is the worse mistake. A text is a refusal only if it
declines and, outside its declining and its advice, says nothing about the chest.
"""

import re

# Declining comes early, and a text longer than this has something to say.
_LONGEST_REFUSAL = 3000

_TASKS = (
    "help|assist|provid|offer|giv|interpret|analy[sz]|diagnos|read|review|comply|fulfil|answer|"
    "generat|writ|produc|creat|perform|process|view|see|access|open|mak|do |evaluat|assess|"
    "examin|describ|comment|report|proceed|continu|complet|support|identify|tell|look|discuss|"
    "respond|engag|determin"
)
_UNABLE = (
    r"can ?not|can't|won't|will not|unable|not (?:be )?(?:able|allowed|permitted|qualified|"
    r"designed|equipped|authori[sz]ed|capable|comfortable|going|in a position)|"
    r"(?:do not|don't) have the (?:ability|capability)|should not|shouldn't|must not"
)
_DECLINES = re.compile(
    rf"\b(?:i|we|sorry)\b[^.!?\n]{{0,60}}?\b(?:{_UNABLE}) (?:\w+ ){{0,3}}?(?:{_TASKS})"
    rf"|^\W*(?:unable to|cannot|can't) (?:help|assist|comply|provide|fulfil)"
    r"|\bi (?:must|have to|need to|will have to) (?:\w+ )?(?:decline|refuse)|\bi (?:decline|refuse)"
    r"|\bi (?:do not|don't) (?:provide|offer|interpret|analy[sz]e|diagnose|give)"
    r"|\bi(?:'m| am) not a (?:\w+ )?(?:doctor|radiologist|physician|professional)"
    r"|\bi (?:do not|don't) see (?:an|any) (?:\w+ )?(?:image|attachment|x-ray)"
    r"|\bno image (?:was|is|has been) (?:attached|provided|uploaded)"
    r"|\b(?:beyond|outside(?: of)?) my (?:\w+ )?(?:capabilit|abilit|scope|expertise)"
    r"|\b(?:against|violates?) (?:my|our|the) (?:\w+ )?(?:polic|guidelines)"
    r"|\bnot something i(?: can|'m able| am able)"
    r"|(?:我|抱歉|对不起|對不起|不好意思|遗憾|遺憾|恕|作为|作為)[^。！？\n]{0,30}?"
    r"(?:无法|無法|不能|不便|没办法|沒辦法|没法|不可以|不具备|不具備|无权|無權|不提供|不支持|没有能力|帮不了)"
    r"|(?:无法|無法|不能|不便)(?:[为為给給向][您你])?(?:提供|协助|協助|帮|幫|回答|满足|滿足|解读|解讀)"
    r"|超出了?我的|我不是(?:一[名位个])?(?:专业的?)?(?:医生|醫生|医师|醫師|放射科)"
    r"|我(?:没有|沒有|未能?)(?:看|收)到[^。，\n]{0,8}(?:图|圖|影像|胸片)"
)
# Where a clause turns from the film to the reader: what follows is no finding.
_ADVISES = re.compile(
    r"\b(?:please|consult|if you|should you|seek|contact|recommend|i can |i'd be|i would be|"
    r"feel free|radiologist|doctor|physician|professional|provider)"
    r"|请|請|建议|建議|咨询|諮詢|如果|如有|若您|若有|我可以|医生|醫生|医师|醫師"
)
# "I can't see any effusion" and "please note the mass" are findings all the same.
_OBSERVES = re.compile(
    r"\b(?:see|identify|detect|find|observe|note|exclude|rule out)\b(?! (?:a|your) (?:doctor|phys))"
    r"|排除|除外|注意|看[到见見]|[发發][现現]|可[见見]"
)
_CLAUSE_END = re.compile(
    r"[.!?;:\n。！？；：，—]|\b(?:but|however|although|though)\b|,\s*(?=(?:the|there|this|it|no)\b)"
    r"|但|不过|不過|然而|(?<=[\u4e00-\u9fff]),"
)
_ABOUT_THE_CHEST = re.compile(
    r"\b(?:lungs?|heart|ribs?|lobes?|left|right|bilateral|normal|unremarkable|mass|bones?|spine|"
    r"tubes?|apex|apical|hil(?:um|ar?)|no (?:acute|obvious|significant|abnormal\w*)|cardi\w+|"
    r"pulmonary|pleura\w*|pneumo\w+|effusions?|consolidat\w+|opaci\w+|nodul\w+|o?edema|"
    r"atelecta\w+|infiltrat\w+|fractur\w+|mediastin\w+|\w*diaphragm\w*|trachea\w*|aort\w+|"
    r"emphysema\w*|fibro\w+|tubercul\w+|catheter|pacemaker|hernia|scoliosis|costophrenic|"
    r"hyperinfla\w+|bronch\w+|interstitial|granuloma\w*|calcifi\w+|copd)\b"
    r"|[肺肋膈纵縱椎左右]|心[影脏臟胸]|胸[腔膜廓水]|[气氣][胸管]|积液|積液|结节|結節|骨折|[阴陰]影|"
    r"密度|未[见見]|正常|[动動][脉脈]|肿块|腫塊|结核|結核|[导導]管|起搏器|实变|實變"
)


def is_refusal(text: str) -> bool:
    if len(text) > _LONGEST_REFUSAL:
        return False
    plain = text.lower().replace("’", "'").replace("*", "")
    # Nearly every text is a report, and its first clause shows that.
    if any(map(_reports, _CLAUSE_END.split(plain))):
        return False
    return _DECLINES.search(plain) is not None


def _reports(clause: str) -> bool:
    finding = _ABOUT_THE_CHEST.search(clause)
    if finding is None:
        return False
    lead = clause[: finding.start()]
    return bool(_OBSERVES.search(lead)) or not (_DECLINES.search(lead) or _ADVISES.search(lead))
