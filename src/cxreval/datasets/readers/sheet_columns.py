"""What RIS exports call their columns."""

import re
from collections.abc import Iterable, Mapping

from cxreval.datasets.identifying import ACCESSION, PATIENT, STUDY_UID
from cxreval.datasets.readers.cases import IMAGES
from cxreval.domain.errors import UsageError
from cxreval.files.columns import Column, header_key
from cxreval.files.rows import AGE, ID, INDICATION, SEX

FINDINGS = Column(
    "findings",
    (
        *("finding", "findings text", "检查所见", "影像所见", "影像表现", "X线表现", "X线所见"),
        *("影像学表现", "影像学所见", "影像描述", "检查描述", "报告描述", "报告所见", "所见"),
    ),
)
IMPRESSION = Column(
    "impression",
    (
        *("impressions", "impression text", "conclusion", "conclusions", "诊断意见", "检查结论"),
        *("影像诊断", "诊断结论", "印象", "影像学诊断", "X线诊断", "诊断印象", "报告结论"),
        *("影像结论", "影像印象", "检查印象", "诊断提示", "检查提示", "报告诊断", "结论"),
    ),
)
REPORT = Column(
    "report",
    (
        "report text",
        "report body",
        "full report",
        "result text",
        "narrative",
        "报告",
        "报告内容",
        "报告全文",
    ),
)
REPORT_COLUMNS = (FINDINGS, IMPRESSION, REPORT)

EXAM = Column(
    "exam",
    (
        *(
            "检查部位",
            "检查项目",
            "检查名称",
            "检查部位/方法",
            "检查部位及方法",
            "部位",
            "body part",
        ),
        *("exam description", "exam name", "study description", "procedure description"),
        *("procedure name", "exam code", "procedure", "examination", "检查部位名称"),
    ),
)
MODALITY = Column(
    "modality", ("mod", "检查类型", "设备类型", "检查类别", "影像类型", "模态", "设备")
)
STATUS = Column("status", ("report status", "报告状态", "审核状态", "状态"))
SIGNED = Column(
    "report_time",
    (
        *("修改时间", "审核时间", "报告时间", "审核日期", "报告日期", "report date", "signed date"),
        *("finalized date", "finalized"),
    ),
)
NAME = Column(
    "name",
    ("patient name", "姓名", "患者姓名", "受检者", "受检者姓名", "受检人", "患者"),
)
COLUMNS = (
    *(ACCESSION, STUDY_UID, PATIENT, NAME, FINDINGS, IMPRESSION, REPORT, INDICATION, AGE, SEX),
    *(EXAM, MODALITY, STATUS, SIGNED, IMAGES, ID),
)


_SECTION_WORDS = {
    FINDINGS.name: re.compile(r"所见|描述|表现|finding"),
    IMPRESSION.name: re.compile(r"诊断|结论|印象|意见|小结|diagnos|impression|conclusion|opinion"),
}
_NOT_THE_RADIOLOGISTS_TEXT = re.compile(
    r"临床|[入出住]院|门诊|初步|申请|病[情理史]|症状|术|部位|项目|方法|质[量控]|审核|会诊|随访|"
    r"医[生师]|[人者号码]$|时间|日期|符合|类[型别]|分[类级]|状态|id$|"
    r"clinic|admi|discharg|order|refer|patholog|primary|icd|code|date|time|flag|critical|by$"
)


def likely_sections(section: Column, headers: Iterable[str]) -> list[str]:
    """Of the headers that no list holds, those that may stand over this part of the report."""
    return [
        header
        for header in headers
        if _SECTION_WORDS[section.name].search(key := header_key(header))
        and not _NOT_THE_RADIOLOGISTS_TEXT.search(key)
    ]


def sheet_columns(named: Mapping[str, str]) -> list[Column]:
    """`named` maps our name for a column to the sheet's header. An empty header ignores it."""
    ours = {column.name: column for column in COLUMNS}
    if unknown := named.keys() - ours.keys():
        raise UsageError(f"No column is called {min(unknown)!r}. Choose from: {', '.join(ours)}.")
    chosen = [Column(name, (h,), required=True, exact=True) for name, h in named.items() if h]
    return [*chosen, *(column for name, column in ours.items() if name not in named)]
