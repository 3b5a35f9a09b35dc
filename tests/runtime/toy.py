"""An operator that does what its resources say, to put the runtime through its paces."""

import asyncio
import os
from typing import Any

import anyio

from controller import Context, Kind, Operator, Resource, Stalled, Struct, Wait, field, kinds

GADGET = Kind("late.test.example.com/v1", "Gadget")


class ToySpec(Struct):
    children: list[dict[str, Any]] = field(default_factory=list)
    kept: list[dict[str, Any]] = field(default_factory=list)
    later: list[dict[str, Any]] = field(default_factory=list)
    sleep: float = 0
    ending: str = ""
    text: str = ""


class ToyStatus(Struct):
    text: str | None = None


class Toy(Resource, group="test.example.com"):
    spec: ToySpec
    status: ToyStatus


app = Operator("toys")
toys = app.controller(
    Toy,
    owns=[
        kinds.ConfigMap,
        kinds.Secret,
        kinds.Deployment,
        kinds.Service,
        kinds.Role,
        kinds.RoleBinding,
        kinds.PriorityClass,
        GADGET,
    ],
    timeout=float(os.environ.get("TOY_TIMEOUT", 300)),
)


@toys.step
async def play(toy: Toy, ctx: Context) -> None:
    spec = toy.spec
    if spec.sleep:
        ctx.log.info("sleeping")
        await anyio.sleep(spec.sleep)
    await ctx.apply(*spec.children)
    await ctx.apply(*spec.kept, keep=True, preserve_data=True)
    toy.status.text = spec.text or None
    if spec.ending == "wait-early":
        raise Wait("Early")
    later = ctx.apply(*spec.later)
    if spec.ending != "forget-await":
        await later
    end(toy, ctx)


def end(toy: Toy, ctx: Context) -> None:
    match toy.spec.ending:
        case "wait":
            raise Wait("RollingOut", "not yet")
        case "stall":
            raise Stalled("NeedsPerson", toy.spec.text)
        case "fail":
            ctx.log.info("about to fail", detail={"text": toy.spec.text})
            raise RuntimeError(f"boom {toy.spec.text}")
        case "cancel":
            raise asyncio.CancelledError
        case "requeue":
            ctx.requeue_after(0.05)
        case "events":
            for _ in range(50):
                ctx.event("Noise", "é" * 1000)
        case "list-children":
            ctx.children()
        case "die":
            raise GeneratorExit


def toy(name, **spec):
    return {
        "apiVersion": Toy.KIND.api_version,
        "kind": "Toy",
        "metadata": {"name": name},
        "spec": spec,
    }


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
