import json

import pytest
from typer.testing import CliRunner

from cxreval.cli import build_app
from cxreval.domain.accounts import Caller, Role
from tests.support.accounts import PASSWORD, cheap_hashes  # noqa: F401
from tests.support.lived_in import PATIENT, import_cases


@pytest.fixture
def cxreval(workspace):
    def run(line, typed=None, status=0):
        where = {"CXREVAL_WORKSPACE": str(workspace.root)}
        result = CliRunner().invoke(build_app(), line, typed, where)
        assert result.exit_code == status, result.exception
        return result.stdout

    return run


def test_from_an_account_to_a_revoked_token(workspace, cxreval):
    # As PowerShell pipes it.
    cxreval("account add Ann --password-stdin", f"{PASSWORD}\r\n".encode("utf-8-sig"))
    assert workspace.sign_in.with_password("ann", PASSWORD, "")
    secret = cxreval("token create ann --role viewer --label nightly").strip()
    assert workspace.sign_in.by_token(secret) == Caller("ann", Role.VIEWER)
    listed = cxreval("token list --json")
    assert secret not in listed
    cxreval(f"token revoke {json.loads(listed)['id']}")
    assert workspace.sign_in.by_token(secret) is None


def test_verify_fails_after_an_edit(workspace, cxreval):
    workspace.home.audit("image.view", case="c1")
    checkpoint = json.loads(cxreval("audit verify --json"))["checkpoint"]
    assert "intact" in cxreval(f"audit verify --checkpoint {checkpoint}")
    with workspace.home.database.write() as connection:
        connection.exec_driver_sql("DROP TRIGGER audit_events_no_update")
        connection.exec_driver_sql("UPDATE audit_events SET actor = 'someone else'")
    assert "Event 1 was edited" in cxreval("audit verify", status=1)


def test_a_script_erases_nobody_unless_it_says_yes(workspace, cxreval, tmp_path):
    import_cases(workspace, tmp_path)
    cxreval(f"dataset purge {PATIENT}", "y\n", status=1)
    cxreval(f"dataset purge {PATIENT} --dry-run --yes")
    assert workspace.datasets.get("chest").size == 5
    assert json.loads(cxreval(f"dataset purge {PATIENT} --yes --json"))["cases"] == 2
    assert workspace.datasets.get("chest").size == 3
