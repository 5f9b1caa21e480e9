import httpx
import pytest

from cxreval.web.guards import local_path
from cxreval.web.inputs import DEEPEST_JSON, LARGEST_BODY
from tests.support.runs import finish, start_command
from tests.support.web import browsing, client_of, serving

TEXT = {"text": "Normal."}


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic {}", "Bearer {}x"])
def test_nothing_is_served_without_the_token(ward_server, header):
    headers = {"Authorization": header.format(ward_server.token)} if header else {}
    with httpx.Client(base_url=ward_server.address, headers=headers, trust_env=False) as stranger:
        assert stranger.get("/api/runs").status_code == 401
        assert stranger.get("/film?dataset=chest&case=c00").status_code == 401
        assert stranger.post("/api/score", content="{").status_code == 401
        page = stranger.get("/run?run=hasty", headers={"Accept": "text/html"})
        assert page.headers["location"] == "/login?next=%2Frun%3Frun%3Dhasty"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:1", "[::1]", "192.0.2.7:8470")),
        *((host, 400) for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test")),
    ],
)
def test_only_its_own_names_are_answered(ward_client, host, status):
    assert ward_client.get("/api/runs", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("POST", {}, 200),
        ("POST", {"Sec-Fetch-Site": "same-origin"}, 200),
        ("POST", {"Origin": "{own}"}, 200),
        ("POST", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ("POST", {"Sec-Fetch-Site": "same-site"}, 403),
        ("POST", {"Origin": "http://127.0.0.1:1"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_other_origins_may_link_here_and_no_more(ward_server, ward_client, method, headers, status):
    headers = {name: value.format(own=ward_server.address) for name, value in headers.items()}
    address = "/api/extract" if method == "POST" else "/runs"
    response = ward_client.request(method, address, json=TEXT, headers=headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_form_on_another_port_cannot_use_the_browsers_session(browser, ward_server, server):
    with browsing(browser, ward_server) as page:
        other = page.context.new_page()
        form = f'<form method=post action="{ward_server.address}/runs/stop?run=hasty"><button>'
        other.route("**/*", lambda route: route.continue_())
        other.route("**/form", lambda route: route.fulfill(body=form, content_type="text/html"))
        other.goto(f"{server.address}/form")
        with other.expect_response("**/runs/stop*") as answer:
            other.click("button")
        assert answer.value.status == 403


@pytest.mark.parametrize("target", ["//a.test", "/\\a.test", "/\t/a.test", "https://a.test", ""])
def test_a_redirect_never_leaves_the_site(target):
    assert local_path(target) == "/"
    assert local_path("/cases?run=a&value=") == "/cases?run=a&value="


def test_only_its_own_files_are_served(ward_client):
    assert ward_client.get("/static/base.js").headers["content-type"].startswith("text/javascript")
    assert ward_client.get("/static/%2e%2e/app.py").status_code == 404


def test_a_body_is_limited_in_size_and_depth(ward_client):
    def nested(depth):
        return (
            '{"candidate": "", "reference": {"findings": [], "x": '
            + "[" * depth
            + "]" * depth
            + "}}"
        )

    declared = ward_client.post("/api/check", content=b" " * (LARGEST_BODY + 1))
    streamed = ward_client.post("/api/check", content=iter([b" " * LARGEST_BODY, b" "]))
    assert (declared.status_code, streamed.status_code) == (413, 413)
    assert ward_client.post("/api/score", content=nested(DEEPEST_JSON - 2)).status_code == 200
    for depth in (DEEPEST_JSON - 1, 500_000):
        assert "nests deeper" in ward_client.post("/api/score", content=nested(depth)).text


def test_a_further_name_can_be_allowed(workspace):
    with serving(workspace, names=["localhost", "qa.test"]) as server, client_of(server) as client:
        assert client.get("/api/runs", headers={"Host": "qa.test"}).status_code == 200


def test_the_command_prints_a_loopback_link_whose_token_works(workspace):
    process = start_command(workspace, "serve", "--port", 0)
    try:
        link = process.stderr.readline().split()[-1]
        address, _, token = link.partition("/login#token=")
        assert address.startswith("http://127.0.0.1:")
        headers = {"Authorization": f"Bearer {token}"}
        runs = httpx.get(f"{address}/api/runs", headers=headers, timeout=60, trust_env=False)
        assert runs.json() == []
        taken = finish(start_command(workspace, "serve", "--port", address.rpartition(":")[2]))
        assert (taken.returncode, "--port" in taken.stderr) == (2, True)
    finally:
        process.terminate()
        finish(process)
