import csv
import io
import json
import re
import zipfile
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest

import cxreval
from cxreval.web.api.reading import LARGEST_BATCH
from tests.support.model_server import ModelServer
from tests.support.runs import REFERENCE, configure, make_cases, record, save_cases, wait_until
from tests.support.ward import FORMULA, ODD_CASE, ODD_MODEL, PHONE, SCRIPT


def plain(value):
    return json.loads(msgspec.json.encode(value))


def ended(client, submitted):
    def status():
        return client.get(f"/api/runs/{submitted.json()['run']['name']}").json()

    assert submitted.status_code == 202, submitted.text
    wait_until(lambda: status()["run"]["state"] in ("complete", "incomplete", "stopped"))
    return status()


@pytest.fixture
def recorded(workspace):
    save_cases(workspace, make_cases(workspace, 2))
    answers = {"c0": REFERENCE, "c1": "Normal chest."}
    configure(workspace, record(workspace, answers, "a"), record(workspace, answers, "b"))


def test_a_job_is_submitted_followed_and_read(each_database, recorded, client):
    assert [one["name"] for one in client.get("/api/models").json()] == ["a", "b"]
    assert [one["label"] for one in client.get("/api/datasets").json()] == ["chest@1"]
    job = {"dataset": "chest", "model": "a", "rubric": "classic", "prompt": "zh"}
    assert client.post("/api/estimate", json=job).json()["calls"] == 2
    status = ended(client, client.post("/api/runs", json=job))
    assert (status["outcomes"], status["run"]["prompt"]) == ({"ok": 2}, "zh")
    assert ended(client, client.post("/api/runs", json=job))["run"]["name"] == status["run"]["name"]
    summary = client.get("/api/runs/a/summary").json()
    assert summary["subject"]["rubric"] == "classic"
    assert summary["metrics"]["sensitivity"]["value"] == 0.5
    missed = client.get("/api/runs/a/cases?verdict=missed").json()
    assert [row["case"] for row in missed["rows"]] == ["c1"]
    assert client.get("/api/runs/a/cases/c1").json()["answers"][0]["text"] == "Normal chest."
    for address in ("/api/runs/a%00", "/api/compare?run=%00"):
        assert client.get(address).status_code == 400
    assert client.post("/api/runs", json=job | {"dataset": "a\0"}).status_code == 422


def test_the_manuals_script_gates_a_model(workspace, server, monkeypatch, capsys):
    save_cases(workspace, make_cases(workspace, 2))
    configure(workspace, record(workspace, {"c0": REFERENCE, "c1": REFERENCE}, "qwen"))
    monkeypatch.setenv("CXREVAL_URL", server.address)
    monkeypatch.setenv("CXREVAL_TOKEN", server.token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    manual = (Path(__file__).parents[2] / "docs/rest.md").read_text(encoding="utf-8")
    script = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], script)
    script["api"].close()
    assert capsys.readouterr().out == "insufficient\n"


def test_an_earlier_version_of_a_rubric_can_be_named(workspace, recorded, client):
    def set_rubric(threshold):
        text = f"[gate]\ncritical_sensitivity = {threshold}"
        (workspace.root / "own.toml").write_text(text, encoding="utf-8")
        return client.get("/api/rubrics").json()[0]

    with (workspace.root / "cxreval.toml").open("a", encoding="utf-8") as file:
        file.write("[scoring]\nrubric = 'own.toml'")
    first = set_rubric(0.5)
    ended(
        client, client.post("/api/runs", json={"dataset": "chest", "model": "a", "rubric": "own"})
    )
    assert set_rubric(0.6)["version"] != first["version"]
    label = f"own@{first['version']}"
    assert label in [one["label"] for one in client.get("/api/rubrics").json()]
    ended(
        client, client.post("/api/runs", json={"dataset": "chest", "model": "b", "rubric": label})
    )
    assert workspace.runs.scoring("b").rubric_version == first["version"]


@pytest.mark.parametrize("field", ["model", "dataset", "prompt", "rubric"])
def test_a_job_cannot_name_a_file_an_address_or_a_function(workspace, recorded, client, field):
    (workspace.root / "own.toml").write_text('extends = "classic"', encoding="utf-8")
    job = {"dataset": "chest", "model": "a"}
    with ModelServer() as model:
        for name in ("own.toml", str(workspace.root / "own.toml"), model.url, "json:dumps"):
            assert client.post("/api/runs", json=job | {field: name}).status_code == 404
        assert client.post("/api/runs", json=job | {"base_url": model.url}).status_code == 422
        assert (model.calls, workspace.runs.list()) == ([], [])


def test_resuming_keeps_the_budget_until_another_is_given(workspace, client):
    save_cases(workspace, make_cases(workspace, 5))
    with ModelServer(answer=REFERENCE) as model:
        configure(workspace, model.toml("m", concurrency=1, price={"call": 1, "currency": "USD"}))
        job = {"dataset": "chest", "model": "m", "budget": 2}
        assert ended(client, client.post("/api/runs", json=job))["spent"] == 2
        assert ended(client, client.post("/api/runs/m/resume"))["spent"] == 2
        raised = client.post("/api/runs/m/resume", json={"budget": 9})
        assert ended(client, raised)["run"]["state"] == "complete"


