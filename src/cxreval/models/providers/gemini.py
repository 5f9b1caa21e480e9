"""The Gemini API's generateContent."""

import re
from urllib.parse import quote

import msgspec
from msgspec import Struct

from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.models.bodies import Base64, Body, json_body, merged
from cxreval.models.http import HttpProvider
from cxreval.models.outcomes import finished
from cxreval.models.question import Question, media_type
from cxreval.models.settings import ChatSettings

_HOST = "generativelanguage.googleapis.com"
_ENDS_IN_VERSION = re.compile(r"/v\d\w*$")


class GeminiSettings(ChatSettings, frozen=True, kw_only=True):
    base_url: str = f"https://{_HOST}"


class _Usage(Struct, rename="camel"):
    prompt_token_count: int | None = None
    candidates_token_count: int = 0
    cached_content_token_count: int = 0
    thoughts_token_count: int = 0

    def usage(self) -> Usage | None:
        """Gemini counts thinking beside the candidates' tokens, and charges it as output."""
        if self.prompt_token_count is None:
            return None
        return Usage(
            self.prompt_token_count,
            self.candidates_token_count + self.thoughts_token_count,
            self.cached_content_token_count,
            self.thoughts_token_count,
        )


class _Part(Struct):
    text: str = ""
    thought: bool = False


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    content: _Content = msgspec.field(default_factory=_Content)
    finish_reason: str | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Response(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback = msgspec.field(default_factory=_Feedback)
    usage_metadata: _Usage = msgspec.field(default_factory=_Usage)
    model_version: str | None = None


class GeminiProvider(HttpProvider[GeminiSettings]):
    settings_type = GeminiSettings
    vendor_key = (_HOST, "GEMINI_API_KEY")

    @property
    def endpoint(self) -> str:
        version = "" if _ENDS_IN_VERSION.search(self.base_url) else "/v1"
        model = quote(self.settings.model.removeprefix("models/"), safe="")
        return f"{self.base_url}{version}/models/{model}:generateContent"

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    def body(self, question: Question) -> Body:
        images = (
            {"inlineData": {"mime_type": media_type(image), "data": Base64(image)}}
            for image in question.images
        )
        fields = {
            "contents": [{"role": "user", "parts": [*images, {"text": question.text}]}],
            "systemInstruction": {"parts": [{"text": question.system}]}
            if question.system
            else None,
            "generationConfig": {
                "maxOutputTokens": self.settings.max_tokens,
                "temperature": self.settings.temperature,
            },
        }
        return json_body(merged(fields, self.settings.extra_body))

    def read(self, data: bytes) -> Reply:
        response = msgspec.json.decode(data, type=_Response)
        usage, served = response.usage_metadata.usage(), response.model_version
        if reason := response.prompt_feedback.block_reason:
            return Reply(Outcome.BLOCKED, "", f"the prompt was blocked: {reason}", usage, served)
        if not response.candidates:
            if usage is None:
                raise msgspec.ValidationError("no `candidates`")
            return Reply(Outcome.EMPTY, "", "the reply holds no candidate", usage, served)
        candidate = response.candidates[0]
        text = "".join(part.text for part in candidate.content.parts if not part.thought)
        return finished(candidate.finish_reason, text, usage, served)
