"""Pod admission: how many reviews one core answers, and how quickly while it also reconciles."""

import asyncio
import base64
import json
import os
import re
import ssl
import statistics
import time
from collections.abc import Awaitable
from pathlib import Path

import psutil

from controller import Manifest, kinds
from controller.testing import eventually, free_port
from scripts.benchmark import widgets
from scripts.benchmark.arena import Arena, Figures, fresh_arena

APP = Path(__file__).with_name("apps") / "admitting.py"
CONTENDERS = ("leadline", "kopf")
CONNECTIONS = 16
FULL_LOAD_SECONDS = 4
PACE = 500
BACKLOG = 8000  # Widgets: enough to outlast the measurements.

THROUGHPUT = "Pod reviews a second"


class Caller:
    """One kept-alive connection. It is bare so that the load costs less than the server."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter], review: bytes):
        self._reader, self.writer = streams
        head = "POST /mutate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self._request = f"{head}Content-Length: {len(review)}\r\n\r\n".encode() + review

    async def call(self) -> bytes:
        self.writer.write(self._request)
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"Content-Length: (\d+)", head)
        assert length and head.startswith(b"HTTP/1.1 200"), head
        return await self._reader.readexactly(int(length[1]))


async def callers_for(arena: Arena, port: int) -> list[Caller]:
    """They send a pod with the defaults that the API server gives it."""
    container: Manifest = {
        "name": "train",
        "image": "train:1",
        "resources": {"limits": {"cpu": "2"}},
    }
    container |= {"env": [{"name": f"SETTING_{n}", "value": str(n)} for n in range(10)]}
    await arena.cluster.service_account("default", "trainer")
    pod = {
        "metadata": {"name": "train", "labels": {"job": "train"}},
        "spec": {"serviceAccountName": "trainer", "containers": [container]},
    }
    request = {
        "uid": "1",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "operation": "CREATE",
        "namespace": "default",
        "name": "train",
        "userInfo": {"username": "ann", "groups": ["system:authenticated"]},
        "object": await arena.cluster.client.request(
            "POST", kinds.Pod.path("default"), pod, query={"dryRun": "All"}
        ),
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE  # Our own process, on loopback.

    async def connect() -> Caller | None:
        try:
            streams = await asyncio.open_connection("127.0.0.1", port, ssl=tls)
        except OSError:
            return None
        caller = Caller(streams, json.dumps(review).encode())
        response = json.loads(await caller.call())["response"]
        assert b"yunikorn-default-autogen" in base64.b64decode(response["patch"])
        return caller

    return [await eventually(connect) for _ in range(CONNECTIONS)]


async def reviews_a_second(callers: list[Caller]) -> float:
    end = time.monotonic() + FULL_LOAD_SECONDS

    async def keep_calling(caller: Caller) -> int:
        count = 0
        while time.monotonic() < end:
            await caller.call()
            count += 1
        return count

    return sum(await asyncio.gather(*map(keep_calling, callers))) / FULL_LOAD_SECONDS


async def paced_latencies(callers: list[Caller], during: Awaitable[object]) -> list[float]:
    """In ms. Reviews leave on a timetable, and a wait for a free connection counts."""
    idle: asyncio.Queue[Caller] = asyncio.Queue()
    for caller in callers:
        idle.put_nowait(caller)

    async def timed() -> float:
        began = time.perf_counter()
        caller = await idle.get()
        await caller.call()
        idle.put_nowait(caller)
        return (time.perf_counter() - began) * 1000

    background, start = asyncio.ensure_future(during), time.perf_counter()
    calls: list[asyncio.Task[float]] = []
    while not background.done():
        calls.append(asyncio.create_task(timed()))
        await asyncio.sleep(start + len(calls) / PACE - time.perf_counter())
    background.result()
    return await asyncio.gather(*calls)


def percentiles(latencies: list[float], when: str) -> dict[str, float]:
    cuts = statistics.quantiles(latencies, n=100)
    return {f"Review at 500 a second, {when}, p{p}, ms": cuts[p - 1] for p in (50, 99)}


async def admission(name: str) -> Figures:
    async with fresh_arena(APP) as arena:
        if name == "kopf":
            port, pair = free_port(), arena.plane.authority.server()
            with arena.kopf(
                "kopf_webhook.py",
                BENCH_PORT=str(port),
                BENCH_SERVING_CERTIFICATE=str(pair.certificate),
                BENCH_SERVING_KEY=str(pair.key),
            ):
                callers = await callers_for(arena, port)
                rows = {THROUGHPUT: await reviews_a_second(callers)}
                rows |= percentiles(await paced_latencies(callers, asyncio.sleep(4)), "idle")
        else:
            rows = await _leadline(arena)
    return {(row, name): value for row, value in rows.items()}


async def _leadline(arena: Arena) -> dict[str, float]:
    await arena.namespaces(widgets.NAMESPACES)
    await arena.create(widgets.widgets(range(BACKLOG)))
    # Another holder of the Lease keeps the convergence back until the callers are connected.
    lease = {
        "apiVersion": kinds.Lease.api_version,
        "kind": "Lease",
        "metadata": {
            "name": "leadline.widgets",
            "labels": {"leadline.dev/election": "leadline.widgets"},
        },
        "spec": {"holderIdentity": "benchmark", "leaseDurationSeconds": 3600},
    }
    await arena.cluster.create(lease, "default")
    operator = arena.operator(APP, "--leader-elect")
    # It has nothing to converge, so it shows what the machine alone adds.
    bystander = arena.operator(None, "--enable", "pod-admission")
    with arena.leadline(operator), arena.leadline(bystander):
        await operator.wait_ready()
        await bystander.wait_ready()
        bystanders = await callers_for(arena, bystander.webhook_port)
        callers = await callers_for(arena, operator.webhook_port)
        rows = {THROUGHPUT: await reviews_a_second(callers)}
        rows |= percentiles(await paced_latencies(callers, asyncio.sleep(4)), "idle")
        await arena.cluster.delete(kinds.Lease, "leadline.widgets", "default")
        rows |= percentiles(await paced_latencies(callers, asyncio.sleep(5)), "converging")
        latencies = await paced_latencies(bystanders, asyncio.sleep(4))
        rows |= percentiles(latencies, "by an idle process beside that")
        # In a cluster the API server has cores of its own. Here it can only be told to give way.
        for pid in arena.plane.pids.values():
            for thread in psutil.Process(pid).threads():
                os.setpriority(os.PRIO_PROCESS, thread.id, 19)
        latencies = await paced_latencies(callers, asyncio.sleep(5))
        rows |= percentiles(latencies, "converging, control plane at low priority")
        passes = await operator.metric("controller_runtime_reconcile_total")
        assert passes and passes < BACKLOG, "the convergence must last the measurement"
    return rows
