"""Listening for requests."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Sequence

import uvicorn

from cxreval.domain.errors import UsageError
from cxreval.web.app import create_app
from cxreval.web.site import Site
from cxreval.workspace import Workspace

DEFAULT_PORT = 8470

_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
_HOST_NAME = re.compile(r"[\w.-]+|\[[\da-f:]+\]", re.ASCII | re.IGNORECASE)
_GRACE_S = 3


class Server:
    """It holds its port from the start, so a link to it works as soon as it is known.

    `names` are those by which others call this machine. Without a port, it takes the default
    one, or any other if that is in use.
    """

    def __init__(
        self,
        workspace: Workspace,
        host: str = "127.0.0.1",
        port: int | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.token = _token()
        _check_names(names)
        workspace.home.database  # noqa: B018  A wrong key must stop it here, not at each request.
        self._socket = _listen(host, port)
        bound, port = self._socket.getsockname()[:2]
        own = _url_host(bound)
        self.address = f"http://{names[0] if names else own}:{port}"
        app = create_app(Site(workspace, self.token), [own, *names])
        # Above this level comes an access log, which would hold case ids.
        config = uvicorn.Config(
            app, log_level="warning", server_header=False, timeout_graceful_shutdown=_GRACE_S
        )
        self._uvicorn = uvicorn.Server(config)

    @property
    def link(self) -> str:
        """Signs a browser in."""
        return f"{self.address}/login#token={self.token}"

    def run(self) -> None:
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _token() -> str:
    token = os.environ.get("CXREVAL_TOKEN") or secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise UsageError("CXREVAL_TOKEN needs 16 or more letters, digits, - or _.")
    return token


def _check_names(names: Sequence[str]) -> None:
    for name in names:
        if not _HOST_NAME.fullmatch(name):
            raise UsageError(f"{name!r} is no host name. Give one without a scheme, port or *.")


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise UsageError(f"Cannot listen on {host}: {error}. Check --host and --port.") from None


def _url_host(bound: str) -> str:
    address = ipaddress.ip_address(bound)
    if address.is_unspecified:
        return "localhost"
    return f"[{address}]" if address.version == 6 else bound
