"""HTTP through libcurl, which takes less CPU than aiohttp and has HTTP/2.

Without HTTP/2, each watch and each concurrent write would cost a TLS handshake and a socket.
"""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from io import BytesIO
from typing import NamedTuple, TypeAlias

import pycurl

from controller.kube.route import Route

MAX_IDLE_CONNECTIONS = 256  # Only a server without HTTP/2 needs many.
# libcurl visits every stream of a connection whenever one of them has data.
STREAMS_PER_CONNECTION = 32
# Closing a pool blocks until its name lookups have ended, even those that were given up.
LOOKUP_SECONDS = 30

# Called just before a request is sent; it raises to forbid that.
Guard: TypeAlias = Callable[[], None]


class TransportError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.timed_out = code == pycurl.E_OPERATION_TIMEDOUT
        self.in_tls = code in (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CONNECT_ERROR)
        super().__init__("no answer in time" if self.timed_out else message)


class Request(NamedTuple):
    method: str
    target: str  # The path and the query, encoded.
    headers: tuple[str, ...]
    seconds: int
    body: bytes = b""
    guard: Guard | None = None


class Reply(NamedTuple):
    status: int
    retry_after: int
    body: bytes


class Transport:
    """Watches have connections of their own, so that their events never delay a write."""

    def __init__(self) -> None:
        self._requests, self._streams = _Connections(), _Connections()
        self._idle: list[tuple[Route, pycurl.Curl]] = []
        self._has_http2 = False

    async def aclose(self) -> None:
        await self._requests.aclose()
        await self._streams.aclose()

    async def send(self, route: Route, request: Request) -> Reply:
        curl, gate, body = self._handle_for(route), _Gate(request), BytesIO()
        self._prepare(curl, route, request)
        curl.setopt(pycurl.WRITEFUNCTION, body.write)
        curl.setopt(pycurl.PREREQFUNCTION, gate.before_sending)
        pool, silent = self._requests.take(), False
        try:
            await pool.add_handle(curl)
            self._note_protocol(curl)
            return _reply(curl, body.getvalue())
        except pycurl.error as error:
            failure = TransportError(*error.args)
            silent = failure.timed_out
            raise gate.refusal or failure from None
        except asyncio.CancelledError:
            silent = True  # A caller with a shorter deadline, such as a Lease's, has given up.
            raise
        finally:
            body.close()
            self._idle.append((route, curl))
            await self._requests.give_back(pool, silent)

    @asynccontextmanager
    async def stream(self, route: Route, request: Request) -> AsyncIterator["Stream"]:
        """Entered once the status is known."""
        curl = route.handle()
        self._prepare(curl, route, request)
        pool, silent = self._streams.take(), False
        stream = Stream(pool, curl)
        try:
            await stream.opened()
            self._note_protocol(curl)
            yield stream
        except TransportError as error:
            silent = error.timed_out
            raise
        finally:
            stream.close()
            await self._streams.give_back(pool, silent)

    def _prepare(self, curl: pycurl.Curl, route: Route, request: Request) -> None:
        curl.setopt(pycurl.URL, route.url + request.target)
        curl.setopt(pycurl.POSTFIELDS, request.body)
        curl.setopt(pycurl.POST, request.method != "GET")
        curl.setopt(pycurl.CUSTOMREQUEST, request.method)
        curl.setopt(pycurl.HTTPHEADER, route.headers + request.headers)
        curl.setopt(pycurl.TIMEOUT, request.seconds)
        # Waits to share a connection that is being made. On HTTP/1.1, until its request has ended.
        curl.setopt(pycurl.PIPEWAIT, self._has_http2)

    def _note_protocol(self, curl: pycurl.Curl) -> None:
        self._has_http2 = curl.getinfo(pycurl.INFO_HTTP_VERSION) == pycurl.CURL_HTTP_VERSION_2_0

    def _handle_for(self, route: Route) -> pycurl.Curl:
        while self._idle:
            made_for, curl = self._idle.pop()
            if made_for is route:
                return curl
        return route.handle()


