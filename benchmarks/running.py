"""A whole `cxreval run` against peers that call the same server, and `rescore` at scale.

python benchmarks/running.py [--cases 1000] [--inspect-python PYTHON] [--rescore 10000 100000]
"""

import argparse
import base64
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONCURRENCY = 128
PICTURE_BYTES = 400_000
SENTENCES = (
    "There is a {size} {side} pleural effusion.",
    "A {size} {side} apical pneumothorax is seen.",
    "Patchy opacity in the {side} lower lobe, concerning for pneumonia.",
    "A {mm} mm nodule projects over the {side} upper lung.",
    "The heart is mildly enlarged.",
    "Mild degenerative changes of the thoracic spine.",
)
NORMAL = "The mediastinal contours are normal. No acute bony abnormality. The trachea is midline."


def report(rng):
    findings = [
        sentence.format(
            size=rng.choice(["small", "moderate", "large"]),
            side=rng.choice(["left", "right"]),
            mm=rng.randint(3, 29),
        )
        for sentence in rng.sample(SENTENCES, rng.randint(1, 3))
    ]
    return f"FINDINGS: {' '.join(findings)} {NORMAL} IMPRESSION: {findings[0]}"


def build(folder, count, *, pictures):
    """A workspace with the test set `bench`. No client decodes a picture, so noise will do."""
    from cxreval.domain.cases import Case, Picture
    from cxreval.workspace import Workspace

    rng = random.Random(0)
    with Workspace(folder) as workspace:

        def case(number):
            stored = ()
            if pictures:
                data = b"\x89PNG\r\n\x1a\n" + rng.randbytes(PICTURE_BYTES)
                stored = (Picture(workspace.home.images.put(data, "png")),)
            return Case(id=f"c{number}", patient=f"p{number}", report=report(rng), pictures=stored)

        workspace.datasets.save("bench", map(case, range(count)))


def measure(command, folder):
    """Seconds from start to exit, the peak memory of all its processes in MB, and its output."""
    import psutil

    started = time.perf_counter()
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(lambda: (*process.communicate(), time.perf_counter()))
        peak = 0
        while not ended.done():
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.Error:
                pass
            time.sleep(0.1)
    out, err, stopped = ended.result()
    if process.returncode:
        sys.exit(f"{command} failed:\n{err.decode()}")
    return stopped - started, peak / 1e6, out


def cxreval(*arguments):
    return [sys.executable, "-m", "cxreval", *arguments, "--json"]


def pictures_in(folder):
    return sorted(Path(folder, ".cxreval", "images").glob("*/*.png"))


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

    paths = pictures_in(".")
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
        for path in pictures_in(".")
    ]
    task = inspect_ai.Task(dataset=samples, scorer=includes())
    [log] = inspect_ai.eval(
        task, "openai-api/mock/mock", max_connections=CONCURRENCY, display="none", log_images=False
    )
    assert log.status == "success", log.error


@contextmanager
def model_server(latency):
    module = [sys.executable, "-m", "tests.support.model_server"]
    command = [*module, "--latency", str(latency), "--answer", report(random.Random(1))]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def show(name, count, trials):
    seconds = statistics.median(trial[0] for trial in trials)
    memory = max(trial[1] for trial in trials)
    print(
        f"| {name} | {count:,} | {seconds:.2f} | {count / seconds:,.0f} | {memory:.0f} |",
        flush=True,
    )


def whole_run(options):
    count = options.cases
    with tempfile.TemporaryDirectory() as folder, model_server(options.latency) as url:
        build(folder, count, pictures=True)
        Path(folder, "cxreval.toml").write_text(
            f"[models.m]\nprovider = 'openai'\nmodel = 'mock'\nbase_url = '{url}'\n"
            f"concurrency = {CONCURRENCY}\n",
            encoding="utf-8",
        )
        ours, theirs = [], []
        for _ in range(options.rounds):
            ours.append(
                measure(cxreval("run", "--dataset", "bench", "--model", "m", "--fresh"), folder)
            )
            row = json.loads(ours[-1][2])
            assert row["outcomes"]["ok"] == row["calls"] == row["scored"] == count, row
            theirs.append(measure([sys.executable, __file__, "--peer", "sdk", url], folder))
        show("`cxreval run`, whole command", count, ours)
        show("OpenAI SDK on 128 threads, whole script", count, theirs)
        show("the same, its loop alone", count, [(float(out), mb) for _, mb, out in theirs])
        if options.inspect_python:
            command = [options.inspect_python, __file__, "--peer", "inspect", url]
            show("Inspect AI, whole script", count, [measure(command, folder)])


def rescore(count):
    rng = random.Random(2)
    with tempfile.TemporaryDirectory() as folder:
        build(folder, count, pictures=False)
        with Path(folder, "answers.jsonl").open("w", encoding="utf-8") as file:
            for number in range(count):
                print(json.dumps({"id": f"c{number}", "text": report(rng)}), file=file)
        settings = "[models.m]\nprovider = 'recorded'\npath = 'answers.jsonl'\n"
        Path(folder, "cxreval.toml").write_text(settings, encoding="utf-8")
        for name, arguments in {
            "`cxreval run`, recorded answers": ("run", "--dataset", "bench", "--model", "m"),
            "`cxreval rescore`": ("rescore", "m", "--rubric", "classic"),
            "`cxreval export`": ("export", "m", "--out", "answers-scored.jsonl"),
        }.items():
            show(name, count, [measure(cxreval(*arguments), folder)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="0 leaves the whole run out")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--latency", type=float, default=0.05, help="the server's, in seconds")
    parser.add_argument("--inspect-python", help="a Python that has inspect-ai and openai")
    parser.add_argument("--rescore", type=int, nargs="*", default=[10_000])
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        name, url = options.peer
        {"sdk": sdk_loop, "inspect": inspect_eval}[name](url)
        return
    print("| what | cases | seconds | cases/s | peak MB |\n|---|--:|--:|--:|--:|")
    if options.cases:
        whole_run(options)
    for count in options.rescore:
        rescore(count)


if __name__ == "__main__":
    main()
