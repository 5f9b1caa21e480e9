"""A team's own HTTP service, whose request and response are described in the settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from urllib3 import encode_multipart_formdata

from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.models.bodies import Base64, Body, data_url, json_body
from cxreval.models.http import HttpProvider
from cxreval.models.outcomes import FINISH_REASONS, finished
from cxreval.models.placeholders import PLACEHOLDER, check_placeholders, fill
from cxreval.models.question import Question, media_type
from cxreval.models.settings import HttpSettings

_TEXTS = ("context", "prompt", "system", "age", "sex", "indication", "model")
_PICTURES = ("image", "image_url", "images")
_MISSING = object()


class RestSettings(HttpSettings, frozen=True, kw_only=True):
    """`base_url` is the whole URL."""

    body: Literal["multipart", "json"] = "multipart"
    fields: dict[str, Any] = msgspec.field(
        default_factory=lambda: {"image": "{{ image }}", "context": "{{ context }}"}
    )
    auth_header: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z")] = "Authorization"
    report_path: str = "report"
    finish_path: str = "finish_reason"
    finish_reasons: dict[str, Outcome] = msgspec.field(default_factory=dict)
    """The service's own words, beside the usual ones."""
    input_tokens_path: str = "usage.input_tokens"
    output_tokens_path: str = "usage.output_tokens"

    def __post_init__(self) -> None:
        super().__post_init__()
        template = msgspec.json.encode(self.fields).decode()
        check_placeholders(template, _TEXTS + _PICTURES)
        for match in PLACEHOLDER.finditer(template):
            alone = template[match.start() - 1] == template[match.end()] == '"'
            if match[1] in _PICTURES and not alone:
                raise ValueError(f"{match[0]} must be the whole value of its field")


class RestProvider(HttpProvider[RestSettings]):
    settings_type = RestSettings

    @property
    def endpoint(self) -> str:
        return self.settings.base_url.strip()

    def headers(self) -> dict[str, str]:
        name = self.settings.auth_header
        return (
            super().headers()
            if name.lower() == "authorization" or not self.key
            else {name: self.key}
        )

    def body(self, question: Question) -> Body:
        patient = msgspec.to_builtins(question.context)
        context = {"prompt": "\n\n".join(filter(None, (question.system, question.text))), **patient}
        values = patient | {
            "context": context,
            "prompt": question.text,
            "system": question.system,
            "model": self.settings.model,
        }
        if self.settings.body == "json":
            return json_body(_filled(self.settings.fields, values, question.images))
        return _multipart(self.settings.fields, values, question.images)

    def read(self, data: bytes) -> Reply:
        settings = self.settings
        document = msgspec.json.decode(data)
        report, reason = _at(document, settings.report_path), _at(document, settings.finish_path)
        reason = Outcome.OK if reason in (None, _MISSING) else _as_text(reason)
        own = {word.lower(): outcome for word, outcome in settings.finish_reasons.items()}
        served = _at(document, "model")
        reply = finished(
            reason,
            report if isinstance(report, str) else "",
            self._usage(document),
            served if isinstance(served, str) else None,
            {**FINISH_REASONS, **own},
        )
        if reply.outcome is Outcome.OK and not isinstance(report, str | None):
            raise msgspec.ValidationError(f"no text at `{settings.report_path}`: set report_path")
        return reply

    def _usage(self, document: object) -> Usage | None:
        asked = _at(document, self.settings.input_tokens_path)
        answered = _at(document, self.settings.output_tokens_path)
        known = isinstance(asked, int) and isinstance(answered, int)
        return Usage(asked, answered) if known else None


def _placeholder(template: object) -> str | None:
    """The name, if the template is one placeholder and nothing else."""
    match = PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return match[1] if match else None


def _filled(template: Any, values: Mapping[str, Any], images: tuple[bytes, ...]) -> Any:
    """A placeholder that stands alone keeps its value's type."""
    if isinstance(template, dict):
        return {name: _filled(value, values, images) for name, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, values, images) for value in template]
    if not isinstance(template, str):
        return template
    match _placeholder(template):
        case None:
            return fill(template, {name: _as_text(value) for name, value in values.items()})
        case "images":
            return [Base64(image) for image in images]
        case "image":
            return Base64(images[0]) if images else None
        case "image_url":
            return data_url(images[0]) if images else None
        case name:
            return values[name]


def _multipart(
    fields: Mapping[str, Any], values: Mapping[str, Any], images: tuple[bytes, ...]
) -> Body:
    parts: list[tuple[str, str | tuple[str, bytes, str]]] = []
    for name, template in fields.items():
        if (wanted := _placeholder(template)) in ("image", "images"):
            for image in images if wanted == "images" else images[:1]:
                kind = media_type(image)
                parts.append((name, (kind.replace("/", "."), image, kind)))
        else:
            parts.append((name, _as_text(_filled(template, values, images))))
    return Body(*encode_multipart_formdata(parts))


def _as_text(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    return msgspec.json.encode(value).decode().strip('"')


def _at(document: Any, path: str) -> Any:
    """The value at a path such as `result.0.text`."""
    for step in path.split("."):
        if isinstance(document, list):
            document = {str(index): item for index, item in enumerate(document)}
        document = document.get(step, _MISSING) if isinstance(document, dict) else _MISSING
    return document
