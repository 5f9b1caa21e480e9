"""A model server on loopback that speaks every provider's wire format, with faults on demand."""

import asyncio
import hashlib
import json
import random
import socket
import struct
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.wire_formats import REPORT, Act, parse_request, respond, wire_of

__all__ = ["REPORT", "Act", "Call", "ModelServer"]

_PATHS = {"openai": "/v1", "azure": "", "anthropic": "", "gemini": "", "rest": "/report"}


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    text: str
    images: list
    act: Act = Act.OK
    at: float = field(default_factory=time.monotonic)

    @property
    def fingerprint(self):
        return hashlib.sha256(b"".join([self.text.encode(), *self.images])).hexdigest()


class ModelServer:
    """`answer` is a text, an `Act`, a `web.Response`, or a function from a `Call` to one."""

    def __init__(self, answer=REPORT, latency=0.0, key=None, seed=0):
        self.answer, self.latency, self.key = answer, latency, key
        self.faults = {}
        self.calls = []
        self.paid = Counter()
        self.peak = 0
        self._in_flight = 0
        self._script = deque()
        self._random = random.Random(seed)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._runner = None
        self.port = 0

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def toml(self, name="m", provider="openai", **settings):
        """The `[models.NAME]` table that reaches this server."""
        table = {"provider": provider, "model": "mock", "base_url": self.url + _PATHS[provider]}
        if provider == "azure":
            table["api_key_env"] = ""
        lines = (f"{key} = {_toml(value)}\n" for key, value in (table | settings).items())
        return f"[models.{name}]\n{''.join(lines)}"

    def script(self, *answers):
        """What the next calls get, in order."""
        self._script.extend(answers)

    def outage(self, seconds):
        """Refuse connections for a while. Calls that are in flight are answered first."""
        self._run(self._stop(grace=5))
        start = lambda: self._loop.create_task(self._start())  # noqa: E731
        self._loop.call_soon_threadsafe(self._loop.call_later, seconds, start)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        self._down = False

    async def _stop(self, grace):
        self._down = True
        deadline = time.monotonic() + grace
        while self._in_flight and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.01)
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def _close(self):
        await self._stop(grace=0)
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)

    async def _handle(self, request):
        wire = wire_of(request.path)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path_qs, headers, *await parse_request(wire, request))
        self.calls.append(call)
        answer = self._choose(call)
        call.act = answer if isinstance(answer, Act) else Act.OK
        if answer is Act.HANG:
            await asyncio.Event().wait()
        if answer is Act.RESET:
            connection = request.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.transport.abort()
            return web.Response()
        if not isinstance(answer, web.Response):
            text = REPORT if isinstance(answer, Act) else answer
            answer = respond(wire, call.act, text, _key_of(headers))
        if answer.status == 200:
            self.paid[call.fingerprint] += 1
            await self._work()
        return answer

    async def _work(self):
        self._in_flight += 1
        self.peak = max(self.peak, self._in_flight)
        try:
            await asyncio.sleep(self.latency)
        finally:
            self._in_flight -= 1

    def _choose(self, call):
        if self._down:
            return Act.RESET
        if self.key and _key_of(call.headers) != self.key:
            return Act.WRONG_KEY
        if self._script:
            return self._script.popleft()
        draw = self._random.random()
        for act, share in self.faults.items():
            if (draw := draw - share) < 0:
                return act
        return self.answer(call) if callable(self.answer) else self.answer


def _key_of(headers):
    names = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
    return next((headers[name].removeprefix("Bearer ") for name in names if name in headers), "")


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
