from concurrent.futures import ThreadPoolExecutor

import pytest

from cxreval import Workspace
from cxreval.domain.accounts import Caller, Role, SignInError, ThrottledError
from cxreval.domain.audit import AuditFilter
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.store import throttle
from tests.support.accounts import PASSWORD, add_team, cheap_hashes  # noqa: F401

HERE, THERE = "10.0.0.1", "10.0.0.2"
NEW = "another long password"


def attempt(workspace, name, password="not the password", address=HERE):
    try:
        workspace.sign_in.with_password(name, password, address)
    except SignInError as error:
        return type(error)
    return None


def test_the_first_account_is_an_admin_and_the_next_a_viewer(each_database, workspace):
    assert not workspace.accounts.exist()
    roles = [workspace.accounts.add(name, PASSWORD).role for name in ("李医生", "qa@lab")]
    assert roles == [Role.ADMIN, Role.VIEWER]
    assert [account.name for account in workspace.accounts.list()] == ["qa@lab", "李医生"]


def test_names_ignore_case_and_width_and_passwords_ignore_width(workspace):
    workspace.accounts.add(" Lead ", "ｌantern meadow ４２")
    with pytest.raises(UsageError, match="already"):
        workspace.accounts.add("ＬＥＡＤ", PASSWORD)
    assert attempt(workspace, "ＬEAD", "lantern meadow 42") is None
    assert attempt(workspace, "lead", "Lantern meadow 42") is SignInError


@pytest.mark.parametrize("name", ["", "two words", "a" * 65, "a\0b", "<b>", "(nobody)", "\ud800"])
def test_a_bad_name_is_refused(each_database, workspace, name):
    with pytest.raises(UsageError, match="cannot name"):
        workspace.accounts.add(name, PASSWORD)
    assert attempt(workspace, name, "\0\ud800") is SignInError


@pytest.mark.parametrize("password", ["short", "ab" * 8, "radiology1234", "abcde" * 60])
def test_a_weak_or_huge_password_is_refused(workspace, password):
    with pytest.raises(UsageError, match="password"):
        workspace.accounts.add("radiology", password)


def test_no_secret_is_stored(workspace):
    tokens = add_team(workspace)
    session = workspace.sign_in.with_password("admin", PASSWORD, HERE)
    attempt(workspace, "password-typed-as-name")
    stored = b"".join(path.read_bytes() for path in workspace.home.private.glob("cxreval.db*"))
    assert b"$argon2id$" in stored
    for secret in (PASSWORD, session, "password-typed-as-name", *tokens.values()):
        assert secret.encode() not in stored


def test_a_session_ends_by_sign_out_new_password_or_disabling(each_database, workspace):
    add_team(workspace)
    sign_in, accounts = workspace.sign_in, workspace.accounts
    endings = (
        sign_in.sign_out,
        lambda _: accounts.set_password("viewer", PASSWORD),
        lambda _: (accounts.disable("viewer"), accounts.enable("viewer")),
    )
    for end in endings:
        session = sign_in.with_password("viewer", PASSWORD, HERE)
        assert sign_in.by_session(session) == Caller("viewer", Role.VIEWER)
        assert sign_in.by_token(session) is None
        end(session)
        assert sign_in.by_session(session) is None


def test_a_session_ends_when_idle_and_at_the_latest_after_a_shift(each_database, workspace, later):
    add_team(workspace)
    sign_in = workspace.sign_in
    idle, busy = (sign_in.with_password("viewer", PASSWORD, HERE) for _ in range(2))
    for _ in range(14):
        later(minutes=50)
        assert sign_in.by_session(busy)
    assert sign_in.by_session(idle) is None
    later(minutes=21)
    assert sign_in.by_session(busy) is None


def test_a_token_never_outranks_or_outlives_its_account(each_database, workspace, later):
    tokens, accounts, who = add_team(workspace), workspace.accounts, workspace.sign_in.by_token
    _, lowered = accounts.create_token("admin", role=Role.VIEWER, days=1)
    assert who(lowered) == Caller("admin", Role.VIEWER)
    with pytest.raises(UsageError, match="no token can be more"):
        accounts.create_token("viewer", role=Role.REVIEWER)
    accounts.set_role("reviewer", Role.VIEWER)
    assert who(tokens[Role.REVIEWER]).role is Role.VIEWER
    accounts.set_role("viewer", Role.ADMIN)
    assert who(tokens[Role.VIEWER]).role is Role.VIEWER
    accounts.disable("viewer")
    assert attempt(workspace, "viewer", PASSWORD) is SignInError
    accounts.enable("viewer")
    later(days=1)
    assert who(tokens[Role.VIEWER]) is who(lowered) is None
    assert who(tokens[Role.ADMIN])


