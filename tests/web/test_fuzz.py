"""Whatever is sent, the answer is a result or a refusal, and never a crash.

The server runs under caps on its memory and on the CPU time of each request, which end it.
"""

import json
import os
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cxreval.analysis.records import CaseFilter, Facet, Metric, Order, Shift
from cxreval.domain.reviews import Cause
from cxreval.web.inputs import MOST_CHARACTERS
from cxreval.workspace import Workspace
from tests.support.needs import require
from tests.support.runs import (
    REFERENCE,
    configure,
    finish,
    make_cases,
    record,
    save_cases,
    start_command,
)

MEMORY = 2**30
CPU_SECONDS_A_REQUEST = 15
FUZZ = settings(max_examples=150, deadline=None, derandomize=True, database=None)

RUNS = st.sampled_from(["a", "b", "latest", "a~1", "a~2", "always-normal:a", "a~" + "9" * 30])
ODD = st.sampled_from(["", "..", "chest@" + "9" * 30, "chest@²", "en@abcd", "-1", "1e999", "nan"])
WORDS = ODD | RUNS | st.text(max_size=12) | st.integers().map(str)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def mostly(sound, other=WORDS):
    """So that most requests get past their first check."""
    return st.integers(0, 7).flatmap(lambda die: other if die == 7 else sound)


def fields(required, other=JSON, **optional):
    def spoilt(given):
        return {name: mostly(value, other) for name, value in given.items()}

    return st.fixed_dictionaries(spoilt(required), optional=spoilt(optional))


def among(*values):
    return st.sampled_from([str(value) for value in values])


REPORT = st.lists(
    among(REFERENCE, "右侧气胸", "未见", "\n", "9 mm", "{", "诊断：") | st.text(max_size=5),
    max_size=5,
).map("".join)
FINDING = fields({"impression": REPORT}, priority=among("high"), bbox=st.lists(JSON, max_size=4))
REFERENCES = (
    REPORT
    | fields({"findings": st.lists(FINDING, max_size=2)}, overall_impression=REPORT)
    | fields({"labels": st.just([{"category": "mass"}]), "judged": st.just(["mass"])})
)
TEXT = fields({"text": REPORT}, id=WORDS)
PAIR = fields(
    {"reference": REFERENCES, "candidate": REPORT},
    age=st.floats(),
    sex=among("F"),
    indication=REPORT,
)
TERMS = {"rubric": among("classic"), "budget": st.floats(), "queue": st.booleans()}
JOB = fields(
    {"dataset": among("chest"), "model": among("a", "b")},
    prompt=among("zh"),
    limit=st.integers(),
    repeats=st.integers(-1, 2),
    **TERMS,
)
BODIES = {
    "/api/score": PAIR,
    "/api/extract": TEXT,
    "/api/check": TEXT,
    "/api/score/batch": fields({"rows": st.lists(PAIR, max_size=3)}),
    "/api/extract/batch": fields({"rows": st.lists(TEXT, max_size=3)}),
    "/api/check/batch": fields({"rows": st.lists(TEXT, max_size=3)}),
    "/api/estimate": JOB,
    "/api/runs": JOB.map(lambda job: job | {"model": "broken"}),
    "/api/runs/b/rescore": fields({}, rubric=among("clinical"), dataset=among("chest")),
    "/api/runs/a/stop": fields({}),
    "/api/runs/a/resume": fields({}, **TERMS),
    "/api/runs/a/promote": fields({}, cases=st.just(["c0"]), weak=st.booleans()),
    "/api/runs/b/reviews": fields(
        {
            "case": among("c0"),
            "decision": fields({"cause": among(*Cause)}, note=REPORT, revision=st.integers(0, 2)),
        },
        repeat=st.integers(),
        reference=REFERENCES,
        based_on=st.integers(),
    ),
    "/api/compare": fields({"runs": st.lists(mostly(RUNS), max_size=3)}, rubric=among("classic")),
}
QUERY = {
    **dict.fromkeys(CaseFilter.__struct_fields__, st.just("")),
    "metric": among(*Metric),
    "faults": among("true"),
    "reviewed": among("true"),
    "against": RUNS,
    "shift": among(*Shift),
    "order": among(*Order),
    "beside": RUNS,
    "offset": st.integers(0).map(str),
    "format": among("csv", "xlsx"),
}
ADDRESSES = among(
    *("/run", "/runs", "/runs/line", "/compare", "/weaknesses", "/trends", "/cases", "/case"),
    *("/film", "/static/{}", "/language/{}", "/api/compare", "/api/report", "/api/runs/{}"),
    *(f"/api/tables/{name}" for name in ("comparison", "differences", "weaknesses")),
    *(f"/api/runs/{{}}/{part}" for part in ("summary", "gate", "weaknesses", "cases", "export")),
    *("/api/review", "/api/runs/{}/reviews", "/api/runs/{}/suggestions", "/api/trends"),
    "/api/runs/a/cases/{}",
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    require(sys.platform == "linux", "Linux, to cap another process")
    with Workspace(tmp_path_factory.mktemp("fuzz")) as workspace:
        save_cases(workspace, make_cases(workspace, 2))
        configure(
            workspace,
            record(workspace, {"c0": REFERENCE, "c1": ""}, "a"),
            record(workspace, {"c0": "Right pneumothorax."}, "b"),
            "[models.broken]\nprovider = 'recorded'\npath = 'gone.csv'",
        )
        for model in "ab":
            workspace.runs.run("chest", model)
    server = start_command(workspace, "serve", "--port", 0)
    try:
        address, _, token = server.stderr.readline().split()[-1].partition("/login#token=")
        with httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
            event_hooks={"request": [lambda _: cap(server.pid)]},
        ) as opened:
            yield opened
    finally:
        server.terminate()
        finish(server)


