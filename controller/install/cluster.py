"""Questions to the cluster that installing and uninstalling both ask."""

from collections.abc import Awaitable, Callable, Iterable

import anyio

from controller.errors import LeadlineError
from controller.install.helm import Helm
from controller.install.installations import INSTALLED_IN, Refused
from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.discovery import served_kinds
from controller.kube.errors import Forbidden
from controller.kube.objects import Manifest, Object

RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
_POLL_SECONDS = 0.25


class NotInTime(LeadlineError):
    """What was waited for did not happen."""


async def wait_while(obstacle: Callable[[], Awaitable[str]], seconds: float) -> None:
    """Wait until `obstacle` has nothing left to name."""
    deadline = anyio.current_time() + seconds
    while problem := await obstacle():
        if anyio.current_time() >= deadline:
            raise NotInTime(f"after {seconds:g} s, {problem}")
        await anyio.sleep(_POLL_SECONDS)


async def is_missing(client: Client, namespace: str) -> bool:
    try:
        return await client.get(kinds.Namespace, "", namespace) is None
    except Forbidden:  # Someone who has rights only inside namespaces works in ones that exist.
        return False


async def require_namespaces(client: Client, names: Iterable[str]) -> None:
    if missing := [name for name in sorted(names) if await is_missing(client, name)]:
        raise Refused(
            f"the operator needs a Role in {', '.join(missing)}, but there is no such namespace. "
            f"Create it first: kubectl create namespace {missing[0]}"
        )


async def create_namespace(client: Client, name: str) -> None:
    await client.create(kinds.Namespace, {"metadata": {"name": name}})


async def is_served(client: Client, crd: Manifest) -> bool:
    """Anyone may ask this, while reading a CRD takes a right."""
    spec = crd["spec"]
    api_version = f"{spec['group']}/{spec['versions'][0]['name']}"
    return spec["names"]["kind"] in await served_kinds(client, api_version)


def is_ours(crd: Object) -> bool:
    return INSTALLED_IN in crd.labels


def owner_of(crd: Object) -> tuple[str, str] | None:
    """The name and the namespace of the Helm release that last owned the CRD."""
    name = crd.annotations.get(RELEASE_NAME)
    return (name, crd.annotations.get(RELEASE_NAMESPACE, "")) if name else None


def has_living_owner(helm: Helm, crd: Object) -> bool:
    owner = owner_of(crd)
    return owner is not None and helm.has(*owner)
