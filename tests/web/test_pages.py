import html
import re
import string
from importlib import resources
from urllib.parse import parse_qsl, urlsplit

import pytest
from msgspec import structs

from cxreval.analysis.names import Language
from cxreval.web import wording
from tests.support.runs import REFERENCE, configure, make_cases, record, save_cases
from tests.support.ward import EFFUSIONS, ODD_CASE, PHONE
from tests.support.web import client_of, serving

PAGE = {"Accept": "text/html"}


def links(page):
    return [html.unescape(one) for one in re.findall(r'(?:href|src)="(/[^"]*)"', page)]


def count_on(client, address):
    return int(re.search(r"Answers: (\d+)", client.get(address).text)[1])


def kind_of(address):
    """Links that differ only in a run, a case or a value take the same path through the code."""
    parts = urlsplit(address)
    names = {k if k not in ("facet", "measure", "format") else v for k, v in parse_qsl(parts.query)}
    if parts.path.startswith(("/case", "/language")):
        names = (len(names) > 3 and "several") or names - {"beside"}
    return parts.path, str(sorted(names))


@pytest.mark.parametrize("language", Language)
def test_every_kind_of_link_leads_somewhere_and_no_page_shows_an_identifier(ward_server, language):
    seen, waiting = set(), ["/compare"]
    with client_of(ward_server) as client:
        del client.headers["Authorization"]
        client.post("/login", data={"token": ward_server.token})
        while waiting:
            address = waiting.pop()
            response = client.get(address, headers=PAGE | {"Accept-Language": language})
            assert response.status_code in (200, 303), address
            if response.headers.get("content-type", "").startswith("text/html"):
                assert PHONE not in response.text
                for found in links(response.text):
                    if kind_of(found) not in seen and not found.startswith("/language"):
                        seen.add(kind_of(found))
                        waiting.append(found)
    assert {"/case", "/film", "/run", "/api/report", "/trends"} <= {path for path, _ in seen}


def test_each_count_on_a_page_is_the_count_of_the_cases_behind_it(ward_client):
    matrix = ward_client.get("/compare?run=careful&run=hasty").text
    counted = re.findall(r'href="([^"]+)">(?:Fixed|Broken) (\d+)<', matrix)
    run = ward_client.get("/run?run=hasty").text
    counted += re.findall(r'href="([^"]+)">(?:Missed|Wrong side|Matched|Answered) (\d+)<', run)
    heat = ward_client.get("/weaknesses?run=hasty&facet=age&measure=total").text
    counted += re.findall(r'href="([^"]+)"[^>]*>\s*<b>[^<]*</b> <small>n = (\d+)', heat)
    assert len(counted) > 10
    for address, count in counted:
        assert count_on(ward_client, html.unescape(address)) == int(count), address
    [address] = re.findall(r'href="([^"]+)"[^>]*>\s*<b>62.5%', matrix)
    assert count_on(ward_client, html.unescape(address)) == EFFUSIONS


def test_a_film_is_served_uncached_and_its_viewing_is_audited(ward, ward_client):
    def views():
        return sum(event.action == "image.view" for event in ward.audit.events())

    before = views()
    second = {"dataset": "chest@1", "case": ODD_CASE, "number": 1}
    film = ward_client.get("/film", params=second)
    assert film.content.endswith(b"99")
    assert (film.headers["content-type"], film.headers["cache-control"]) == (
        "image/png",
        "no-store",
    )
    assert ward_client.get("/film", params=second | {"number": 2}).status_code == 404
    assert views() == before + 1


def test_runs_scored_differently_are_compared_only_after_rescoring(workspace, client):
    save_cases(workspace, make_cases(workspace, 3))
    answers = {f"c{number}": REFERENCE for number in range(3)}
    configure(workspace, record(workspace, answers, "a"), record(workspace, answers, "b"))
    workspace.runs.run("chest", "a", rubric="classic")
    workspace.runs.run("chest", "b")
    assert "data-metric" in client.get("/compare").text
    assert "not scored alike" in client.get("/compare?run=a&run=b").text
    compared = client.post("/compare?run=a&run=b", follow_redirects=True)
    assert "a was rescored for this result" in compared.text
    cases = next(one for one in links(compared.text) if one.startswith("/cases"))
    assert count_on(client, cases) == 3
    assert workspace.runs.scoring("a").rubric == "classic"


def test_versions_of_one_model_are_told_apart_and_make_a_trend(workspace, client):
    cases = make_cases(workspace, 3)
    save_cases(workspace, cases)
    names = []
    for text in ("Normal chest.", REFERENCE):
        configure(workspace, record(workspace, {case.id: text for case in cases}))
        names.append(workspace.runs.run("chest", "m").run.name)
    page = client.get("/case?run=m&case=c0").text
    assert all(f"m ({name})" in page for name in names)
    save_cases(workspace, [structs.replace(case, report="Normal.") for case in cases])
    workspace.runs.run("chest", "m")
    trends = client.get("/trends").text
    assert trends.count("Compare with the one before") == 2
    assert trends.count("Other cases or rules") == 1


def test_a_new_run_is_offered_the_newest_version_of_the_test_set_run_last(workspace, client):
    save_cases(workspace, make_cases(workspace, 1))
    configure(workspace, record(workspace, {"c0": REFERENCE}))
    workspace.runs.run("chest", "m")
    save_cases(workspace, make_cases(workspace, 2))
    save_cases(workspace, make_cases(workspace, 3), "other")
    offered = re.findall(r'<option value="(\w+@\d)"', client.get("/runs/new").text)
    assert offered == ["chest@2", "chest@1", "other@1"]


def test_long_lists_come_a_page_at_a_time(each_database, workspace):
    cases = make_cases(workspace, 60)
    save_cases(workspace, cases)
    configure(workspace, record(workspace, {case.id: REFERENCE for case in cases}))
    workspace.runs.run("chest", "m")
    with serving(workspace) as server, client_of(server) as client:
        first = client.get("/cases?run=m").text
        second = client.get(next(one for one in links(first) if "offset=50" in one)).text
        shown = [one for one in links(first + second) if one.startswith("/case?")]
        assert len(set(shown)) == len(shown) == 60
        assert any("offset=50" in one for one in links(client.get(shown[-1]).text))


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("/run?run=nobody", 404, "nobody"),
        ("/case?run=hasty&case=nobody", 404, "nobody"),
        ("/cases?run=hasty&order=up", 422, "order"),
        ("/cases?run=hasty&facet=sex", 422, "a facet and a value"),
        ("/weaknesses?facet=moon", 422, "facet"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(ward_client, address, status, message):
    response = ward_client.get(address, headers=PAGE)
    assert response.status_code == status
    assert re.search(f'role="alert">[^<]*{message}', response.text)


def test_both_languages_fill_in_the_same_fields():
    for key, pair in wording.phrases().items():
        english, chinese = ({field for _, field, *_ in string.Formatter().parse(t)} for t in pair)
        assert english - {None} == chinese - {None}, key


def test_every_phrase_that_a_template_names_exists():
    folder = resources.files("cxreval.web") / "templates"
    source = "".join(file.read_text(encoding="utf-8") for file in folder.rglob("*.html"))
    named = set(re.findall(r"""\bt\(["'](\w+\.\w+)["'][,)]""", source))
    assert len(named) > 100
    assert named - wording.phrases().keys() == set()


@pytest.mark.parametrize(
    ("years", "shown"), [(None, ""), (61.9, "61 y"), (0.25, "3 mo"), (12 / 365.25, "12 d")]
)
def test_an_age_is_shown_in_a_fitting_unit(years, shown):
    assert wording.age(Language.EN, years) == shown
