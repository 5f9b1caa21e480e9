import pytest

from cxreval.domain.errors import InputError
from cxreval.domain.facts import Priority
from cxreval.domain.references import Gold, GoldFinding, Sex
from cxreval.files.values import parse_age, parse_box, parse_reference, parse_sex, parse_yes


@pytest.mark.parametrize(
    ("written", "years"),
    [
        (61, 61),
        ("072Y", 72),
        ("４５岁", 45),
        ("45 years old", 45),
        ("3月", 0.25),
        ("018M", 1.5),
        ("1岁6个月", 1.5),
        ("12天", 0.0329),
        ("45,5", 45.5),
        (">89", 89),
        ("90+", 90),
        ("不详", None),
        (None, None),
    ],
)
def test_ages(written, years):
    assert parse_age(written) == years


@pytest.mark.parametrize("written", [-3, 200, "40-50", "old", True, [45], "1961-03-05"])
def test_what_is_not_an_age_is_refused_without_showing_a_birth_date(written):
    with pytest.raises(InputError) as refusal:
        parse_age(written)
    assert "1961" not in str(refusal.value)


def test_sexes_and_answers():
    assert [parse_sex(sex) for sex in ("female", " 男 ", "U")] == [Sex.FEMALE, Sex.MALE, None]
    assert [parse_yes(answer) for answer in ("是", "TRUE", "", 0)] == [True, True, False, False]
    with pytest.raises(InputError, match="numeric codes"):
        parse_sex(1)
    with pytest.raises(InputError, match="neither yes nor no"):
        parse_yes("maybe")


def test_boxes():
    assert parse_box("[0.1，0.2, 0.3 0.4]") == (0.1, 0.2, 0.3, 0.4)
    for bad in ([0.5, 0, 0.4, 1], [0, 0, 1], "0, 0, nan, 1", 3):
        with pytest.raises(InputError, match="fractions"):
            parse_box(bad)


def test_gold_written_as_text_is_gold():
    text = '// draft\n{Findings: [{appearance: "结节", characteristics: "光滑", priority: "高"}]}'
    finding = GoldFinding(appearance="结节", characteristics=("光滑",), priority=Priority.HIGH)
    assert parse_reference(text) == Gold((finding,))
    assert parse_reference("{left} effusion") == "{left} effusion"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"overall_impression": "x"}, "needs 'findings'"),
        ({"findings": [{"anatomy": "lung"}]}, "finding 1: says nothing"),
        ({"findings": [{"appearance": "x", "priority": "asap"}]}, "not a priority"),
        ({"labels": [{"category": "mass"}], "judged": ["nodule"]}, "'judged' must list"),
        (7, "expected a report"),
    ],
)
def test_bad_references(reference, message):
    with pytest.raises(InputError, match=message):
        parse_reference(reference)
