"""The provider in the contributor's guide is found as a plug-in, and answers."""

import tomllib

from cxreval.domain.replies import Outcome
from tests.docs.pages import ROOT, blocks
from tests.support.model_server import REPORT, ModelServer
from tests.support.runs import configure, make_cases, save_cases


def test_the_guides_provider_answers_a_run(workspace, tmp_path, monkeypatch):
    files = {block.file: block.text for block in blocks(ROOT / "docs" / "contributing.md")}
    install(files, tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    save_cases(workspace, make_cases(workspace, 2))
    with ModelServer() as server:
        configure(workspace, f"[models.m]\nprovider = 'acme'\nbase_url = '{server.url}'\nbeams = 3")
        workspace.runs.run("chest", "m")
    answers = [(answer.outcome, answer.text) for answer in workspace.runs.answers("m")]
    assert answers == [(Outcome.OK, REPORT)] * 2
    sent = [(call.path, call.body["beams"], len(call.body["films"])) for call in server.calls]
    assert sent == [("/read", 3, 1)] * 2


def install(files, site):
    """What pip would leave, without the network that its build needs."""
    (record := site / "acme_provider-1.0.dist-info").mkdir(parents=True)
    (site / "acme_provider.py").write_text(files["plugin/acme_provider.py"], encoding="utf-8")
    [(group, points)] = tomllib.loads(files["plugin/pyproject.toml"])["project"][
        "entry-points"
    ].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (record / "entry_points.txt").write_text("\n".join(lines), encoding="utf-8")
