"""A proxy in front of the API server that a test can make misbehave."""

import asyncio
import contextlib
import functools
import http
import ssl
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar, Unpack

import aiohttp
import anyio
import msgspec
from aiohttp import web
from yarl import URL

from controller.kube.objects import Manifest
from controller.testing.control_plane import ADMIN_GROUPS, ControlPlane
from controller.testing.faults import (
    Answer,
    Cut,
    CutReply,
    Delay,
    Match,
    RelayedRequest,
    Rule,
    Stall,
)
from controller.testing.processes import LOOPBACK, reserve_port

R = TypeVar("R", bound=Rule)

_PER_CONNECTION = {"connection", "content-length", "host", "keep-alive", "transfer-encoding"}


@dataclass(eq=False)
class _Exchange:
    request: RelayedRequest
    transport: asyncio.Transport
    rules: list[Rule] = field(default_factory=list)

    def under(self, kind: type[R]) -> R | None:
        active = (rule for rule in self.rules if not rule.released.is_set())
        return next((rule for rule in active if isinstance(rule, kind)), None)

    async def outwait_stalls(self) -> None:
        while stall := self.under(Stall):
            await stall.released.wait()

    async def outwait_delay(self, since: float) -> None:
        if delay := self.under(Delay):
            with anyio.move_on_after(since + delay.seconds - time.monotonic()):
                await delay.released.wait()


