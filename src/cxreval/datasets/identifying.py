"""The columns, keys and tags whose values identify someone."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.files.columns import Column, as_text, header_key
from cxreval.files.values import is_unknown

ACCESSION = Column(
    "accession",
    (
        *("accession number", "accession no", "acc no", "检查号", "检查编号", "检查流水号"),
        *("检查单号", "申请单号", "申请号", "登记号", "exam id", "exam number", "study id"),
        *("order id", "order number"),
    ),
)
STUDY_UID = Column("study_uid", ("study instance uid", "检查UID", "检查实例UID"))
PATIENT = Column(
    "patient",
    (
        *("patient id", "mrn", "影像号", "放射号", "患者编号", "病人ID", "患者ID", "病人编号"),
        *("病案号", "病历号", "住院号", "门诊号", "medical record number", "patient number"),
        *("patient no", "subject id"),
    ),
)


@cache
def keys_of(column: Column) -> tuple[str, ...]:
    return tuple(map(header_key, column.headers))


_NUMBER_KEYS = {*keys_of(ACCESSION), *keys_of(STUDY_UID), *keys_of(PATIENT)}
_KINDS = {
    IdentifierKind.NAME: re.compile(
        r".*姓名(拼音)?|拼音名?|英文名|患者|病人|联系人|.*(医生|医师|技师)|(报告|审核|登记)[人者]|"
        r"(patients?|full|first|last|given|family|middle|sur)?name|(reported|signed|verified)by|"
        r".*(physician|doctor|radiologist|technologist|technician)(name)?"
    ),
    IdentifierKind.NUMBER: re.compile(
        r".*(身份证|证件|电话|手机|医保|社保|卡号|就诊号|体检号|床号|床位|邮箱|phone|mobile|email).*|"
        r"tel|fax|ssn|bed(no|number)?|(national|resident|insurance|visit|encounter)(id|no|number)|"
        r"idcard|idnumber|nhsnumber"
    ),
    IdentifierKind.DATE: re.compile(
        r".*(日期|生日|出生年月)|(检查|报告|审核|登记|申请|入院)时间|dob|birthday|date.*|.*date(time)?"
    ),
    IdentifierKind.PLACE: re.compile(r".*(地址|住址|工作单位|邮编|address)|zip(code)?|postcode"),
}


@lru_cache(maxsize=1024)
def identifier_kind(header: str) -> IdentifierKind | None:
    key = header_key(header)
    if key in _NUMBER_KEYS:
        return IdentifierKind.NUMBER
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(key)), None)


def identifiers_in(cells: Mapping[str, object]) -> Iterator[Identifier]:
    for header, value in cells.items():
        kind = identifier_kind(header)
        if kind and not isinstance(value, list | dict) and not is_unknown(value):
            yield Identifier(kind, as_text(value).strip())
