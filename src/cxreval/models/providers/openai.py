"""OpenAI's Chat Completions, which vLLM, Ollama, DashScope and many others also serve."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.models.bodies import Body, data_url, json_body, merged
from cxreval.models.http import HttpProvider
from cxreval.models.outcomes import finished
from cxreval.models.question import Question
from cxreval.models.settings import ChatSettings

_HOST = "api.openai.com"
_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")


class OpenAISettings(ChatSettings, frozen=True, kw_only=True):
    base_url: str = f"https://{_HOST}/v1"
    send_store: bool = True
    """Send `store: false`. A server that rejects fields it does not know needs this off."""


class _TokenDetails(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class ChatUsage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None

    def usage(self) -> Usage | None:
        if self.prompt_tokens is None or self.completion_tokens is None:
            return None
        cached = (self.prompt_tokens_details or _TokenDetails()).cached_tokens
        reasoning = (self.completion_tokens_details or _TokenDetails()).reasoning_tokens
        return Usage(self.prompt_tokens, self.completion_tokens, cached or 0, reasoning or 0)


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    """Thinking comes in `reasoning` or `reasoning_content`, and is no part of the report."""

    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    usage: ChatUsage | None = None


_COMPLETION = msgspec.json.Decoder(_Completion)


class ChatCompletions[C: OpenAISettings](HttpProvider[C]):
    @property
    def endpoint(self) -> str:
        return f"{self.base_url.removesuffix('/chat/completions')}/chat/completions"

    @property
    def token_limit_field(self) -> str:
        """OpenAI's reasoning models reject the old name, and Ollama ignores the new one."""
        new = self.host == _HOST or _REASONING_MODEL.match(self.settings.model)
        return "max_completion_tokens" if new else "max_tokens"

    def body(self, question: Question) -> Body:
        content: Any = question.text
        if question.images:
            content = [
                *(
                    {"type": "image_url", "image_url": {"url": data_url(i)}}
                    for i in question.images
                ),
                {"type": "text", "text": question.text},
            ]
        system = [{"role": "system", "content": question.system}] if question.system else []
        fields = {
            "model": self.settings.model,
            "messages": [*system, {"role": "user", "content": content}],
            "store": False if self.settings.send_store else None,
            "temperature": self.settings.temperature,
            self.token_limit_field: self.settings.max_tokens,
        }
        return json_body(merged(fields, self.settings.extra_body))

    def read(self, data: bytes) -> Reply:
        completion = _COMPLETION.decode(data)
        choice = completion.choices[0]
        message = choice.message or _Message()
        usage = completion.usage.usage() if completion.usage else None
        if message.refusal:
            detail = "the provider marked the reply as a refusal"
            return Reply(Outcome.REFUSED, message.refusal, detail, usage, completion.model)
        return finished(choice.finish_reason, message.text, usage, completion.model)


class OpenAIProvider(ChatCompletions[OpenAISettings]):
    settings_type = OpenAISettings
    vendor_key = (_HOST, "OPENAI_API_KEY")
