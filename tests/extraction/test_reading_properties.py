import random
import re

import pytest

import cxreval
from cxreval.lexicon import load_lexicon
from tests.support.reports import word_salads, written

MIRROR = {"left": "right", "right": "left", "左": "右", "右": "左"}
# These name a side that the heart, or usage, fixes.
ASYMMETRIC = re.compile(
    r"[左右]心|[左右][房室位旋向]|[左右]下肺动脉|左右|心尖|心[脏臟影]?[后後]|舌|水平裂|fissure|ventric|atri|lingul|retrocardiac"
    r"|behind the heart|heart|arch|\b[rl][uml][lz]\b|\b[rl]t?\b|all right|right away",
    re.IGNORECASE,
)


def test_spans_are_valid_whatever_the_text():
    facts = 0
    for text in [*(row["text"] for row in written()), *word_salads(seed=1, count=3000)]:
        reading = cxreval.extract(text)
        facts += len(reading.facts)
        for start, end in (*(fact.span for fact in reading.facts), *reading.unread):
            assert 0 <= start < end <= len(text), text
    assert facts > 2000


@pytest.mark.parametrize(
    ("language", "denying", "stating"),
    [
        (0, "No {} or {} is seen.", "No {}, but there is {}."),
        (0, "{} and {} are not seen.", "There is no {}; {} is unchanged."),
        (1, "未见{}及{}。", "未见{}，可见{}。"),
        (1, "建议CT除外{}及{}。", "无{}；{}较前无明显变化。"),
    ],
)
def test_every_concept_can_be_denied_and_stated(language, denying, stating):
    def stated(text):
        return {fact.concept for fact in cxreval.extract(text).facts if fact.assertion != "absent"}

    concepts = [c for c in load_lexicon().concepts.values() if c.category != "other"]
    for one, other in zip(concepts, random.Random(6).sample(concepts, len(concepts)), strict=True):
        names = one.names[language], other.names[language]
        assert stated(denying.format(*names)) == set(), names
        assert stated(stating.format(*names)) == {other.id, *other.includes}, names


def test_swapping_left_and_right_swaps_the_facts():
    texts = [row["text"].lower() for row in written() if not ASYMMETRIC.search(row["text"])]
    assert len(texts) > 80
    for text in texts:
        mirrored = re.sub(r"\bleft\b|\bright\b|左|右", lambda word: MIRROR[word[0]], text)
        expected = [
            (fact.concept, fact.assertion, MIRROR.get(fact.side, fact.side))
            for fact in cxreval.extract(text).facts
        ]
        assert [
            (f.concept, f.assertion, f.side) for f in cxreval.extract(mirrored).facts
        ] == expected, text


@pytest.mark.parametrize("change", [str.upper, lambda text: text.replace("\n", "\r\n")])
def test_case_and_line_ends_change_no_finding(change):
    def found(text):
        facts = cxreval.extract(text).facts
        return {(f.concept, f.assertion, f.side) for f in facts if f.assertion != "absent"}

    for row in written():
        # Capitals would hide whether a line with no full stop was wrapped.
        text = re.sub(r"(?<=[a-z])\n", ".\n", row["text"])
        assert found(change(text)) == found(text), row["id"]