class Relay:
    """Use it in `async with`, and give the client under test one of its kubeconfigs.

    Clients keep their identity: a token passes through, and a client certificate is reissued.
    Each rule takes the keywords of `Match`. `stall`, `cut` and `delay` also take the requests
    that are open already. Of a request's other rules, the oldest decides.
    """

    url: str

    def __init__(self, control_plane: ControlPlane) -> None:
        self.requests: list[RelayedRequest] = []
        self._control_plane = control_plane
        self._rules: list[Rule] = []
        self._open: list[_Exchange] = []
        self._tls_as = functools.cache(control_plane.authority.client_context)

    async def __aenter__(self) -> Self:
        authority = self._control_plane.authority
        serving = authority.server()
        tls = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cafile=authority.files.certificate
        )
        tls.load_cert_chain(serving.certificate, serving.key)
        tls.verify_mode = ssl.CERT_OPTIONAL
        async with contextlib.AsyncExitStack() as stack:
            port = stack.enter_context(reserve_port())
            self.url = f"https://{LOOPBACK}:{port}"
            self._upstream = await stack.enter_async_context(
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(limit=0),
                    timeout=aiohttp.ClientTimeout(),
                    auto_decompress=False,
                    skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                )
            )
            self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
            runner = web.ServerRunner(self._server, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls, backlog=1024).start()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cut()
        self.cut_connections()
        await self._stack.aclose()

    @functools.cached_property
    def kubeconfig(self) -> Path:
        """Leads through the relay, as a cluster administrator with a name of its own."""
        return self.kubeconfig_for(f"relayed-{uuid.uuid4().hex[:8]}", ADMIN_GROUPS)

    def kubeconfig_for(
        self,
        user: str = "",
        groups: Sequence[str] = (),
        *,
        token: str = "",
        namespace: str = "default",
    ) -> Path:
        return self._control_plane.kubeconfig_for(
            user, groups, token=token, server=self.url, namespace=namespace
        )

    @property
    def open_watches(self) -> list[RelayedRequest]:
        """The watches that the server has accepted and that have not ended."""
        return [e.request for e in self._open if e.request.watch and e.request.status == 200]

    @property
    def connections(self) -> int:
        """How many connections clients hold, idle ones included."""
        return sum(handler.transport is not None for handler in self._server.connections)

    def stall(self, *, only_open: bool = False, **match: Unpack[Match]) -> Rule:
        """Go silent without closing. With `only_open`, later requests pass.

        Requests and replies are held until the release. Watch events are dropped, and a watch
        that lost any is cut on release, since a real connection never skips bytes.
        """
        return self._add(Stall(match), to_open=True, to_new=not only_open)

    def cut(self, *, only_open: bool = False, **match: Unpack[Match]) -> Rule:
        """Break the connections of open requests and, unless `only_open`, of new ones."""
        rule = self._add(Cut(match), to_open=True, to_new=not only_open)
        for exchange in self._open:
            if rule in exchange.rules:
                exchange.transport.abort()
        return rule

    def cut_connections(self) -> None:
        """Break every connection once, idle ones included."""
        for handler in self._server.connections:
            if handler.transport:
                handler.transport.abort()

    def cut_reply(self, **match: Unpack[Match]) -> Rule:
        """Let the server carry out the request, then break the connection instead of replying."""
        return self._add(CutReply(match))

    def delay(self, seconds: float, **match: Unpack[Match]) -> Rule:
        """Deliver each watch event, or other reply, that much later, or else on release."""
        return self._add(Delay(match, seconds), to_open=True)

    def answer(
        self,
        status: int,
        body: bytes | Manifest | None = None,
        headers: Mapping[str, str] | None = None,
        **match: Unpack[Match],
    ) -> Rule:
        """Reply in the server's stead: with a Status, a dict as one line of JSON, or raw bytes."""
        if body is None:
            phrase = http.HTTPStatus(status).phrase
            body = {
                "apiVersion": "v1",
                "kind": "Status",
                "status": "Failure",
                "code": status,
                "reason": phrase.replace(" ", ""),
                "message": f"{phrase} (from the relay)",
            }
        if not isinstance(body, bytes):
            body = msgspec.json.encode(body) + b"\n"
        all_headers = {"Content-Type": "application/json", **(headers or {})}
        return self._add(Answer(match, status, all_headers, body))

    def release(self) -> None:
        """Release every rule."""
        for rule in self._rules:
            rule.release()
        self._rules.clear()
        for exchange in self._open:
            for rule in exchange.rules:
                rule.release()

    def _add(self, rule: Rule, *, to_open: bool = False, to_new: bool = True) -> Rule:
        if to_new:
            self._rules = [*(r for r in self._rules if not r.released.is_set()), rule]
        if to_open:
            for exchange in self._open:
                if rule.take(exchange.request):
                    exchange.rules.append(rule)
        return rule

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        if incoming.transport is None:
            return web.Response()
        user, groups = _identity(incoming)
        request = RelayedRequest(incoming.method, incoming.path, dict(incoming.query), user)
        exchange = _Exchange(request, incoming.transport)
        for rule in self._rules:
            if rule.take(request):
                exchange.rules.append(rule)
                if not isinstance(rule, Stall | Delay):
                    break
        self.requests.append(request)
        self._open.append(exchange)
        try:
            with contextlib.suppress(aiohttp.ClientError, OSError):
                response = await self._serve(exchange, incoming, self._tls_as(user, groups))
                if response is not None:
                    return response
            await exchange.outwait_stalls()
            exchange.transport.abort()
            return web.Response()
        finally:
            request.finished = time.time()
            self._open.remove(exchange)

    async def _serve(
        self, exchange: _Exchange, incoming: web.BaseRequest, tls: ssl.SSLContext
    ) -> web.StreamResponse | None:
        """Return the reply, or None to break the connection."""
        body = await incoming.content.read()
        await exchange.outwait_stalls()
        if exchange.under(Cut):
            return None
        if answer := exchange.under(Answer):
            exchange.request.status = answer.status
            return web.Response(status=answer.status, headers=answer.headers, body=answer.body)
        loses_reply = exchange.under(CutReply)
        async with self._upstream.request(
            incoming.method,
            URL(self._control_plane.url + incoming.raw_path, encoded=True),
            headers=_end_to_end(incoming.headers),
            data=body or None,
            ssl=tls,
            allow_redirects=False,
        ) as reply:
            exchange.request.status = reply.status
            if loses_reply:
                return None
            headers = _end_to_end(reply.headers)
            if exchange.request.watch and reply.status == 200:
                response = web.StreamResponse(headers=headers)
                await response.prepare(incoming)
                return response if await _stream(exchange, reply.content, response) else None
            content = await reply.read()
        await exchange.outwait_delay(since=time.monotonic())
        await exchange.outwait_stalls()
        return web.Response(status=reply.status, headers=headers, body=content)


async def _stream(
    exchange: _Exchange, source: aiohttp.StreamReader, response: web.StreamResponse
) -> bool:
    """Pass a watch on, and tell whether it arrived whole."""
    # Reading runs ahead of writing, so that delays do not add up. b"" is the end, None a break.
    chunks: asyncio.Queue[tuple[float, bytes | None]] = asyncio.Queue()

    async def read() -> None:
        with contextlib.suppress(aiohttp.ClientError, OSError):
            async for chunk in source.iter_any():
                chunks.put_nowait((time.monotonic(), chunk))
            chunks.put_nowait((time.monotonic(), b""))
        chunks.put_nowait((time.monotonic(), None))

    reader = asyncio.create_task(read())
    try:
        while True:
            arrived, chunk = await chunks.get()
            await exchange.outwait_delay(since=arrived)
            if chunk is None or exchange.under(Stall):
                return False
            if not chunk:
                return True
            await response.write(chunk)
    finally:
        reader.cancel()


def _identity(request: web.BaseRequest) -> tuple[str, tuple[str, ...]]:
    certificate = request.get_extra_info("peercert") or {}
    subject = [attribute for part in certificate.get("subject", ()) for attribute in part]
    groups = tuple(value for key, value in subject if key == "organizationName")
    return dict(subject).get("commonName", ""), groups


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _PER_CONNECTION]