class _Connections:
    """A connection that fell silent looks healthy to libcurl, so its whole pool is retired."""

    def __init__(self) -> None:
        self._current = _new_pool()
        self._users = Counter[pycurl.AsyncCurlMulti]()
        self._to_close: deque[tuple[float, pycurl.AsyncCurlMulti]] = deque()

    def take(self) -> pycurl.AsyncCurlMulti:
        self._users[self._current] += 1
        return self._current

    async def give_back(self, pool: pycurl.AsyncCurlMulti, silent: bool) -> None:
        if silent and pool is self._current:
            self._current = _new_pool()
        self._users[pool] -= 1
        if not self._users[pool] and pool is not self._current:
            del self._users[pool]
            self._to_close.append((time.monotonic() + LOOKUP_SECONDS, pool))
        while self._to_close and self._to_close[0][0] <= time.monotonic():
            await self._to_close.popleft()[1].aclose()

    async def aclose(self) -> None:
        for pool in (self._current, *self._users, *(pool for _, pool in self._to_close)):
            await pool.aclose()


class Stream:
    """A reply that is read while it arrives. It piles up here if its reader falls behind."""

    def __init__(self, pool: pycurl.AsyncCurlMulti, curl: pycurl.Curl) -> None:
        self._pool, self._curl = pool, curl
        self._chunks: list[bytes] = []
        self._news = asyncio.Event()
        curl.setopt(pycurl.HEADERFUNCTION, lambda _: self._news.set())
        curl.setopt(pycurl.WRITEFUNCTION, self._on_chunk)
        self._ended = pool.add_handle(curl)
        self._ended.add_done_callback(lambda _: self._news.set())

    @property
    def status(self) -> int:
        return int(self._curl.getinfo(pycurl.RESPONSE_CODE))

    async def opened(self) -> None:
        await self._wait_for(lambda: self.status)

    async def read(self) -> bytes:
        """What has come since the last call. Nothing means the end."""
        await self._wait_for(lambda: self._chunks)
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)

    async def whole(self) -> Reply:
        await self._wait_for(lambda: False)
        return _reply(self._curl, b"".join(self._chunks))

    def close(self) -> None:
        if not self._ended.done():
            self._pool.remove_handle(self._curl)
        elif not self._ended.cancelled():
            self._ended.exception()  # Or asyncio logs that nobody asked.
        self._curl.close()

    async def _wait_for(self, condition: Callable[[], object]) -> None:
        """Or for the end, which is raised if it is a failure."""
        while not condition():
            if self._ended.done():
                if error := self._ended.exception():
                    raise TransportError(*error.args)
                return
            self._news.clear()
            await self._news.wait()

    def _on_chunk(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._news.set()


class _Gate:
    """libcurl repeats a request when its connection is closed or breaks before the reply.

    That spares a failure each time the server retires a connection. It is safe but for a POST,
    since other writes are idempotent or name the version that they replace.
    """

    __slots__ = ("_request", "_was_sent", "refusal")

    def __init__(self, request: Request) -> None:
        self._request, self._was_sent = request, False
        self.refusal: Exception | None = None

    def before_sending(self, *_: object) -> int:
        try:
            if self._was_sent and self._request.method == "POST":
                raise TransportError(pycurl.E_GOT_NOTHING, "the connection broke")
            if self._request.guard:
                self._request.guard()
        except Exception as refusal:
            self.refusal = refusal
            return pycurl.PREREQFUNC_ABORT
        self._was_sent = True
        return pycurl.PREREQFUNC_OK


def _new_pool() -> pycurl.AsyncCurlMulti:
    pool = pycurl.AsyncCurlMulti()
    pool.setopt(pycurl.M_MAXCONNECTS, MAX_IDLE_CONNECTIONS)
    pool.setopt(pycurl.M_MAX_CONCURRENT_STREAMS, STREAMS_PER_CONNECTION)
    return pool


def _reply(curl: pycurl.Curl, body: bytes) -> Reply:
    return Reply(curl.getinfo(pycurl.RESPONSE_CODE), curl.getinfo(pycurl.RETRY_AFTER), body)
