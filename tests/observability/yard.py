"""An operator whose resources break in the ways that their specs ask for."""

from typing import Any

from controller import (
    Context,
    Operator,
    Resource,
    Stalled,
    Struct,
    Wait,
    field,
    kinds,
    rolled_out,
)

GROUP = "observed.example.com"


class Spec(Struct):
    children: list[dict[str, Any]] = field(default_factory=list)
    stall: str = ""
    message: str = ""


class Boat(Resource, group=GROUP, short_names=["bt"]):
    spec: Spec


class Dock(Resource, group=GROUP, namespaced=False, conditions_field="readyConditions"):
    spec: Spec


async def build(resource, ctx: Context) -> None:
    spec = resource.spec
    for child in await ctx.apply(*spec.children) if spec.children else ():
        if child["kind"] == "Deployment" and not rolled_out(child):
            raise Wait("RollingOut")
        if child["kind"] == "PersistentVolumeClaim" and child.status.get("phase") != "Bound":
            raise Wait("NoStorage")
    if spec.stall:
        raise Stalled(spec.stall, spec.message)


OWNS = [kinds.Deployment, kinds.PersistentVolumeClaim, kinds.Secret, kinds.ConfigMap]
app = Operator("yard")
app.controller(Boat, owns=OWNS).step(build)
app.controller(Dock, owns=[kinds.Deployment]).step(build)

guarded = Operator("guarded-yard")
guarded.controller(Boat, owns=OWNS).step(build)


@guarded.admission.validate(Boat, failure_policy="Ignore")
async def welcome(boat, review) -> None:
    pass
