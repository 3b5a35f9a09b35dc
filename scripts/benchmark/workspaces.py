"""Submarines, one per namespace, beside the floor for the same writes."""

from controller import Manifest, kinds
from controller.operators.submarine.resource import Submarine
from scripts.benchmark.arena import Figures, fresh_arena
from scripts.benchmark.commands import seconds_for
from scripts.benchmark.probes import scrape

CONTENDERS = ("leadline", "floor")


def submarine(namespace: str) -> Manifest:
    return {
        "apiVersion": Submarine.KIND.api_version,
        "kind": "Submarine",
        "metadata": {"namespace": namespace, "name": "the-workspace"},
        "spec": {"version": "0.8.0"},
    }


async def submarines(count: int, listed: bool, name: str) -> Figures:
    title = f"{count:,} Submarines under {'a list' if listed else '`*`'}"
    names = [f"tenant-{n:04}" for n in range(count)]
    flags = ["--namespaces", ",".join(names)] if listed else []
    rows: dict[str, float] = {}
    async with fresh_arena(None) as arena:
        await arena.namespaces(names)
        created = await arena.create([submarine(namespace) for namespace in names])
        operator = arena.operator(None, *flags)
        starting = await arena.floor(None, created) if name == "floor" else arena.leadline(operator)
        with starting as contender:
            rows["all applied, s"] = await arena.served(0, count) - contender.started
            await contender.come_to_rest()
            rows["CPU, s"], rows["resident memory, MiB"] = (
                contender.cpu_seconds,
                contender.mebibytes,
            )
            rows["writes for each"] = len(arena.writes(0)) / count
            assert len(await arena.cluster.list(kinds.StatefulSet)) == count
            if name == "leadline":
                rows |= await scrape(operator)
        if name == "leadline" and not listed:
            mark, operator = arena.mark(), arena.operator(None)
            with arena.leadline(operator) as contender:
                await operator.wait_ready()
                await contender.come_to_rest()
                assert (await operator.metric("controller_runtime_reconcile_total") or 0) >= count
                rows["writes on a restart"] = len(arena.writes(mark))
            rows["`leadline status -A`, s"] = seconds_for(
                "status", "-A", kubeconfig=arena.kubeconfig
            )
    return {(f"{title}: {row}", name): value for row, value in rows.items()}
