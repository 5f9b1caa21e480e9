"""What `benchmarks.running` measures `cxreval run` against. Run in a workspace, with its URL."""

import base64
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONCURRENCY = 128


def pictures():
    return sorted(Path(".cxreval", "images").glob("*/*.png"))


def sdk_loop(url):
    """The peer that only calls. It prints the seconds of its loop, without start-up."""
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none", max_retries=0)

    def call(path):
        picture = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": picture}},
            {"type": "text", "text": "Report on this chest radiograph."},
        ]
        messages = [{"role": "user", "content": content}]
        return client.chat.completions.create(model="mock", messages=messages)

    paths = pictures()
    started = time.perf_counter()
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        assert all(reply.choices for reply in threads.map(call, paths))
    print(time.perf_counter() - started)


def inspect_eval(url):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageUser, ContentImage, ContentText
    from inspect_ai.scorer import includes

    os.environ.update(MOCK_BASE_URL=url, MOCK_API_KEY="none")
    text = ContentText(text="Report on this chest radiograph.")
    samples = [
        Sample([ChatMessageUser(content=[ContentImage(image=str(path)), text])], target="effusion")
        for path in pictures()
    ]
    task = inspect_ai.Task(dataset=samples, scorer=includes())
    [log] = inspect_ai.eval(
        task, "openai-api/mock/mock", max_connections=CONCURRENCY, display="none", log_images=False
    )
    assert log.status == "success", log.error


if __name__ == "__main__":
    {"sdk": sdk_loop, "inspect": inspect_eval}[sys.argv[1]](sys.argv[2])
