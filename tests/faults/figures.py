"""Measures handover, takeover and the shards' shares, for docs/scaling.md."""

import contextlib
import os
import random
import statistics
import time
from functools import partial
from signal import SIGKILL, SIGTERM

import anyio

from controller.settings import Settings
from controller.testing import Cluster, ControlPlane, OperatorProcess, eventually
from examples.widget import Widget
from tests.runtime.helpers import TOY, WIDGET, a_widget
from tests.runtime.toy import Toy, toy

NAMESPACES = 300
WIDGETS_EACH = 3
HANDOVERS = 5
TAKEOVERS = 3


async def measure():
    with ControlPlane(controller_manager=False, audit=False) as plane:
        async with Cluster(plane) as cluster:
            for app in (TOY, WIDGET):
                await cluster.install_crds(OperatorProcess(plane, app).crds())
            for shards in (1, 3):
                await _successions(cluster, shards)
            await _shares(cluster)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f} over five minutes")


async def _successions(cluster, shards):
    namespace = await cluster.new_namespace()
    flags = ("--leader-elect", f"--shards={shards}", f"--instance=of-{shards}")
    replicas = []

    async def owner():
        """Of the namespace, once the shards are spread."""
        owned = [await replica.metric("leadline_shards_owned") for replica in replicas]
        assert (sum(owned), max(owned)) == (shards, 1)
        for replica in replicas:
            if await replica.metric("leadline_resources", namespace=namespace):
                return replica
        return None

    async def gap(signal, slow):
        """From the signal until a resource that was made after it is Ready."""
        while len(replicas) < 3:
            process = OperatorProcess(
                cluster.control_plane, TOY, *flags, env={"WATCH_NAMESPACE": namespace}
            )
            replicas.append(await stack.enter_async_context(process))
        await anyio.sleep(1 + random.uniform(0, 3))  # Anywhere between two renewals.
        leaving = await eventually(owner)
        replicas.remove(leaving)
        if slow:
            await cluster.create(toy("slow", sleep=600), namespace)
            await leaving.wait_log(event="sleeping")
        began = time.monotonic()
        os.kill(leaving.pid, signal)
        if signal == SIGTERM:
            await leaving.wait_log(event="stopping")
        await cluster.create(toy("probe"), namespace)
        await cluster.wait_ready(Toy, "probe", namespace, timeout=60)
        took = time.monotonic() - began
        for name in ("probe", "slow")[: 1 + slow]:
            await cluster.delete(Toy, name, namespace)
        if slow:  # Its successor has taken the slow pass up, and would be slow to leave too.
            for replica in replicas:
                await replica.stop()
            replicas.clear()
        return took

    async with contextlib.AsyncExitStack() as stack:
        await cluster.create(toy("resident"), namespace)
        for title, count, run in (
            ("SIGTERM", HANDOVERS, partial(gap, SIGTERM, slow=False)),
            ("SIGTERM in a slow pass", HANDOVERS, partial(gap, SIGTERM, slow=True)),
            (
                f"SIGKILL, Lease of {Settings().lease_duration} s",
                TAKEOVERS,
                partial(gap, SIGKILL, slow=False),
            ),
        ):
            gaps = [await run() for _ in range(count)]
            print(
                f"--shards {shards}, {title}: median {statistics.median(gaps):.2f} s, "
                f"longest {max(gaps):.2f} s of {count}",
                flush=True,
            )


async def _shares(cluster):
    names = [f"team-{number:03}" for number in range(NAMESPACES)]
    for name in names:
        await cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        for number in range(WIDGETS_EACH):
            await cluster.create(a_widget(f"w{number}"), name)
    total = 2 * NAMESPACES * WIDGETS_EACH  # Each has a ConfigMap.
    async with contextlib.AsyncExitStack() as stack:
        start = partial(OperatorProcess, cluster.control_plane, WIDGET, "--namespaces=*")
        replicas = [await stack.enter_async_context(start("--shards=3")) for _ in range(3)]

        async def cached():
            counts = []
            for replica in replicas:
                assert await replica.metric("leadline_shards_owned") == 1
                count = partial(replica.metric, "leadline_cache_objects")
                widgets = await count(resource=Widget.KIND.resource)
                counts.append(widgets + await count(resource="configmaps"))
            return sum(counts) == total and counts

        counts = await eventually(cached, timeout=120)
    shares = ", ".join(f"{count:.0f} ({count / total:.0%})" for count in sorted(counts))
    print(f"{total} objects in {NAMESPACES} namespaces, cached by each of 3 replicas: {shares}")