def cap(pid):
    import resource

    ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
    spent = sum(map(int, ticks)) // os.sysconf("SC_CLK_TCK")
    limits = {resource.RLIMIT_CPU: spent + CPU_SECONDS_A_REQUEST, resource.RLIMIT_DATA: MEMORY}
    for kind, limit in limits.items():
        resource.prlimit(pid, kind, (limit, resource.getrlimit(kind)[1]))


def assert_sound(response):
    assert response.status_code < 500
    if response.is_error and response.headers["content-type"] == "application/json":
        assert isinstance(response.json()["detail"], str)


@FUZZ
@given(st.data())
def test_any_json(client, data):
    address = data.draw(among(*BODIES))
    body = data.draw(mostly(BODIES[address], JSON).map(json.dumps).map(str.encode) | st.binary())
    assert_sound(client.post(address, content=body))


@FUZZ
@given(
    ADDRESSES,
    mostly(RUNS),
    fields({"run": RUNS, "case": among("c0", "c1"), "dataset": among("chest")}, WORDS),
    st.lists(among(*QUERY), max_size=3).flatmap(
        lambda on: fields({n: QUERY[n] for n in on}, WORDS)
    ),
    st.just({}) | fields({"facet": among(*Facet), "value": WORDS}, WORDS),
    among("text/html", "*/*"),
)
def test_any_address(client, address, run, names, options, slice_, accept):
    address = address.format(quote(run, safe=""))
    assert_sound(client.get(address, params=names | options | slice_, headers={"Accept": accept}))


@settings(FUZZ, max_examples=60)
@given(
    among("/score", "/runs/estimate"),
    fields({"reference": REPORT}, WORDS, candidate=REPORT, age=WORDS)
    | fields({"dataset": among("chest"), "model": among("a")}, WORDS, limit=WORDS, budget=WORDS),
)
def test_any_form(client, address, form):
    assert_sound(client.post(address, data=form, headers={"HX-Request": "true"}))


@pytest.mark.parametrize("words", ["气胸", "no right nodule and ", "左肺见9mm结节。", "(", "1"])
def test_a_long_text_is_read_within_the_caps_and_a_longer_one_refused(client, words):
    def texts(size):
        text = words * (size // len(words))
        yield client.post("/api/extract", json={"text": text + text})
        yield client.post("/api/check/batch", json={"rows": [{"text": text}] * 2})
        yield client.post("/api/score", json={"reference": text, "candidate": text})

    assert [response.status_code for response in texts(25_000)] == [200] * 3
    for response in texts(MOST_CHARACTERS // 2 + 100):
        assert f"{MOST_CHARACTERS:,} characters" in response.json()["detail"]
