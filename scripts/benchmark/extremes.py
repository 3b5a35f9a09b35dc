"""Unusual inputs, each at a small size and at a large one."""

import asyncio
import time
from pathlib import Path

import anyio

from controller import Key, kinds
from controller.operators.yurtingress.resource import NODE_POOL, YurtIngress
from controller.testing import eventually
from examples.widget import Widget
from scripts.benchmark import widgets
from scripts.benchmark.arena import ROOT, Figures, fresh_arena
from scripts.benchmark.probes import slowest_probe
from tests.foreign import minimal_crd

SLOW = Path(__file__).with_name("apps") / "slow.py"
INVENTORY = ROOT / "examples" / "inventory.py"


def ours(rows: dict[str, float]) -> Figures:
    return {(row, "leadline"): value for row, value in rows.items()}


async def unrelated_secrets() -> Figures:
    """Submarine owns Secrets, so it is the operator that could be tempted to cache them."""
    async with fresh_arena(None) as arena:
        memory = []
        for batch in (range(0), range(1000)):
            for n in batch:
                metadata = {"name": f"s{n}", "namespace": "default"}
                secret = {"metadata": metadata, "data": {"k": "A" * 133_332}}
                await arena.cluster.client.create(kinds.Secret, secret)
            operator = arena.operator(None)
            with arena.leadline(operator) as leadline:
                await operator.wait_ready()
                memory.append(leadline.mebibytes)
    return ours({"1,000 unrelated Secrets of 100 kB: further memory, MiB": memory[1] - memory[0]})


async def large_specs(count: int) -> Figures:
    title = f"{count} Widgets of 500 kB"
    async with fresh_arena(widgets.APP) as arena:
        await arena.create(
            [widgets.widget("default", f"w{n}", "x" * 500_000) for n in range(count)]
        )
        with arena.leadline(arena.operator(widgets.APP)) as leadline:
            settled = await arena.served(0, count) - leadline.started
            await leadline.come_to_rest()
            memory = leadline.mebibytes
        await widgets.check(arena, count)
    return ours({f"{title}: all settled, s": settled, f"{title}: resident memory, MiB": memory})


async def node_pools(count: int) -> Figures:
    names, flags = [f"pool-{n}" for n in range(count)], ("--enable", "yurtingress")
    async with fresh_arena(None, *flags) as arena:
        crd = minimal_crd(
            NODE_POOL.group, NODE_POOL.name, NODE_POOL.plural, [NODE_POOL.version], False
        )  # type: ignore[no-untyped-call]
        await arena.cluster.install_crds([crd])
        pool = {"apiVersion": NODE_POOL.api_version, "kind": NODE_POOL.name}
        await arena.create([{**pool, "metadata": {"name": name}} for name in names])
        ingress = {"apiVersion": YurtIngress.KIND.api_version, "kind": "YurtIngress"}
        spec = {"pools": [{"name": name} for name in names]}
        await arena.create([{**ingress, "metadata": {"name": "edge"}, "spec": spec}])
        with arena.leadline(arena.operator(None, *flags)) as leadline:
            applied = await arena.served(0) - leadline.started
            assert len(await arena.cluster.list(kinds.IngressClass)) == count
            await leadline.come_to_rest()
            mark, sent = arena.mark(), time.time()
            await arena.cluster.patch(
                YurtIngress, "edge", "", {"spec": {"pools": spec["pools"][1:]}}
            )
            removed = await arena.served(mark) - sent
    return ours(
        {
            f"{count} node pools: all applied, s": applied,
            f"{count} node pools: one removed, s": removed,
        }
    )


async def slow_neighbour(count: int) -> Figures:
    async with fresh_arena(SLOW) as arena:
        await arena.namespaces(["slow"])
        await arena.create([widgets.widget("default", "quiet")])
        with arena.leadline(arena.operator(SLOW)):
            await arena.served(0)
            slow = [widgets.widget("slow", f"w{n}") | {"spec": {"size": 6}} for n in range(count)]
            await arena.create(slow)
            mark, sent = arena.mark(), time.time()
            quiet = Key("default", "quiet")
            await arena.cluster.patch(
                Widget, quiet.name, quiet.namespace, {"spec": {"message": "x"}}
            )
            waited = await arena.served(mark, namespace=quiet.namespace) - sent
    return ours({f"A quiet namespace's wait behind {count:,} reconciles of 5 s, ms": waited * 1000})


async def callbacks(count: int) -> Figures:
    title = f"{count:,} callback entities"
    item = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"config": "quantity: 3\n"}}
    metadata = {"namespace": "default", "labels": {"example.com/kind": "Item"}}
    async with fresh_arena(INVENTORY) as arena:
        await arena.create(
            [{**item, "metadata": {**metadata, "name": f"i{n}"}} for n in range(count)]
        )
        operator = arena.operator(INVENTORY)
        with arena.leadline(operator) as leadline:

            async def delivered() -> bool:
                await anyio.sleep(0.2)
                output = await anyio.to_thread.run_sync(lambda: operator.output)
                return output.count('"added"') == count and "stock taken" in output

            await eventually(lambda: operator.probe("/healthz"))
            delivery = asyncio.create_task(eventually(delivered, timeout=300))
            slowest = await slowest_probe(operator, delivery, pause=0.01)
            rows = {f"{title}: all added and reconciled in full, s": time.time() - leadline.started}
            rows[f"{title}: resident memory, MiB"] = leadline.mebibytes
            rows[f"{title}: slowest probe meanwhile, ms"] = slowest
    return ours(rows)
