"""Listening for requests."""

import ipaddress
import os
import re
import secrets
import socket
import ssl
from collections.abc import Sequence
from pathlib import Path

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
    one, or any other if that is in use. With `tls` it speaks HTTPS.
    """

    def __init__(
        self,
        workspace: Workspace,
        host: str = "127.0.0.1",
        port: int | None = None,
        names: Sequence[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.token = _token()
        _check_names(names)
        self.has_accounts = workspace.accounts.exist()
        self.is_local = _is_loopback(host)
        if not (self.is_local or self.has_accounts):
            raise UsageError(
                f"Other machines could reach the server at {host!r}, and there is no account to "
                "sign in with. Add one first with `cxreval account add NAME`."
            )
        self._socket = _listen(host, port)
        # asyncio does this only on its own sockets. Without it, each answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = self._socket.getsockname()[:2]
        own = [] if self.is_local else [socket.gethostname()]
        shown = names[0] if names else _url_host(bound)
        self.address = f"{'https' if tls else 'http'}://{shown}:{port}"
        app = create_app(Site(workspace, self.token), [host, *own, *names])
        # Above this level comes an access log, which would hold case ids.
        config = uvicorn.Config(
            app,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=_GRACE_S,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        self._uvicorn = uvicorn.Server(config)

    @property
    def link(self) -> str:
        """Until there is an account, it signs a browser in."""
        return self.address if self.has_accounts else f"{self.address}/login#token={self.token}"

    def run(self) -> None:
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def load_certificate(certificate: Path, private_key: Path | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise UsageError(
            f"Cannot use {certificate} for HTTPS: {error.strerror}. Give a PEM certificate with "
            "--certificate, and its key, without a passphrase, in that file or with --private-key."
        ) from None
    return context


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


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
