from playwright.sync_api import expect

from tests.support.web import browsing


def test_the_language_follows_the_browser_until_one_is_chosen(browser, server):
    with browsing(browser, server, "zh", sign_in=False) as page:
        page.goto("/login")
        expect(page.locator("h1")).to_have_text("登录")
        page.get_by_role("link", name="English").click()
        expect(page.locator("h1")).to_have_text("Sign in")
