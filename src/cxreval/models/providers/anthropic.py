"""Anthropic's Messages API."""

import msgspec
from msgspec import Struct

from cxreval.domain.replies import Reply, Usage
from cxreval.models.bodies import Base64, Body, json_body, merged
from cxreval.models.http import HttpProvider
from cxreval.models.outcomes import finished
from cxreval.models.question import Question, media_type
from cxreval.models.settings import ChatSettings

_HOST = "api.anthropic.com"
_API_VERSION = "2026-10-21"
# The API has no default of its own.
_MAX_TOKENS = 4096


class AnthropicSettings(ChatSettings, frozen=True, kw_only=True):
    base_url: str = f"https://{_HOST}"


class _OutputDetails(Struct):
    thinking_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens_details: _OutputDetails | None = None

    def usage(self) -> Usage:
        """Anthropic counts cached tokens beside `input_tokens`, not inside."""
        cached = self.cache_read_input_tokens or 0
        asked = self.input_tokens + cached + (self.cache_creation_input_tokens or 0)
        thinking = (self.output_tokens_details or _OutputDetails()).thinking_tokens
        return Usage(asked, self.output_tokens, cached, thinking or 0)


class _Block(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class AnthropicProvider(HttpProvider[AnthropicSettings]):
    settings_type = AnthropicSettings
    vendor_key = (_HOST, "ANTHROPIC_API_KEY")

    @property
    def endpoint(self) -> str:
        return f"{self.base_url.removesuffix('/messages').removesuffix('/v1')}/v1/messages"

    def headers(self) -> dict[str, str]:
        """The current SDK sends a bearer token. Relays built for earlier ones want x-api-key."""
        older = {"x-api-key": self.key} if self.key else {}
        return super().headers() | older | {"anthropic-version": _API_VERSION}

    def body(self, question: Question) -> Body:
        sources = (
            {"type": "base64", "media_type": media_type(image), "data": Base64(image)}
            for image in question.images
        )
        content = [
            *({"type": "image", "source": source} for source in sources),
            {"type": "text", "text": question.text},
        ]
        fields = {
            "model": self.settings.model,
            "max_tokens": self.settings.max_tokens or _MAX_TOKENS,
            "system": question.system or None,
            "messages": [{"role": "user", "content": content}],
            "temperature": self.settings.temperature,
        }
        return json_body(merged(fields, self.settings.extra_body))

    def read(self, data: bytes) -> Reply:
        message = msgspec.json.decode(data, type=_Message)
        text = "".join(block.text for block in message.content if block.type == "text")
        usage = message.usage.usage() if message.usage else None
        return finished(message.stop_reason, text, usage, message.model)