def test_a_revoked_token_stops_at_once_in_every_process(each_database, workspace):
    secret = add_team(workspace)[Role.ADMIN]
    with Workspace(workspace.root) as server:
        assert server.sign_in.by_token(secret)
        [token] = workspace.accounts.tokens("admin")
        assert token.used_at
        with pytest.raises(NotFoundError):
            workspace.accounts.revoke_token(token.id, owner="viewer")
        workspace.accounts.revoke_token(token.id)
        assert server.sign_in.by_token(secret) is None


def test_two_admins_cannot_both_step_down(each_database, workspace):
    accounts = workspace.accounts
    for name in ("a", "b"):
        accounts.add(name, PASSWORD, Role.ADMIN)
    with ThreadPoolExecutor(2) as pool:
        tried = [pool.submit(accounts.disable, "a"), pool.submit(accounts.set_role, "b", "viewer")]
    [refusal] = filter(None, (one.exception() for one in tried))
    assert "only admin" in str(refusal)


@pytest.mark.parametrize("name", ["admin", "unknown"])
def test_parallel_guesses_stop_at_the_limit(each_database, workspace, name):
    add_team(workspace)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: attempt(workspace, name), range(12)))
    assert results.count(SignInError) == throttle.PER_NAME_AND_ADDRESS
    assert attempt(workspace, name, PASSWORD) is ThrottledError


def test_a_throttle_spares_other_machines_and_passes(each_database, workspace, later):
    add_team(workspace)
    for _ in range(throttle.PER_NAME_AND_ADDRESS):
        attempt(workspace, "admin")
    assert attempt(workspace, "admin", PASSWORD, THERE) is None
    later(minutes=10)
    with pytest.raises(ThrottledError) as refusal:
        workspace.sign_in.with_password("admin", PASSWORD, HERE)
    assert 0 < refusal.value.wait_s <= 300
    later(minutes=5)
    assert attempt(workspace, "admin", PASSWORD) is None


def test_spreading_guesses_over_names_or_machines_does_not_help(workspace):
    add_team(workspace)
    for number in range(throttle.PER_ADDRESS):
        assert attempt(workspace, f"name{number}") is SignInError
    assert attempt(workspace, "viewer", PASSWORD) is ThrottledError
    for number in range(throttle.PER_NAME):
        assert attempt(workspace, "admin", address=f"10.0.1.{number}") is SignInError
    assert attempt(workspace, "admin", PASSWORD, THERE) is ThrottledError
    workspace.accounts.set_password("admin", NEW)
    assert attempt(workspace, "admin", NEW, THERE) is None


def test_changing_ones_password_needs_the_current_one(workspace):
    add_team(workspace)
    with pytest.raises(SignInError):
        workspace.sign_in.change_password("viewer", "a guess", NEW, HERE)
    workspace.sign_in.change_password("viewer", PASSWORD, NEW, HERE)
    assert [attempt(workspace, "viewer", one) for one in (PASSWORD, NEW)] == [SignInError, None]


def test_every_change_is_in_the_audit_trail(workspace):
    accounts = workspace.accounts
    accounts.add("admin", PASSWORD)
    accounts.add("qa", PASSWORD)
    accounts.set_role("qa", Role.REVIEWER)
    accounts.set_password("qa", NEW)
    accounts.create_token("qa")
    attempt(workspace, "qa")
    workspace.sign_in.sign_out(workspace.sign_in.with_password("qa", NEW, HERE))
    accounts.disable("qa")
    accounts.enable("qa")
    assert [event.action for event in workspace.audit.events()][::-1] == [
        *("account.add", "account.add", "account.role", "account.password", "token.create"),
        *("login.failure", "login.success", "login.end"),
        *("account.disable", "token.revoke", "account.enable"),
    ]
    assert len(workspace.audit.page(AuditFilter(actor="qa"))) == 2
