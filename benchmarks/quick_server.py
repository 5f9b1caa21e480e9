"""A model server that parses nothing, so that a benchmark measures the client."""

import asyncio
import random
import threading
import time

from benchmarks.workload import report
from tests.support.wire_formats import Act, respond


class QuickServer:
    """It gives one report, in OpenAI's format, `latency` seconds after each request."""

    def __init__(self, latency, host="127.0.0.1"):
        self.latency = latency
        self.arrivals = []
        body = respond("openai", Act.OK, report(random.Random(1)), "").body
        head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
        self.response = head.encode() + b"\r\n\r\n" + body
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        listening = self._loop.create_server(lambda: _Connection(self), host, 0, backlog=1024)
        self._server = self._loop.run_until_complete(listening)
        self.url = f"http://{host}:{self._server.sockets[0].getsockname()[1]}/v1"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.close()


class _Connection(asyncio.BufferedProtocol):
    _buffer = memoryview(bytearray(1 << 20))

    def __init__(self, server):
        self._server = server
        self._head, self._left = b"", None

    def connection_made(self, transport):
        self._transport = transport

    def get_buffer(self, _):
        return self._buffer if self._left else self._buffer[:4096]

    def buffer_updated(self, size):
        if self._left is None:
            self._head += self._buffer[:size]
            head, end, rest = self._head.partition(b"\r\n\r\n")
            if not end:
                return
            self._server.arrivals.append(time.monotonic())
            self._left = int(head.lower().partition(b"content-length:")[2].split()[0])
            size = len(rest)
        self._left -= size
        if self._left <= 0:
            self._head, self._left = b"", None
            asyncio.get_running_loop().call_later(self._server.latency, self._answer)

    def _answer(self):
        if not self._transport.is_closing():
            self._transport.write(self._server.response)
