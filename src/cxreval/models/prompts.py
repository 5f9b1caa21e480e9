"""Versioned prompt templates. They are filled from the patient's context, never from a case."""

import re
from collections.abc import Iterable
from importlib.resources import files

from msgspec import Struct

from cxreval.domain.errors import UsageError
from cxreval.domain.references import PatientContext, Sex
from cxreval.domain.versions import content_hash
from cxreval.models.placeholders import PLACEHOLDER, check_placeholders, fill
from cxreval.models.question import Question

BUILT_IN = ("en", "zh")
VARIABLES = ("age", "sex", "indication", "view")
MAX_CHARACTERS = 100_000

# An exact age above 89 is an identifier.
_OLDEST = 90
_HEADING = re.compile(r"^\[(system|user)\][ \t]*$", re.MULTILINE | re.IGNORECASE)
_LOGIC = re.compile(r"\{%|\{\{\s*[\w.]+\s*[|(\[]")
_SINGLE_BRACES = re.compile(rf"(?<!\{{)\{{({'|'.join(VARIABLES)}|reference)\}}")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_ENGLISH_WORD = re.compile(r"[A-Za-z]+")


class _Wording(Struct, frozen=True):
    unknown: str
    sexes: dict[Sex, str]
    years: str
    months: str
    days: str

    def age(self, years: float | None) -> str:
        if years is None:
            return self.unknown
        if years >= _OLDEST:
            return self.years.format(f"{_OLDEST}+")
        if years >= 2:
            return self.years.format(int(years))
        months = round(years * 12)
        return self.months.format(months) if months >= 2 else self.days.format(round(years * 365))


_ENGLISH = _Wording(
    "not given",
    {Sex.FEMALE: "female", Sex.MALE: "male", Sex.OTHER: "other"},
    "{} years",
    "{} months",
    "{} days",
)
_CHINESE = _Wording(
    "未提供", {Sex.FEMALE: "女", Sex.MALE: "男", Sex.OTHER: "其他"}, "{}岁", "{}个月", "{}天"
)


class Prompt(Struct, frozen=True):
    name: str
    text: str
    system: str = ""
    language: str = "en"
    """`en` or `zh`: the language in which age and sex are filled in."""

    def __post_init__(self) -> None:
        template = f"{self.system}\n{self.text}"
        try:
            if not self.text.strip():
                raise ValueError("it is empty. Write what the model should do")
            if len(template) > MAX_CHARACTERS:
                raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters")
            if _LOGIC.search(template):
                raise ValueError("a prompt takes plain placeholders such as {{ age }}, no logic")
            if single := _SINGLE_BRACES.search(template):
                raise ValueError(
                    f"{single[0]} would be sent as it is. Placeholders are {{{{ x }}}}"
                )
            check_placeholders(template, VARIABLES)
        except ValueError as error:
            raise UsageError(f"Prompt {self.name!r}: {error}.") from None

    @property
    def version(self) -> str:
        """Of the wording alone, so that renaming a prompt repays no answer."""
        return content_hash((self.system, self.text, self.language))

    @property
    def source(self) -> str:
        """The prompt as a file holds it."""
        return f"[system]\n{self.system}\n\n[user]\n{self.text}" if self.system else self.text

    def question(
        self,
        context: PatientContext,
        view: str | None = None,
        images: tuple[bytes, ...] = (),
        case_id: str = "",
    ) -> Question:
        wording = _CHINESE if self.language == "zh" else _ENGLISH
        values = {
            "age": wording.age(context.age),
            "sex": wording.sexes[context.sex] if context.sex else wording.unknown,
            "indication": context.indication or wording.unknown,
            "view": view or wording.unknown,
        }
        text, system = fill(self.text, values), fill(self.system, values)
        return Question(text, system, images, case_id, context)


def parse_prompt(name: str, source: str) -> Prompt:
    """Plain text, or two parts under the lines `[system]` and `[user]`."""
    first, *rest = _HEADING.split(source.replace("\r\n", "\n"))
    parts = {"system": "", "user": first}
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        parts[heading.lower()] += body
    language = "zh" if _is_chinese(PLACEHOLDER.sub("", _HEADING.sub("", source))) else "en"
    return Prompt(name, parts["user"].strip(), parts["system"].strip(), language)


def built_in_prompt(name: str) -> Prompt:
    path = files("cxreval.models") / "builtin_prompts" / f"{name}.txt"
    return parse_prompt(name, path.read_text(encoding="utf-8"))


def default_prompt(reference_texts: Iterable[str]) -> Prompt:
    """The built-in prompt in the language of most references."""
    lead = sum(1 if _is_chinese(text) else -1 for text in reference_texts)
    return built_in_prompt("zh" if lead > 0 else "en")


def _is_chinese(text: str) -> bool:
    return not text.isascii() and len(_HAN.findall(text)) > len(_ENGLISH_WORD.findall(text))
