"""Our requests are the ones that the vendors' SDKs make, and the SDKs accept the mock's replies."""

import base64
from urllib.parse import urlsplit

import pytest

from cxreval.models.question import Question
from tests.support.model_server import REPORT

KEY = "test-key-0123456789"
FILM = b"\x89PNG film"
ENCODED = base64.b64encode(FILM).decode()
TEXT = {"type": "text", "text": "Report."}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {
        "role": "user",
        "content": [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}},
            TEXT,
        ],
    },
]


def openai_sdk(url):
    import openai

    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client:
        reply = client.chat.completions.create(
            model="mock", messages=CHAT, store=False, max_tokens=9
        )
    return reply.choices[0].message.content


def azure_sdk(url):
    import openai

    with openai.AzureOpenAI(azure_endpoint=url, api_key=KEY, api_version="2024-10-21") as client:
        reply = client.chat.completions.create(
            model="mock", messages=CHAT, store=False, max_completion_tokens=9
        )
    return reply.choices[0].message.content


def anthropic_sdk(url):
    import anthropic

    source = {"type": "base64", "media_type": "image/png", "data": ENCODED}
    messages = [{"role": "user", "content": [{"type": "image", "source": source}, TEXT]}]
    with anthropic.Anthropic(base_url=url, api_key=KEY) as client:
        reply = client.messages.create(
            model="mock", max_tokens=9, system="Be brief.", messages=messages
        )
    assert not (reply.usage.model_extra or reply.usage.output_tokens_details.model_extra)
    return reply.content[-1].text


def gemini_sdk(url):
    from google import genai

    with genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": url}) as client:
        return client.models.generate_content(
            model="mock",
            contents=[genai.types.Part.from_bytes(data=FILM, mime_type="image/png"), "Report."],
            config={"system_instruction": "Be brief.", "max_output_tokens": 9},
        ).text


@pytest.mark.parametrize(
    ("provider", "sdk", "headers"),
    [
        ("openai", openai_sdk, ["authorization"]),
        ("azure", azure_sdk, ["api-key"]),
        ("anthropic", anthropic_sdk, ["authorization", "anthropic-version"]),
        ("gemini", gemini_sdk, ["x-goog-api-key"]),
    ],
)
def test_our_request_is_the_sdks(provider, sdk, headers, server, model, ask, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setenv("no_proxy", urlsplit(server.url).hostname)
    version = {"api_version": "2024-10-21"} if provider == "azure" else {}
    configured = model(provider, api_key_env="TEST_KEY", max_tokens=9, **version)
    ask(configured, Question("Report.", "Be brief.", (FILM,)))
    assert sdk(server.url) == REPORT

    ours, theirs = server.calls
    theirs.body.get("systemInstruction", {}).pop("role", None)  # Optional, and ignored.
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert [ours.headers[name] for name in headers] == [theirs.headers[name] for name in headers]
