"""The columns, keys and tags whose values identify someone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache

from cxreval.compliance.phi import identifier_flags
from cxreval.compliance.rules import Text
from cxreval.datasets.names import looks_like_name, names_in_path
from cxreval.domain.identifiers import Identifier, IdentifierKind
from cxreval.files.columns import Column, as_text, header_keys, means
from cxreval.files.values import is_unknown

ACCESSION = Column(
    "accession",
    (
        *("accession number", "accession no", "acc no", "检查号", "检查编号", "检查流水号"),
        *("检查单号", "申请单号", "申请号", "登记号", "exam id", "exam number", "study id"),
        *("order id", "order number", "order no", "exam no", "study no", "study number", "acc"),
        *("acc number", "accession id", "检查ID", "流水号", "放射检查号", "影像检查号"),
    ),
)
STUDY_UID = Column("study_uid", ("study instance uid", "检查UID", "检查实例UID"))
PATIENT = Column(
    "patient",
    (
        *("patient id", "mrn", "影像号", "放射号", "患者编号", "患者ID", "放射编号", "影像编号"),
        *("病案号", "病历号", "住院号", "门诊号", "medical record number", "patient number"),
        *("patient no", "subject id", "mrn no", "pid", "患者号", "X线号"),
    ),
)


_CODE = re.compile(r"[A-Za-z]{0,4}-?\d[\d-]{4,30}\d[Xx]?")
_LARGE_NUMBER = re.compile(r"[1-9][0-9]{4}")
_CODE_RULES = {"long_number", "coded_number"}
_ENOUGH_VALUES = 200
_KINDS = {
    IdentifierKind.NAME: re.compile(
        r".*姓名(拼音)?|拼音名?|英文名|名字|患者|家属|.*(医生|医师|技师|大夫|护士|签名)|"
        r"(报告|审核|复核|登记|申请|开单|书写|录入|操作|受检|体检|联系|监护)[人者员]|"
        r"(patients?|pat|pt)?(full|first|last|given|family|middle|sur|fore)?name|attending|"
        r"first|last|.*provider|"
        r"(reported|signed|verified|read|ordered|dictated|approved|referred|performed)by|"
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
    if any(means(header, column) for column in (ACCESSION, STUDY_UID, PATIENT)):
        return IdentifierKind.NUMBER
    keys = header_keys(header)
    return next((k for k, pattern in _KINDS.items() if any(map(pattern.fullmatch, keys))), None)


def is_mere_label(value: str) -> bool:
    """Of an id or a file's name. In a report, 000013 would be a record's number; here it counts."""
    if any(names_in_path(value)):
        return False
    rules = {flag.rule for flag in identifier_flags(Text(value))}
    return not rules or (rules <= _CODE_RULES and not _LARGE_NUMBER.search(value))


def identifiers_in(cells: Mapping[str, object]) -> Iterator[Identifier]:
    for header, value in cells.items():
        kind = identifier_kind(header)
        if kind and not isinstance(value, list | dict) and not is_unknown(value):
            yield Identifier(kind, as_text(value).strip())


def columns_of_names(rows: Iterable[Mapping[str, object]]) -> set[str]:
    """The headers, whatever they say, under which many of the values look like names.

    Judging the column catches the rare name in it, and spares the odd term that looks like one.
    """
    values: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for header, value in row.items():
            if isinstance(value, str) and value and len(values[header]) < _ENOUGH_VALUES:
                values[header].add(value)
    return {
        header
        for header, seen in values.items()
        if sum(map(looks_like_name, seen)) >= max(len(seen) / 3, min(len(seen), 2))
    }


def suspects_in(cells: Mapping[str, object], people: Collection[str]) -> Iterator[Identifier]:
    """What is under the headers of `people`, and any long number."""
    for header, value in cells.items():
        if isinstance(value, str) and header in people and not is_unknown(value):
            yield Identifier(IdentifierKind.NAME, value)
        elif isinstance(value, str) and _CODE.fullmatch(value):
            yield Identifier(IdentifierKind.NUMBER, value)