def test_a_queued_job_waits_for_a_worker_or_is_refused(each_database, recorded, client):
    submitted = client.post("/api/runs", json={"dataset": "chest", "model": "a", "queue": True})
    if each_database == "sqlite":
        assert (submitted.status_code, "PostgreSQL" in submitted.text) == (422, True)
    else:
        assert submitted.json()["run"]["state"] == "queued"
        assert "Waiting for a worker" in client.get("/runs").text


def test_reading_never_rescores(workspace, recorded, client):
    workspace.runs.run("chest", "a", rubric="classic")
    workspace.runs.run("chest", "b")
    for address in ("/compare?run=a&run=b", "/runs/a/gate?against=b", "/report?run=a&run=b"):
        assert client.get(f"/api{address}").status_code == 409
    rows = client.post("/api/compare", json={"runs": ["a", "b"]}).json()["rows"]
    gate = client.get(f"/api/runs/{rows[0]['subject']['ref']}/gate?against=b").json()
    assert gate["summary"]["subject"]["rubric"] == "clinical"
    assert client.post("/api/runs/a/rescore", json={"rubric": "clinical"}).status_code == 200
    assert client.get("/api/compare?run=a&run=b").status_code == 200


def test_results_are_those_of_the_python_api(ward, ward_client):
    analysis = ward.analysis
    expected = {
        "/compare?run=careful&run=hasty": analysis.compare(["careful", "hasty"]),
        "/runs/hasty/gate?against=careful": analysis.gate("hasty", "careful"),
        "/runs/hasty/weaknesses": analysis.weaknesses("hasty"),
        "/trends": analysis.trends(),
    }
    for address, result in expected.items():
        assert ward_client.get(f"/api{address}").json() == plain(result)


def test_texts_are_read_as_the_library_reads_them(ward_client):
    gold = {"findings": [{"anatomy": "左侧", "impression": "气胸", "priority": "critical"}]}
    text = f"😀右侧气胸。电话{PHONE}"
    pair = {"reference": gold, "candidate": text, "age": "45岁", "sex": "女"}
    score = ward_client.post("/api/score?rubric=classic", json=pair).json()
    assert score == plain(cxreval.score(**pair, rubric="classic"))
    with_bom = json.dumps({"text": text}).encode("utf-8-sig")
    facts = ward_client.post("/api/extract", content=with_bom).json()["facts"]
    assert facts == plain(cxreval.extract(text).facts) != []
    flags = ward_client.post("/api/check", json={"text": text}).json()["flags"]
    assert flags == plain(cxreval.check(text)) != []


def test_a_bad_row_keeps_its_place_in_a_batch(ward_client):
    good = {"reference": REFERENCE, "candidate": REFERENCE}
    rows = [good | {"id": "a", "age": "old"}, good | {"id": 2}, good | {"candidate": ""}]
    first, second, third = ward_client.post("/api/score/batch", json={"rows": rows}).json()
    assert (first["id"], first["result"], first["error"][:4]) == ("a", None, "age:")
    assert (second["id"], second["result"]["total"], third["result"]["total"]) == (2, 1, 0)
    too_many = {"rows": [{"text": ""}] * (LARGEST_BATCH + 1)}
    assert (
        str(LARGEST_BATCH) in ward_client.post("/api/check/batch", json=too_many).json()["detail"]
    )


def test_a_formula_or_script_stays_text_in_every_download(ward, ward_client):
    run = ward.runs.get(ODD_MODEL).name
    for address in (f"/api/runs/{run}/export", "/api/tables/weaknesses"):
        text = ward_client.get(address, params={"run": run, "format": "csv"}).text
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert any(FORMULA in cell for cell in cells)
        assert not any(cell.startswith("=") or PHONE in cell for cell in cells)
        book = ward_client.get(address, params={"run": run, "format": "xlsx"}).content
        assert b"<f>" not in zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")
    report = ward_client.get("/api/report", params={"run": run})
    assert report.headers["content-disposition"].startswith("attachment")
    assert "&lt;script&gt;" in report.text
    assert "<script>" not in report.text


def test_a_case_comes_with_identifiers_masked_whatever_its_id(ward, ward_client):
    run = ward.runs.get(ODD_MODEL).name
    response = ward_client.get(f"/api/runs/{run}/cases/{quote(ODD_CASE, safe='')}")
    assert response.json()["case"] == ODD_CASE
    assert SCRIPT in response.json()["answers"][0]["text"]
    assert PHONE not in response.text


def test_the_openapi_document_describes_every_body_and_result(ward_client):
    response = ward_client.get("/api/openapi.json")
    document = response.json()
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert named <= document["components"]["schemas"].keys()
    assert all(re.fullmatch(r"[\w.-]+", name) for name in named)
    for path, operations in document["paths"].items():
        for operation in operations.values():
            assert operation["security"], path
            [done] = [one for code, one in operation["responses"].items() if code.startswith("2")]
            assert all(form.get("schema", True) for form in done["content"].values()), path
    submit = document["paths"]["/api/runs"]["post"]["requestBody"]["content"]["application/json"]
    assert submit["schema"] == {"$ref": "#/components/schemas/Job"}
