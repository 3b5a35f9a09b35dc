"""The headline: examples/widget.py beside kopf and the floor."""

import statistics
import time
from typing import Any

import anyio

from controller import Key, Manifest, kinds
from examples.widget import Widget
from scripts.benchmark.arena import ROOT, Arena, Contender, Figures, fresh_arena, in_parallel

APP = ROOT / "examples" / "widget.py"
CONTENDERS = ("leadline", "kopf", "floor")
WIDGETS = 5000
FLOOD = 2000
MANY_WIDGETS = 25000
NAMESPACES = ["busy-team", *(f"team-{n:02}" for n in range(10))]

SETTLED = "Time until all are settled, s"
CPU = "Controller CPU, s"
MEMORY = "Resident memory, MiB"
QUIET = "A quiet namespace's wait behind 2,000 changes, ms"
RESTART = "Restart until a new object is served, s"


def widget(namespace: str, name: str, message: str = "") -> Manifest:
    return {
        "apiVersion": Widget.KIND.api_version,
        "kind": "Widget",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"size": 1, "message": message or f"hello from {name}"},
    }


def widgets(numbers: range) -> list[Manifest]:
    return [widget(NAMESPACES[0 if n < FLOOD else 1 + n % 10], f"w-{n:05}") for n in numbers]


async def check(arena: Arena, expected: int) -> None:
    """Every Widget has its status and a child that says what it says."""
    children = await arena.cluster.list(kinds.ConfigMap)
    by_key = {(child.namespace, child.name): child for child in children}
    found = await arena.cluster.list(Widget)
    assert len(found) == expected
    for each in found:
        child, spec = by_key[each.namespace, each.name], each["spec"]
        assert child["data"] == {"size": str(spec["size"]), "message": spec["message"]}
        assert child["metadata"]["ownerReferences"][0]["uid"] == each.uid
        assert each.status["observedGeneration"] == each["metadata"]["generation"]


async def resize(arena: Arena, key: Key, size: int) -> None:
    await arena.cluster.patch(Widget, key.name, key.namespace, {"spec": {"size": size}})


async def change_to_status(arena: Arena, key: Key, size: int) -> float:
    mark, sent = arena.mark(), time.time()
    await resize(arena, key, size)
    return (await arena.served(mark, namespace=key.namespace) - sent) * 1000


async def headline(name: str) -> Figures:
    rows: dict[str, float] = {}
    async with fresh_arena(APP) as arena:
        await arena.namespaces(NAMESPACES)
        created = await arena.create(widgets(range(WIDGETS)))

        async def start() -> Any:
            if name == "floor":
                return await arena.floor(APP, created)
            return (
                arena.kopf("kopf_widget.py")
                if name == "kopf"
                else arena.leadline(arena.operator(APP))
            )

        contender: Contender
        mark = arena.mark()
        with await start() as contender:
            rows[SETTLED] = await arena.served(mark, WIDGETS) - contender.started
            await contender.come_to_rest()
            rows[CPU], rows[MEMORY] = contender.cpu_seconds, contender.mebibytes
            rows["Writes per Widget"] = len(arena.writes(mark)) / WIDGETS
            await check(arena, WIDGETS)
            if name == "floor":
                return {(row, name): value for row, value in rows.items()}

            quiet = Key(created[-1].namespace, created[-1].name)
            latencies = [await change_to_status(arena, quiet, size) for size in range(2, 32)]
            rows["Change to status when idle, ms"] = statistics.median(latencies)

            mark, flood = arena.mark(), [Key(w.namespace, w.name) for w in created[:FLOOD]]
            await in_parallel(lambda key: resize(arena, key, 2), flood)
            sent = time.time()
            await resize(arena, quiet, 100)
            await arena.served(mark, FLOOD + 1)
            rows[QUIET] = (await arena.served(mark, namespace=quiet.namespace) - sent) * 1000
            await contender.come_to_rest()

        (new,) = await arena.create([widget(NAMESPACES[-1], "w-new")])
        mark = arena.mark()
        with await start() as contender:
            rows[RESTART] = await arena.served(mark) - contender.started
            await contender.come_to_rest()
            rows["Other writes on a restart"] = sum(w.name != new.name for w in arena.writes(mark))
            await check(arena, WIDGETS + 1)
    return {(row, name): value for row, value in rows.items()}


async def growth() -> Figures:
    """Memory at 5,000 and at 25,000 Widgets, in one process."""
    async with fresh_arena(APP) as arena:
        await arena.namespaces(NAMESPACES)
        await arena.create(widgets(range(WIDGETS)))
        with arena.leadline(arena.operator(APP)) as leadline:
            await arena.served(0, WIDGETS)
            await leadline.come_to_rest()
            before = leadline.mebibytes
            for first in range(WIDGETS, MANY_WIDGETS, 1000):
                mark = arena.mark()
                await arena.create(widgets(range(first, first + 1000)))
                await arena.served(mark, 1000)
            await anyio.sleep(1)
            each = (leadline.mebibytes - before) * 1024 / (MANY_WIDGETS - WIDGETS)
            await check(arena, MANY_WIDGETS)
    return {("Memory per further Widget with its child, KiB", "leadline"): each}
