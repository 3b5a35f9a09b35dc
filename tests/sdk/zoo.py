"""An operator that uses each part of the SDK once. It also has to pass `mypy --strict`."""

import threading
import time
from collections.abc import AsyncIterator, Iterable
from typing import assert_type

import structlog

from controller import (
    BlockingContext,
    Column,
    Context,
    Entities,
    Key,
    Manifest,
    Object,
    Operator,
    Reader,
    Resource,
    Select,
    Struct,
    Wait,
    kinds,
)

GROUP = "zoo.test.example.com"


class AnimalSpec(Struct):
    menu: str = ""
    nap_seconds: float = 0
    feed_every: float | None = None
    key_secret: str = ""
    tag_service: str = ""


class AnimalStatus(Struct):
    food: str | None = None
    keeper: str | None = None
    in_thread: bool | None = None
    on_openshift: bool | None = None
    has_key: bool | None = None


class Animal(Resource, group=GROUP, short_names=["ANI"], columns=[Column("Food", ".status.food")]):
    spec: AnimalSpec
    status: AnimalStatus


class ParkSpec(Struct):
    motto: str = ""
    namespace: str


class Park(Resource, group=GROUP, namespaced=False):
    spec: ParkSpec


app = Operator("zoo")
animals = app.controller(
    Animal, owns=[kinds.ConfigMap], fetches=[kinds.Secret, kinds.Service], patches=[kinds.Service]
)
parks = app.controller(Park, owns=[kinds.ConfigMap], reads=[Animal])
kiosks = app.controller(kinds.Service, name="kiosk", owns=[kinds.ConfigMap], labels={"kiosk": None})


def config_map(name: str, namespace: str = "", **data: str) -> Manifest:
    metadata = {"name": name, "namespace": namespace or None}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


@app.lifespan
async def keeper() -> AsyncIterator[str]:
    structlog.get_logger().info("keeper arrives")
    yield "Robin"
    structlog.get_logger().info("keeper leaves")


@animals.index
def by_menu(animal: Animal) -> Iterable[str]:
    return [animal.spec.menu]


@animals.watch(Select(kinds.ConfigMap, labels={"zoo": "menu"}))
def eaters(menu: Object, cache: Reader) -> Iterable[Animal]:
    return assert_type(cache.find(by_menu, menu.name), Entities[Animal])


@animals.step
async def feed(animal: Animal, ctx: Context) -> None:
    spec, status = animal.spec, animal.status
    status.keeper = assert_type(ctx.use(keeper), str)
    status.on_openshift = await ctx.on_openshift()
    if spec.menu:
        menu = assert_type(ctx.get(kinds.ConfigMap, spec.menu), Object | None)
        if menu is None:
            raise Wait("NoMenu", after=3600)
        status.food = menu["data"]["food"]
    if spec.key_secret:
        status.has_key = await ctx.fetch(kinds.Secret, spec.key_secret) is not None
    if spec.tag_service and (service := await ctx.fetch(kinds.Service, spec.tag_service)):
        await ctx.patch(service, {"metadata": {"labels": {"visitor": animal.name}}})
    if spec.feed_every:
        ctx.log.info("fed")
        ctx.requeue_after(spec.feed_every)


@animals.step
def nap(animal: Animal, ctx: BlockingContext) -> None:
    if animal.spec.nap_seconds:
        ctx.log.info("napping")
        time.sleep(animal.spec.nap_seconds)
        ctx.log.info("awake")
    animal.status.in_thread = threading.current_thread() is not threading.main_thread()
    itself = assert_type(ctx.get(Animal, animal.name), Animal | None)
    ctx.apply(config_map(f"{animal.name}-pen", seen=str(itself is not None)))


@animals.finalize
async def release(animal: Animal, ctx: Context) -> None:
    ctx.event("Released", f"{animal.name} is free")


@parks.watch(Animal)
def parks_of(animal: Animal, cache: Reader) -> Iterable[Key]:
    return [park.key for park in cache.list(Park) if park.spec.namespace == animal.namespace]


@parks.step
async def count(park: Park, ctx: Context) -> None:
    names = [animal.name for animal in ctx.list(Animal, namespace=park.spec.namespace)]
    await ctx.apply(config_map(park.name, park.spec.namespace, animals=",".join(names)))


@kiosks.step
async def advertise(service: Object, ctx: Context) -> None:
    port = service["spec"]["ports"][0]["port"]
    await ctx.apply(config_map(f"{service.name}-sign", port=str(port)))


def _what_a_type_checker_refuses() -> None:
    """Under --strict, an ignore that is not needed is an error."""
    AnimalSpec(menu=1)  # type: ignore[arg-type]
    animals.step(count)  # type: ignore[arg-type]
    app.controller(Animal, own=[])  # type: ignore[call-overload]
