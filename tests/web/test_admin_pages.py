import re

from playwright.sync_api import expect

from tests.support.accounts import PASSWORD, add_team, cheap_hashes, visitor  # noqa: F401
from tests.support.ward import SCRIPT
from tests.support.web import browsing


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def add_account(page, name):
    form = page.locator("form[hx-post='/accounts']")
    for field, text in {"name": name, "password": PASSWORD, "again": PASSWORD}.items():
        form.locator(f"[name={field}]").fill(text)
    with page.expect_navigation():
        form.get_by_role("button").click()


def test_from_the_first_account_to_a_colleagues_token(browser, server, workspace):
    with browsing(browser, server) as page:
        page.goto("/accounts")
        add_account(page, "ann")
        sign_in(page, "ann")
        page.wait_for_url("**/accounts")
        add_account(page, "李医生")
        with page.expect_navigation():
            page.locator("tr", has_text="李医生").get_by_label("Role").select_option("reviewer")
        assert [account.role for account in workspace.accounts.list()] == ["admin", "reviewer"]

        page.get_by_role("button", name="Sign out").click()
        sign_in(page, "李医生")
        page.get_by_role("link", name="李医生").click()
        expect(page.get_by_role("link", name="Admin")).to_have_count(0)
        page.get_by_label("What it is for").fill(SCRIPT)
        page.get_by_role("button", name="Create a token").click()
        secret = page.locator(".outcome pre").inner_text().split()[-1]
        expect(page.locator("#tokens tbody th")).to_contain_text(SCRIPT)
        with visitor(server, token=secret) as script:
            assert script.get("/api/runs").status_code == 200
            page.evaluate("window.confirm = () => true; null")
            page.get_by_role("button", name="Revoke").click()
            expect(page.locator("#tokens")).to_have_text("There are none.")
            assert script.get("/api/runs").status_code == 401


def test_an_admin_searches_and_verifies_the_trail(browser, server, workspace):
    add_team(workspace)
    for number in range(60):
        workspace.home.audit("image.view", case=f"{SCRIPT}{number % 2}")
    with browsing(browser, server, sign_in=False) as page:
        page.goto("/audit")
        sign_in(page, "admin")
        rows = page.locator("tbody tr")
        page.get_by_label("Action").fill("image")
        page.get_by_role("button", name="Search").click()
        expect(rows.first).to_contain_text(SCRIPT)
        page.get_by_role("button", name="Older events").click()
        expect(rows).to_have_count(10)
        page.get_by_label("Case").fill(f"{SCRIPT}1")
        page.get_by_role("button", name="Search").click()
        expect(rows).to_have_count(30)
        assert page.url.endswith("/audit")

        page.get_by_role("button", name="Verify").click()
        expect(page.locator("#verified pre")).to_have_text(re.compile(r"67:[\da-f]{64}"))
        with workspace.home.database.write() as connection:
            connection.exec_driver_sql("DROP TRIGGER audit_events_no_update")
            connection.exec_driver_sql("UPDATE audit_events SET actor = 'x' WHERE number = 9")
        page.get_by_role("button", name="Verify").click()
        expect(page.locator("#verified")).to_contain_text("Event 9 was edited")
