"""A real server on loopback, and a browser that notices what a page must never do."""

import threading
from contextlib import contextmanager

import httpx

from cxreval.web.server import Server

LAPTOP = {"width": 1366, "height": 768}
LOCALES = {"en": "en-GB", "zh": "zh-CN"}


@contextmanager
def serving(workspace, **options):
    server = Server(workspace, port=0, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def client_of(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    return httpx.Client(base_url=server.address, headers=headers, timeout=120, trust_env=False)


@contextmanager
def browsing(browser, server, language="en", *, sign_in=True, **options):
    """A page. A console error, a dialog or a request to another origin fails the test.

    A test that expects one takes it out of `page.problems`.
    """
    with browser.new_context(
        base_url=server.address, locale=LOCALES[language], viewport=LAPTOP, **options
    ) as context:
        page = context.new_page()
        problems = page.problems = []

        def elsewhere(route):
            problems.append(f"request to {route.request.url}")
            route.abort()

        context.route(lambda url: not url.startswith(f"{server.address}/"), elsewhere)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        if sign_in:
            context.request.post("/login", form={"token": server.token}, max_redirects=0)
        yield page
        assert problems == []
