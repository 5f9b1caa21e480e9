"""What keeps other web sites out: of the server, and of its pages."""

import ipaddress
import re
from collections.abc import Iterable
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Films and reports must not stay in the cache of a shared PC.
    "Cache-Control": "no-store",
}
_PORT = re.compile(r":\d*\Z")


class OwnNames:
    """Answers to IP addresses and to `names`. Another site's name can be made to point here."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not self._knows(Headers(scope=scope).get("host", "")):
            refusal = {"detail": "The server has another name. Start it with --allow-host NAME."}
            app = JSONResponse(refusal, HTTPStatus.BAD_REQUEST)
        await app(scope, receive, send)

    def _knows(self, header: str) -> bool:
        host = _PORT.sub("", header.lower())
        try:
            ipaddress.ip_address(host.strip("[]"))
        except ValueError:
            return host in self._names
        return True


class SameOrigin:
    """Refuses what another origin makes a browser send, unless it is a link that was followed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http" and _forged(scope["method"], Headers(scope=scope)):
            refusal = {"detail": "Requests from other web sites are refused."}
            app = JSONResponse(refusal, HTTPStatus.FORBIDDEN)
        elif scope["type"] == "http" and _holds_nul(scope):
            app = JSONResponse({"detail": "An address cannot hold %00."}, HTTPStatus.BAD_REQUEST)
        await app(scope, receive, with_policy)


def _forged(method: str, headers: Headers) -> bool:
    if method == "GET" and headers.get("sec-fetch-dest") == "document":
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send no Sec-Fetch headers over plain HTTP to another machine. Scripts send neither.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _holds_nul(scope: Scope) -> bool:
    """No name has one, and PostgreSQL fails on a query that does."""
    return "\0" in scope["path"] or b"%00" in scope["query_string"]


def local_path(target: str) -> str:
    """A place to send the browser that cannot be another site."""
    plain = target.isprintable() and "\\" not in target and not target.startswith("//")
    return target if plain and target.startswith("/") else "/"
