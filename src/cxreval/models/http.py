"""The one transport of every HTTP provider, so that the guard has a single door to keep.

The vendors' SDKs are not used: each has its own retries, redirects and proxy rules to switch off,
and costs several times the CPU for a request with a film in it.
"""

import time
import urllib.request
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import msgspec

from cxreval.domain.replies import Outcome, Reply
from cxreval.models import guard
from cxreval.models.bodies import Body
from cxreval.models.failures import ModelUnusableError, Setback, TransientError
from cxreval.models.provider import Provider
from cxreval.models.question import Question
from cxreval.models.rejections import Rejection
from cxreval.models.settings import HttpSettings

if TYPE_CHECKING:
    import aiohttp


MAX_RESPONSE_BYTES = 16 << 20
_CONNECT_TIMEOUT_S = 15
# Under the five seconds after which uvicorn, and so vLLM, closes an idle connection.
_KEEP_ALIVE_S = 4


class HttpProvider[H: HttpSettings](Provider[H]):
    """A subclass gives the URL, the request's body and the reading of a successful response."""

    vendor_key: ClassVar[tuple[str, str | None]] = ("", None)
    """The vendor's host and its usual key variable. No other host is sent that key unasked."""

    _session: aiohttp.ClientSession

    @property
    @abstractmethod
    def endpoint(self) -> str: ...

    @abstractmethod
    def body(self, question: Question) -> Body: ...

    @abstractmethod
    def read(self, data: bytes) -> Reply:
        """May raise `msgspec.DecodeError`."""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    @property
    def base_url(self) -> str:
        return self.settings.base_url.strip().rstrip("/")

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def key_variable(self) -> str | None:
        host, variable = self.vendor_key
        return self.settings.api_key_env or (variable if self.host == host else None)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"base_url": self.base_url}

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        import aiohttp

        external = self.settings.external
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=_KEEP_ALIVE_S,
                socket_factory=None if external else guard.local_socket,
            ),
            # A proxy could be anywhere, so a local model is always dialled directly.
            proxy=environment_proxy(self.endpoint) if external else None,
            headers={"User-Agent": "cxreval"},
            timeout=aiohttp.ClientTimeout(self.settings.timeout, sock_connect=_CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as self._session:
            yield

    async def send(self, question: Question) -> Reply:
        import aiohttp

        body = self.body(question)
        content = {"Content-Type": body.content_type, "Content-Length": str(body.size)}
        started = time.perf_counter()
        try:
            async with self._session.post(
                self.endpoint,
                data=body.parts(),
                headers=self.headers() | content,
                allow_redirects=False,
            ) as response:
                data = bytearray()
                while len(data) <= MAX_RESPONSE_BYTES and (
                    part := await response.content.readany()
                ):
                    data += part
        except (aiohttp.ClientError, OSError) as error:
            raise self._explain(error) from None
        latency = time.perf_counter() - started
        return msgspec.structs.replace(self._reply(response, bytes(data)), latency_s=latency)

    def _reply(self, response: aiohttp.ClientResponse, data: bytes) -> Reply:
        if len(data) > MAX_RESPONSE_BYTES:
            return Reply(Outcome.ERROR, detail="the response is larger than 16 MB")
        if response.status >= 300:
            text = data.decode(errors="replace")
            rejection = Rejection(self.endpoint, response.status, response.headers, text)
            return rejection.as_reply(self.key_variable, self.key)
        try:
            return self.read(data)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            # Not retried: the server says that it succeeded, so it may have charged.
            return Reply(
                Outcome.ERROR,
                detail=f"the response is not in the {self.settings.provider} format ({error}). "
                f"Check `provider` and base_url. It was: {data.decode(errors='replace')}",
            )

    def _explain(self, error: Exception) -> Exception:
        import aiohttp

        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return ModelUnusableError(
                f"the certificate of {self.host} is not trusted ({error.certificate_error}). "
                "Put your authority's certificate in the file that SSL_CERT_FILE names."
            )
        if isinstance(error, aiohttp.ClientSSLError):
            return ModelUnusableError(
                f"no TLS connection to {self.host} ({error.strerror}). "
                "If the server speaks plain HTTP, begin base_url with http://"
            )
        if isinstance(error, aiohttp.InvalidURL | aiohttp.ClientHttpProxyError):
            # Not quoted: a proxy's URL may hold its password.
            return TransientError(
                f"cannot reach {self.base_url}: check it, and HTTPS_PROXY", Setback.UNREACHABLE
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            refused = isinstance(error.__cause__, ConnectionRefusedError)
            cause = "nothing is listening there" if refused else error.strerror or "no answer"
            return TransientError(f"cannot reach {self.base_url}: {cause}", Setback.UNREACHABLE)
        if isinstance(error, TimeoutError):
            return TransientError(
                f"no reply within {self.settings.timeout:g} s; a slow model needs more `timeout`",
                Setback.TIMEOUT,
            )
        return TransientError(f"the connection broke ({type(error).__name__})")


def environment_proxy(url: str) -> str | None:
    """The system's proxy for a host outside the local network."""
    parts = urlsplit(url)
    proxy = urllib.request.getproxies().get(parts.scheme)
    if not proxy or urllib.request.proxy_bypass(parts.netloc) or not guard.objection(url):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
