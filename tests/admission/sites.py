"""An operator with every sort of webhook."""

import os

import anyio

from controller import Denied, Operator, Resource, Struct, field, kinds

if "TEST_IN_A_HURRY" in os.environ:
    from controller.admission import keeper, service

    keeper.SWITCH_SECONDS, keeper.DROP_SECONDS, service.LINGER_SECONDS = 1, 3.5, 2


class Port(Struct):
    number: int
    protocol: str = "TCP"


class SiteSpec(Struct):
    image: str
    replicas: int = 1
    note: str | None = None
    ports: list[Port] = field(default_factory=list)


class Site(Resource, group="admission.example.com"):
    spec: SiteSpec


app = Operator("sites")
app.controller(Site, events=False)


@app.lifespan
async def registry():
    yield "registry.example.com"


@app.admission.mutate(Site)
async def qualify_image(site, review):
    if "/" not in site.spec.image:
        site.spec.image = f"{review.use(registry)}/{site.spec.image}"


@app.admission.validate(Site, reads=[Site], operations=["CREATE", "UPDATE", "DELETE"], timeout=1)
async def check(site, review):
    if review.operation == "DELETE":
        if site.spec.note == "precious":
            raise Denied(f"{site.name} is precious")
        return
    match site.spec.note:
        case "crash":
            raise RuntimeError("the handler has a bug")
        case "hang":
            await anyio.sleep_forever()
        case "tell":
            review.warn(f"{review.user.username} asks, dry run {review.dry_run}")
    if review.old and site.spec.replicas < review.old.spec.replicas:
        raise Denied("sites only grow")
    for other in review.list(Site):
        if other.name != site.name and site.spec.note == other.spec.note == "unique":
            raise Denied(f"{other.name} is unique already")


@app.admission.validate(kinds.Secret, names=["token"])
async def careless(secret, review):
    raise ValueError(f"cannot parse {secret['data']}")


@app.admission.validate(kinds.Pod, kinds.Deployment)
async def no_pods(subject, review):
    raise Denied(f"no {review.kind.plural} here")
