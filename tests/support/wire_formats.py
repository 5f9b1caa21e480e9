"""Each provider's requests and responses, as the mock server reads and writes them."""

import base64
import json
from enum import Enum, auto

from aiohttp import web

REPORT = "FINDINGS: Small left pleural effusion. No pneumothorax. IMPRESSION: Left effusion."


class Act(Enum):
    OK = auto()
    TRUNCATE = auto()
    EMPTY = auto()
    REFUSE = auto()
    BLOCK = auto()
    UNKNOWN_FINISH = auto()
    BAD_REQUEST = auto()
    THROTTLE = auto()
    FAIL = auto()
    WRONG_KEY = auto()
    NO_QUOTA = auto()
    NOT_FOUND = auto()
    HANG = auto()
    RESET = auto()


def wire_of(path):
    if path.endswith("/chat/completions"):
        return "azure" if path.startswith("/openai/") else "openai"
    if path.endswith("/v1/messages"):
        return "anthropic"
    return "gemini" if path.endswith(":generateContent") else "rest"


async def parse_request(wire, request):
    """The body, the user's text and the images."""
    if request.content_type == "multipart/form-data":
        form = await request.post()
        body = {name: value for name, value in form.items() if isinstance(value, str)}
        images = [value.file.read() for value in form.values() if not isinstance(value, str)]
        return body, json.loads(body.get("context", "{}")).get("prompt", ""), images
    body = await request.json()
    if wire == "rest":
        return body, json.dumps(body), []
    parts = body["contents"][-1]["parts"] if wire == "gemini" else body["messages"][-1]["content"]
    if isinstance(parts, str):
        return body, parts, []
    encoded = [
        part["image_url"]["url"].partition(",")[2]
        if "image_url" in part
        else (part.get("source") or part["inlineData"])["data"]
        for part in parts
        if "text" not in part
    ]
    text = "".join(part.get("text", "") for part in parts)
    return body, text, [base64.b64decode(data, altchars=b"-_") for data in encoded]


# Every format reports 1,000 tokens in, 200 of them cached, and 100 out, 30 of them reasoning.
def _openai(text, reason, refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal, "reasoning": "Hmm."}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock-001",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": 1000,
            "completion_tokens": 100,
            "total_tokens": 1100,
            "prompt_tokens_details": {"cached_tokens": 200},
            "completion_tokens_details": {"reasoning_tokens": 30},
        },
    }


def _anthropic(text, reason):
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "s"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "mock-001",
        "content": [thinking, {"type": "text", "text": text}] if text else [],
        "stop_reason": reason,
        "usage": {
            "input_tokens": 800,
            "cache_read_input_tokens": 200,
            "output_tokens": 100,
            "output_tokens_details": {"thinking_tokens": 30},
        },
    }


def _gemini(text, reason):
    parts = [{"text": "Hmm.", "thought": True}, {"text": text}]
    content = {"content": {"role": "model", "parts": parts}} if text else {}
    return {
        "candidates": [{**content, "finishReason": reason}],
        "modelVersion": "mock-001",
        "usageMetadata": {
            "promptTokenCount": 1000,
            "cachedContentTokenCount": 200,
            "candidatesTokenCount": 70,
            "thoughtsTokenCount": 30,
        },
    }


def _rest(text, reason):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    return {"report": text, "model": "mock-001", "usage": usage, "finish_reason": reason}


# The builder, then the words for finished, cut short, blocked and something else.
_SUCCESSES = {
    "openai": (_openai, "stop", "length", "content_filter", "tool_calls"),
    "azure": (_openai, "stop", "length", None, "tool_calls"),
    "anthropic": (_anthropic, "end_turn", "max_tokens", None, "pause_turn"),
    "gemini": (_gemini, "STOP", "MAX_TOKENS", "SAFETY", "OTHER"),
    "rest": (_rest, None, "length", "content_filter", "paused"),
}
_ERRORS = {
    Act.BAD_REQUEST: (400, "invalid_request_error", "The image could not be decoded."),
    Act.THROTTLE: (429, "rate_limit_error", "Rate limit reached."),
    Act.FAIL: (500, "api_error", "Internal error."),
    Act.WRONG_KEY: (401, "authentication_error", "Incorrect API key provided: {key}"),
    Act.NO_QUOTA: (429, "insufficient_quota", "You exceeded your current quota."),
    Act.NOT_FOUND: (404, "not_found_error", "The model does not exist."),
}
_OWN_ERRORS = {
    ("azure", Act.BLOCK): (400, "content_filter", "The prompt triggered the content policy."),
    ("anthropic", Act.BLOCK): (
        400,
        "invalid_request_error",
        "Output blocked by content filtering policy",
    ),
    ("anthropic", Act.FAIL): (529, "overloaded_error", "Overloaded"),
    ("anthropic", Act.NO_QUOTA): (402, "billing_error", "Payment is required."),
    ("gemini", Act.WRONG_KEY): (400, "INVALID_ARGUMENT", "API key not valid."),
    ("gemini", Act.NO_QUOTA): (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."),
    ("rest", Act.NO_QUOTA): (402, "unpaid", "Payment is required."),
}


def respond(wire, act, text, key):
    if error := _OWN_ERRORS.get((wire, act)) or _ERRORS.get(act):
        status, code, message = error
        body = _error(wire, act, status, code, message.format(key=key))
        return web.json_response(body, status=status)
    build, stop, length, blocked, other = _SUCCESSES[wire]
    if act is Act.REFUSE:
        if build is _openai:
            return web.json_response(_openai(None, stop, refusal="No."))
        if wire == "gemini":  # It has no flag for a refusal.
            return web.json_response(build("I'm sorry, but I can't help with that.", stop))
        return web.json_response(build("", "refusal"))
    text, reason = {
        Act.OK: (text, stop),
        Act.TRUNCATE: (text[: len(text) // 2], length),
        Act.EMPTY: ("", stop),
        Act.BLOCK: ("", blocked),
        Act.UNKNOWN_FINISH: (text, other),
    }[act]
    return web.json_response(build(text, reason))


def _error(wire, act, status, code, message):
    if wire == "anthropic":
        return {"type": "error", "error": {"type": code, "message": message}}
    if wire == "gemini":
        period = {Act.NO_QUOTA: "Day", Act.THROTTLE: "Minute"}.get(act)
        quota = [{"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}]
        details = quota if period else []
        return {"error": {"code": status, "message": message, "status": code, "details": details}}
    if wire == "rest":
        return {"detail": message}
    return {"error": {"message": message, "type": code, "code": code}}
