import pytest

from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.references import PatientContext, Sex
from cxreval.models.prompts import built_in_prompt, default_prompt, parse_prompt


@pytest.mark.parametrize(
    ("template", "context", "text"),
    [
        ("{{age}}, {{ sex }}", PatientContext(61.7, Sex.FEMALE), "61 years, female"),
        ("{{ age }} {{ indication }}", PatientContext(0.25), "3 months not given"),
        ("{{ age }}", PatientContext(12 / 365.25), "12 days"),
        ("{{ age }}", PatientContext(97), "90+ years"),
        (
            "患者{{ age }}，{{ sex }}，{{ view }}",
            PatientContext(45, Sex.MALE),
            "患者45岁，男，未提供",
        ),
        ("{{ indication }}", PatientContext(indication="{{ age }}"), "{{ age }}"),
        ('Answer as {"a": {"b": 1}}', PatientContext(), 'Answer as {"a": {"b": 1}}'),
    ],
)
def test_filling(template, context, text):
    assert parse_prompt("p", template).question(context).text == text


@pytest.mark.parametrize(
    "template",
    [
        "{{ reference }}",
        "{{ case.report }}",
        "{{ case['gold'] }}",
        "{{ tags }}",
        "{age}",
        "{% if age %}x{% endif %}",
        "[system]\n{{ gold }}\n[user]\nReport.",
        " \n",
    ],
)
def test_a_template_can_name_nothing_but_the_patients_context(template):
    with pytest.raises(UsageError, match="Prompt 'p'"):
        parse_prompt("p", template)


def test_built_in_prompts_give_age_and_sex_in_their_language():
    patient = PatientContext(61, Sex.FEMALE)
    assert "年龄：61岁\n性别：女" in built_in_prompt("zh").question(patient).text
    assert "Age: 61 years\nSex: female" in built_in_prompt("en").question(patient).text


def test_the_default_follows_most_references():
    assert default_prompt(["左侧气胸，PICC置管", "未见异常", "Normal."]).name == "zh"
    assert default_prompt(["Normal.", "Small effusion, noted by 张"]).name == "en"


def test_a_prompt_survives_being_shown_and_added_again():
    prompt = parse_prompt("p", "[System]\r\nYou read films.\r\n[user]\r\nReport.\r\n")
    assert (prompt.system, prompt.text) == ("You read films.", "Report.")
    assert parse_prompt("other", prompt.source).version == prompt.version


def test_earlier_versions_stay_available(each_database, workspace):
    prompts = workspace.prompts
    first = prompts.add("ours", "One.")
    prompts.add("ours", "Two.")
    assert prompts.get("ours").text == "Two."
    assert prompts.get(f"ours@{first.version[:8]}") == first
    prompts.add("ours", "One.")
    assert prompts.get("ours") == first
    assert [prompt.name for prompt in prompts.list()] == ["en", "zh", "ours"]


def test_a_name_is_never_a_path(workspace):
    (workspace.root / "notes.txt").write_text("Report.", encoding="utf-8")
    assert workspace.prompts.find("notes.txt").text == "Report."
    with pytest.raises(NotFoundError):
        workspace.prompts.get("../notes")
    for name in ("../notes", "zh"):
        with pytest.raises(UsageError, match="cannot name"):
            workspace.prompts.add(name, "Report.")
