from tests.support.studies import CRITICAL, EFFUSION, NORMAL, run_model, save_studies
from tests.web.conftest import client, server

__all__ = ["client", "server"]


def test_a_script_reviews_corrects_and_promotes(workspace, client):
    save_studies(workspace, [CRITICAL, EFFUSION, EFFUSION])
    run = run_model(workspace, "m", [NORMAL] * 3)
    assert [row["case"] for row in client.get("/api/review").json()["rows"]] == ["c0", "c1", "c2"]
    assert "pleural effusion" in client.get(f"/api/runs/{run}/suggestions").json()[0]["addition"]

    body = {"case": "c0", "decision": {"promote": True}, "reference": {"findings": []}}
    saved = client.post(f"/api/runs/{run}/reviews", json=body).json()
    assert (saved["cause"], saved["corrected"]) == ("label", "chest@2")
    assert client.post(f"/api/runs/{run}/reviews", json=body).status_code == 409
    assert client.get(f"/api/runs/{run}/reviews").json() == [saved]
    assert client.get("/api/review").json()["count"] == 2

    promoted = client.post(f"/api/runs/{run}/promote", json={"weak": True}).json()
    assert (promoted["added"], promoted["dataset"]["size"]) == (["c1", "c2"], 3)
    assert workspace.datasets.case("chest-regression", "c0").gold.findings == ()
