"""Each Site gets a Deployment and a Service, and is Ready once its pods are."""

from typing import Annotated

from controller import Context, Meta, Operator, Resource, Struct, Wait, kinds, rolled_out


class SiteSpec(Struct):
    image: str
    """A web server that listens on `port`."""
    port: Annotated[int, Meta(ge=1, le=65535)] = 80
    replicas: Annotated[int, Meta(ge=0, le=20)] = 1


class Site(Resource, group="example.com", version="v1"):
    spec: SiteSpec


app = Operator("sites")
sites = app.controller(Site, owns=[kinds.Deployment, kinds.Service])


@sites.step
async def serve(site: Site, ctx: Context) -> None:
    spec, metadata, labels = site.spec, {"name": site.name}, {"example.com/site": site.name}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "web", "image": spec.image}]},
    }
    pods = {"replicas": spec.replicas, "selector": {"matchLabels": labels}, "template": pod}
    service = {"selector": labels, "ports": [{"port": 80, "targetPort": spec.port}]}
    deployment, _ = await ctx.apply(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": pods},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    )
    if not rolled_out(deployment):
        raise Wait("RollingOut", "the pods are not available yet")
