"""Installing CRDs so that the very next request can use them."""

from controller.kube import kinds
from controller.kube.client import MERGE, Client
from controller.kube.discovery import served_kinds, stored_kinds
from controller.kube.errors import ApiError
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.testing.waiting import eventually

_CRD = kinds.CustomResourceDefinition
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


async def install(client: Client, manifest: Manifest, manager: str) -> bool:
    """Apply a CRD, wait until each of its versions is served, and tell whether it is new."""
    name, spec = manifest["metadata"]["name"], manifest["spec"]

    async def applied() -> Object:
        crd = Object(await client.apply(_CRD, manifest, manager))
        if "deletionTimestamp" in crd["metadata"]:
            raise AssertionError("its predecessor is still being deleted")
        return crd

    is_new = not _is_established(await eventually(applied, what=f"CRD {name}"))
    if is_new:
        await _backdate(client, name)
    for version in spec["versions"]:
        if version["served"]:
            await _wait_until_served(
                client, f"{spec['group']}/{version['name']}", spec["names"]["kind"]
            )
    return is_new


async def custom_kinds(client: Client) -> list[Kind]:
    """One version of each kind that a CRD defines. The CRDs themselves can be megabytes."""
    pages = client.pages(_CRD.path(), {}, _METADATA_ONLY)
    names = {item["metadata"]["name"] async for page in pages async for item in page}
    return [kind for kind in await stored_kinds(client) if kind.resource in names]


def _is_established(crd: Object) -> bool:
    return crd.condition("Established").get("status") == "True"


async def _backdate(client: Client, name: str) -> None:
    """Spare tests the 2 s for which the server holds each create while a CRD is under 5 s old."""

    async def established() -> Object:
        crd = Object(await client.request("GET", _CRD.path("", name)))
        if not _is_established(crd):
            raise AssertionError(f"its conditions are {crd.status.get('conditions')}")
        return crd

    crd = await eventually(established, what=f"CRD {name} to be established")
    crd.condition("Established")["lastTransitionTime"] = "2000-01-01T00:00:00Z"
    patch = {"status": {"conditions": crd.status["conditions"]}}
    await client.request("PATCH", _CRD.path("", name, "status"), patch, content_type=MERGE)


async def _wait_until_served(client: Client, api_version: str, name: str) -> None:
    async def can_be_watched() -> bool:
        kind = (await served_kinds(client, api_version))[name]
        try:
            listing = await client.request("GET", kind.path(), query={"limit": "1"})
            since = {"resourceVersion": listing["metadata"]["resourceVersion"]}
            async with client.watch(kind.path(), since, 5):
                return True
        except ApiError as error:  # 429 while the server fills its cache.
            raise AssertionError(error) from None

    await eventually(can_be_watched, what=f"{name} to be served in {api_version}")
