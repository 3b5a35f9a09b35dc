"""`/metrics`, `/healthz` and `/readyz`."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
from aiohttp import web
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector

from controller.errors import LeadlineError
from controller.kube.credentials import in_pod

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class Probes:
    """Each holds what is wrong, or nothing."""

    dead: str = ""
    unready: str = "starting"


def listen(address: str, port: int, flag: str) -> socket.socket:
    """With no address: every address of both families in a pod, loopback elsewhere."""
    both = not address and in_pod() and socket.has_dualstack_ipv6()
    host = address.strip("[]") or ("::" if both else "0.0.0.0" if in_pod() else "127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        raise LeadlineError(f"cannot listen on port {port} ({flag}): {error.strerror}") from None


@asynccontextmanager
async def serve(
    listener: socket.socket, registry: CollectorRegistry, probes: Probes
) -> AsyncIterator[None]:
    async def metrics(request: web.Request) -> web.Response:
        # Values are read on the loop, which owns them; the slow part, the text, is made off it.
        snapshot = _Snapshot(list(registry.collect()))
        body = await anyio.to_thread.run_sync(generate_latest, snapshot)
        return web.Response(body=body, headers={"Content-Type": _TEXT_FORMAT})

    def probe(path: str, problem: Callable[[], str]) -> web.RouteDef:
        async def answer(request: web.Request) -> web.Response:
            return web.Response(text=f"{problem() or 'ok'}\n", status=503 if problem() else 200)

        return web.get(path, answer)

    app = web.Application()
    app.add_routes(
        [
            web.get("/metrics", metrics),
            probe("/healthz", lambda: probes.dead),
            probe("/readyz", lambda: probes.dead or probes.unready),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


@dataclass
class _Snapshot(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families
