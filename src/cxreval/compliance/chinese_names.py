"""Is this run of Chinese characters a name, and where does it end?

Most family names are also words (高, 张, 周, 于), so the less the context says, the more the
characters themselves must look like a name.
"""

import re

from cxreval.compliance.rules import Text
from cxreval.compliance.vocabulary import vocabulary
from cxreval.domain.facts import Span

_HAN = re.compile(r"[\u3400-\u9fff]")
_AFTER_A_NAME = re.compile(
    r"[^\u3400-\u9fff]|\Z|[男女的之于因在已系为是今昨现曾自诉称和与及您你胸双两左右本]"
    r"|先生|医[生师]|主任|大夫|护士|性别|年龄|患者|家属|[入住出来]院|[复检]查|床旁|门诊|陪同|签|审核|电话|术后"
    r"|既往|同意|[上下][月周次]|[去前]年|[一三半六]个?[月年]|心[影脏肺]|肺[部内纹]|[一两三][周次]|需要|应当|戒烟|咳|发热|拍|摄|行[胸床]"
)
_BEFORE_A_NAME = frozenset(
    "者人儿属师生士任的是为系叫由与和及给向对请知告诉经据将把让位子女亲妻夫母父床示见比议嘱了"
)
_ALSO_GRAMMAR = frozenset("于向常曾何任")
_TITLES = frozenset(
    {"大爷", "大妈", "大叔", "大姐", "大哥", "大娘", "小姐", "先生", "女士", "大夫"}
)
_TRANSLITERATED = re.compile(r"[·•. ]")
_PLACEHOLDER = re.compile(r"[某未无不已待略]|隐|脱敏|保密")
_NOT_A_PLACE = re.compile(
    r"农村|乡村|城市|城镇|乡镇|山区|疫区|牧区|地区|郊区|当地|附近|所在|上级|市区|流行|高发|[省市县]级|气[道管]|通[道路]"
)


def labelled(text: Text, start: int, end: int) -> Span | None:
    """After 姓名 and the like, anything but a placeholder or the next label is a name."""
    folded, known = text.folded, vocabulary()
    if span := introduced(text, start, end):
        return span
    candidate = folded[start:end]
    if _PLACEHOLDER.search(candidate) or (known.word_at(folded, start) and end - start > 2):
        return None
    after_colon = ":" in folded[max(0, start - 4) : start]
    complete = not _HAN.match(folded, end) and folded[end : end + 1] != ":"
    is_word = candidate in known.ordinary_zh or candidate[-1] in known.never_given
    return (start, end) if after_colon and complete and (not is_word or _fits(candidate)) else None


def introduced(text: Text, start: int, end: int) -> Span | None:
    """After 患者, 医师 and the like."""
    folded, known = text.folded, vocabulary()
    if _TRANSLITERATED.search(folded, start, end):
        return (start, end) if folded[start] not in known.never_given else None
    given = start + _surname_length(folded, start)
    for stop in (given + 2, given + 1):
        if given == start or stop > end or not _is_name(folded, start, stop):
            continue
        usual = known.given_characters.issuperset(folded[given:stop])
        common = folded[start] in known.common_surnames or given - start == 2
        ended = _AFTER_A_NAME.match(folded, stop) is not None
        if usual + common + ended >= 2:
            return start, stop
    return None


def enclosed(text: Text, start: int, end: int) -> Span | None:
    """Between 患者 and ，男, even an unlisted family name is one."""
    known = vocabulary()
    ordinary = known.word_at(text.folded, start) or text.folded[start:end].endswith("年")
    return None if ordinary or known.never_given & set(text.folded[start:end]) else (start, end)


def followed(text: Text, start: int, end: int) -> Span | None:
    """Before 先生, ，男，45岁 and the like."""
    folded, known = text.folded, vocabulary()
    if _TRANSLITERATED.search(folded, start, end):
        return start, end
    if not _is_name(folded, start, end) or known.word_across(folded, start):
        return None
    given = start + _surname_length(folded, start)
    usual = end > given and known.given_characters.issuperset(folded[given:end])
    common = folded[start] in known.common_surnames or given - start == 2
    return (start, end) if usual + common + _begins(folded, start) >= 2 else None


def bare(text: Text, start: int, end: int) -> Span | None:
    """A family name and a given name, with nothing to announce them."""
    folded, known = text.folded, vocabulary()
    given = start + _surname_length(folded, start)
    if known.word_at(folded, start) or known.word_across(folded, start):
        return None
    for stop in range(end, given, -1):
        wordlike = folded[start] in known.wordlike_surnames
        is_word = wordlike and folded[given:stop] in known.ordinary_zh
        if is_word or not _is_name(folded, start, stop):
            continue
        ended = _AFTER_A_NAME.match(folded, stop) is not None
        begins = _begins(folded, start)
        signs = (stop - start >= 3) + begins + ended
        usual = known.given_characters.issuperset(folded[given:stop])
        common = folded[start] in known.common_surnames or given - start == 2
        sure = usual and common and folded[start] not in _ALSO_GRAMMAR
        if (
            signs >= 3 - sure
            or (sure and not wordlike and stop - start >= 3)
            or (folded[start] in known.plain_surnames and ended and begins)
        ):
            return start, stop
    return None


def familiar(text: Text, start: int, end: int) -> Span | None:
    """The family name in 老王, 小蒋 and 赵老."""
    known = vocabulary()
    return None if known.word_at(text.folded, start) else (start, end)


def transliterated(text: Text, start: int, end: int) -> Span | None:
    """It must stand apart, as the names of drugs are written with the same characters."""
    apart = _begins(text.folded, start) and _AFTER_A_NAME.match(text.folded, end)
    return (start, end) if apart else None


def place(text: Text, start: int, end: int) -> Span | None:
    """A kind of place, such as 农村地区, names none."""
    generic = _NOT_A_PLACE.search(text.folded, start, end)
    return (
        None
        if generic and not re.search(r"\d|[省市县].+[县镇村]", text.folded[start:end])
        else (start, end)
    )


def _surname_length(folded: str, start: int) -> int:
    known = vocabulary()
    return (
        2 if folded[start : start + 2] in known.double_surnames else folded[start] in known.surnames
    )


def _fits(candidate: str) -> bool:
    """Whether a word such as 高峰 has the make-up of a name."""
    known = vocabulary()
    return candidate[0] in known.common_surnames and candidate[1] in known.given_characters


def _begins(folded: str, start: int) -> bool:
    return not start or not _HAN.match(folded, start - 1) or folded[start - 1] in _BEFORE_A_NAME


def _is_name(folded: str, start: int, end: int) -> bool:
    """Nothing in or around the span shows it to be ordinary words."""
    known = vocabulary()
    given = folded[start + _surname_length(folded, start) : end]
    if any(c in known.never_given and c not in known.given_characters for c in given):
        return False
    if known.word_across(folded, end) or given in _TITLES:
        return False
    if folded[start : start + 2] in known.double_surnames or not known.word_at(folded, start):
        return True
    # 高明远 and 张力文 start with a word; 高明显 and 张力性 were turned down above.
    return (
        len(given) == 2
        and folded[start:end] not in known.ordinary_zh
        and _fits(folded[start:end])
        and given[1] in known.given_characters - known.never_given
        and _AFTER_A_NAME.match(folded, end) is not None
    )
