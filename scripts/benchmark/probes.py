"""Probes that are sent all through some work show how long it holds the event loop."""

import asyncio
import time
from typing import Any

import aiohttp

from controller.testing import OperatorProcess


async def _timed(http: aiohttp.ClientSession, port: int, path: str) -> float:
    began = time.perf_counter()
    async with http.get(f"http://127.0.0.1:{port}{path}", raise_for_status=True) as reply:
        await reply.read()
    return (time.perf_counter() - began) * 1000


async def slowest_probe(operator: OperatorProcess, work: asyncio.Task[Any], pause: float) -> float:
    """In ms."""
    probes = []
    async with aiohttp.ClientSession() as http:
        while not work.done():
            probes.append(await _timed(http, operator.health_port, "/healthz"))
            await asyncio.sleep(pause)
    work.result()
    return max(probes)


async def scrape(operator: OperatorProcess) -> dict[str, float]:
    async with aiohttp.ClientSession() as http:
        scraping = asyncio.create_task(_timed(http, operator.metrics_port, "/metrics"))
        slowest = await slowest_probe(operator, scraping, pause=0)
    return {"a scrape, ms": scraping.result(), "slowest probe during it, ms": slowest}
