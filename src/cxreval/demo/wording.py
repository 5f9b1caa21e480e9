"""What the demo's gold and its simulated models say of each drawn finding."""

from collections.abc import Iterable
from dataclasses import replace

from cxreval.domain.facts import Box, Priority, Side
from cxreval.domain.references import Gold, GoldFinding
from cxreval.imaging.phantom import Lesion, LesionKind

_SIDES = {Side.LEFT: "左", Side.RIGHT: "右", None: ""}

_OTHER_SIDE = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT, None: None}

_GOLD = {
    LesionKind.PNEUMOTHORAX: ("{}侧胸腔", "无肺纹理透亮区", (), "{}侧气胸", Priority.CRITICAL),
    LesionKind.EFFUSION: ("{}侧胸腔", "积液", ("中量",), "{}侧胸腔积液", Priority.HIGH),
    LesionKind.CONSOLIDATION: (
        "{}中肺野",
        "片状高密度影",
        ("边缘模糊",),
        "{}肺感染可能",
        Priority.HIGH,
    ),
    LesionKind.NODULE: ("{}上肺野", "结节影", ("边缘清晰",), "{}肺结节", Priority.MEDIUM),
    LesionKind.CARDIOMEGALY: ("心影", "增大", (), "心影增大", Priority.MEDIUM),
}
_OLD_NODULE = ("{}上肺野", "陈旧性结节", ("边缘清晰",), "{}肺陈旧性结节", Priority.LOW)
# A model says the same in other words, so that the scores rest on meaning.
_ANSWERS = {
    LesionKind.PNEUMOTHORAX: ("{}侧胸腔外带透亮，其内肺纹理消失", "{}侧气胸"),
    LesionKind.EFFUSION: ("{}侧可见中等量胸水", "{}侧胸腔积液"),
    LesionKind.CONSOLIDATION: ("{}肺中野见斑片状密度增高影，边界不清", "考虑{}肺炎症"),
    LesionKind.NODULE: ("{}肺上野见一结节，边界清楚", "{}上肺结节"),
    LesionKind.CARDIOMEGALY: ("心脏扩大", "心影增大"),
}
_SCAR = ("{}肺上野见纤维灶，边界清楚", "{}上肺纤维灶")
_NORMAL = "两肺野清晰，肺纹理走行自然，两侧肋膈角锐利"

NORMAL_IMPRESSION = "胸部未见明显异常"


def mirrored(lesions: Iterable[Lesion]) -> list[Lesion]:
    return [replace(lesion, side=_OTHER_SIDE[lesion.side]) for lesion in lesions]


def gold_finding(lesion: Lesion, box: Box, *, old: bool) -> GoldFinding:
    words = _OLD_NODULE if old else _GOLD[lesion.kind]
    anatomy, appearance, characteristics, impression, priority = words
    side = _SIDES[lesion.side]
    return GoldFinding(
        anatomy.format(side), appearance, characteristics, impression.format(side), priority, box
    )


def as_report(gold: Gold) -> str:
    seen = (
        "，".join((one.anatomy + one.appearance, *one.characteristics)) for one in gold.findings
    )
    return f"影像所见：{'。'.join(seen) or _NORMAL}。\n诊断意见：{gold.overall_impression}"


def write_report(lesions: list[Lesion], *, nodules_as_scars: bool = False) -> str:
    words = _ANSWERS | {LesionKind.NODULE: _SCAR} if nodules_as_scars else _ANSWERS
    said = [[text.format(_SIDES[it.side]) for text in words[it.kind]] for it in lesions]
    findings, impressions = zip(*said or [[_NORMAL, NORMAL_IMPRESSION]], strict=True)
    return f"影像所见：{'。'.join(findings)}。\n诊断意见：{'；'.join(impressions)}。"
