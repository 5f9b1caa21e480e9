import re
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cxreval.domain.accounts import Role
from cxreval.domain.audit import AuditFilter
from cxreval.domain.errors import UsageError
from cxreval.store import throttle
from cxreval.web.server import Server, load_certificate
from tests.support.accounts import PASSWORD, cheap_hashes, sign_in, visitor  # noqa: F401
from tests.support.runs import command, make_cases, save_cases
from tests.support.web import serving

NEW = {"password": "another fine phrase", "again": "another fine phrase"}


@pytest.fixture
def asked_for(monkeypatch):
    """The hosts that a server asks to listen on. It gets loopback whatever it asks."""
    hosts, create = [], socket.create_server

    def on_loopback(address, **_):
        hosts.append(address[0])
        return create(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "create_server", on_loopback)
    return hosts


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "qa.test"])
def test_other_machines_are_served_only_once_there_is_an_account(workspace, asked_for, host):
    with pytest.raises(UsageError, match="cxreval account add"):
        Server(workspace, host)
    assert asked_for == []
    workspace.accounts.add("ann", PASSWORD)
    with serving(workspace, host=host) as server, visitor(server, "ann") as ann:
        assert asked_for == [host]
        assert server.token not in server.link
        assert ann.get("/api/runs").json() == []
        assert ann.get("/health", headers={"Host": socket.gethostname()}).is_success


def test_the_printed_token_ends_with_the_first_account(each_database, workspace, server):
    with visitor(server) as browser, visitor(server, token=server.token) as script:
        browser.post("/login", data={"token": server.token})
        assert [one.get("/api/runs").status_code for one in (browser, script)] == [200, 200]
        workspace.accounts.add("ann", PASSWORD)
        assert [one.get("/api/runs").status_code for one in (browser, script)] == [401, 401]
        assert browser.post("/login", data={"token": server.token}).status_code == 401


def test_a_session_is_no_token_and_ends_on_signing_out(tokens, server):
    with visitor(server) as person:
        signed_in = sign_in(person, " Viewer", params={"next": "/trends"})
        assert signed_in.headers["location"] == "/trends"
        assert re.search("HttpOnly.*SameSite=lax", signed_in.headers["set-cookie"])
        [(cookie, secret)] = person.cookies.items()
        as_token = {"Authorization": f"Bearer {secret}"}
        assert person.get("/api/runs", headers=as_token).status_code == 401
        person.post("/logout")
        for value in (secret, tokens[Role.ADMIN]):
            assert person.get("/runs", headers={"Cookie": f"{cookie}={value}"}).status_code == 401


def test_guessing_is_throttled_and_never_told_which_part_was_wrong(
    each_database, tokens, server, later
):
    with visitor(server) as guesser:
        unknown = sign_in(guesser, "nobody\0here", "wrong")
        for _ in range(throttle.PER_NAME_AND_ADDRESS):
            wrong = sign_in(guesser, "admin", "wrong")
            assert (wrong.status_code, wrong.text) == (401, unknown.text)
        held = sign_in(guesser, "admin")
        assert (held.status_code, "set-cookie" in held.headers) == (429, False)
        later(seconds=int(held.headers["retry-after"]))
        assert sign_in(guesser, "admin").status_code == 303


def test_nobody_can_raise_a_token_above_themselves_or_revoke_anothers(workspace, tokens, server):
    [others] = workspace.accounts.tokens("admin")
    asked = {"label": "ci", "days": 1}
    with visitor(server, "reviewer") as person:
        assert person.post("/account/tokens", data=asked | {"role": "admin"}).status_code == 422
        assert person.post("/account/revoke", params={"token": others.id}).status_code == 404
        assert others.id not in person.get("/account").text
    assert len(workspace.accounts.tokens()) == len(tokens)


def test_a_new_password_needs_the_old_one_and_to_be_typed_twice(tokens, server):
    with visitor(server, "viewer") as person:
        for wrong in ({"current": "not it"}, {"current": PASSWORD, "again": "another"}):
            assert person.post("/account/password", data=NEW | wrong).status_code == 422
        assert person.post("/account/password", data=NEW | {"current": PASSWORD}).is_success
        assert person.get("/api/runs").status_code == 401
        assert sign_in(person, "viewer", NEW["password"]).status_code == 303


def test_what_is_done_through_the_server_is_recorded_under_the_account(
    each_database, workspace, tokens, server
):
    patient = workspace.home.key.pseudonym("patient", "MRN77")
    save_cases(workspace, make_cases(workspace, 1, patient=patient))
    with visitor(server, token=tokens[Role.VIEWER]) as script, visitor(server, "admin") as admin:
        assert script.get("/film?dataset=chest&case=c0").is_success
        admin.post("/accounts/disable?name=viewer")
        assert script.get("/film?dataset=chest&case=c0").status_code == 401
        exported = admin.post("/audit/export", data={"patient": "MRN77"}).text.splitlines()
    assert [line.split(",")[2:4] for line in exported[1:]] == [["viewer", "image.view"]]
    by_admin = workspace.audit.events(AuditFilter(actor="admin"))
    done = ["audit.export", "token.revoke", "account.disable", "login.success"]
    assert [event.action for event in by_admin] == done


def test_odd_text_in_any_field_is_refused_or_harmless(each_database, tokens, server):
    forms = {
        "/login": {"name": "viewer", "password": "wrong"},
        "/account/password": {"current": "wrong", **NEW},
        "/account/tokens": {"label": "ci", "role": "viewer", "days": "1"},
        "/accounts": {"name": "bo", "role": "viewer", **NEW},
        "/accounts/password": {"name": "viewer", **NEW},
        "/audit": dict.fromkeys(("actor", "action", "case", "patient", "since", "before"), ""),
    }
    with visitor(server, "admin") as admin:
        for path, form in forms.items():
            for field in form:
                for odd in ("a\0b", "%_\\'", "9" * 5000, "-1", "0001-01-01"):
                    answer = admin.post(path, data=form | {field: odd})
                    assert answer.status_code < 500, (path, field, odd)
        assert admin.get("/accounts").status_code == 200


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


def test_with_a_certificate_it_speaks_https_and_the_cookie_stays_there(workspace, tokens, tmp_path):
    pem = write_certificate(tmp_path / "server.pem")
    with (
        serving(workspace, names=["localhost"], tls=load_certificate(pem)) as server,
        visitor(server, verify=ssl.create_default_context(cafile=pem)) as person,
    ):
        assert server.address.startswith("https://localhost:")
        assert "Secure" in sign_in(person, "viewer").headers["set-cookie"]
        assert person.get("/api/runs").json() == []


def test_a_file_that_is_no_certificate_is_named(workspace, tmp_path):
    (tmp_path / "notes.pem").write_text("notes", encoding="ascii")
    result = command(workspace, "serve", "--certificate", tmp_path / "notes.pem")
    assert (result.returncode, "notes.pem" in result.stderr) == (2, True)
