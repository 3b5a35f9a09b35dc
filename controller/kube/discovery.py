"""Which kinds the cluster serves."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import anyio
import structlog

from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound, Unreachable
from controller.kube.kind import Kind, api_path
from controller.kube.kinds import BUILT_IN
from controller.kube.objects import Manifest

log = structlog.get_logger()

FIRST_POLL_SECONDS = 0.5
MAX_POLL_SECONDS = 10

_ALL_GROUPS = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_ALWAYS_SERVED = frozenset(BUILT_IN)


async def served_kinds(client: Client, api_version: str) -> dict[str, Kind]:
    """The kinds of one group and version, by name."""
    try:
        resources = (await client.request("GET", api_path(api_version)))["resources"]
    except NotFound:
        return {}
    return {
        resource["kind"]: Kind(
            api_version, resource["kind"], resource["name"], resource["namespaced"]
        )
        for resource in resources or ()
        if "/" not in resource["name"]
    }


async def stored_kinds(client: Client) -> list[Kind]:
    """Every kind whose objects can be listed and deleted, in its preferred version."""
    found: dict[str, Kind] = {}
    for root in ("/api", "/apis"):
        for group in (await client.request("GET", root, accept=_ALL_GROUPS))["items"]:
            for kind in _stored_in(group):
                found.setdefault(kind.resource, kind)
    return list(found.values())


def _stored_in(group: Manifest) -> Iterator[Kind]:
    name = group["metadata"].get("name")  # The core group has none.
    for version in group["versions"]:
        api_version = f"{name}/{version['version']}" if name else version["version"]
        for resource in version.get("resources") or ():
            if {"list", "delete"} <= set(resource.get("verbs") or ()):
                kind = resource["responseKind"]["kind"]
                namespaced = resource["scope"] == "Namespaced"
                yield Kind(api_version, kind, resource["resource"], namespaced)


class Discovery:
    """Follows CRDs as they come and go, without the right to list them.

    Only the API groups in use are asked about.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._served: dict[Kind, Kind | None] = {}
        self._lock = anyio.Lock()
        self._delay = FIRST_POLL_SECONDS
        self._doubted = anyio.Event()
        self.listeners: list[Callable[[], None]] = []

    async def resolve(self, kind: Kind) -> Kind | None:
        """`kind` in a version that the cluster serves, or None. It is followed from now on."""
        if kind in _ALWAYS_SERVED:
            return kind
        if kind not in self._served:
            async with self._lock:
                if kind not in self._served:
                    self._served[kind] = await self._look_up(kind, {})
        return self._served[kind]

    def doubt(self) -> None:
        """Look again now: a kind that was served has answered 404."""
        self._doubted.set()

    async def run(self) -> None:
        while True:
            with anyio.move_on_after(self._delay):
                await self._doubted.wait()
                self._delay = FIRST_POLL_SECONDS
                self._doubted = anyio.Event()
            self._delay = min(self._delay * 1.3, MAX_POLL_SECONDS)
            await self._poll()

    async def _poll(self) -> None:
        groups: dict[str, dict[str, Kind]] = {}
        for kind, before in list(self._served.items()):
            try:
                now = self._served[kind] = await self._look_up(kind, groups)
            except (ApiError, Unreachable) as error:
                log.debug("discovery failed", resource=kind.resource, error=str(error))
                continue
            if now != before:
                log.info("kind is served" if now else "kind is gone", resource=kind.resource)
                for listener in self.listeners:
                    listener()

    async def _look_up(self, kind: Kind, groups: dict[str, dict[str, Kind]]) -> Kind | None:
        others = (f"{kind.group}/{version}" for version in kind.other_versions)
        for api_version in (kind.api_version, *others):
            if api_version not in groups:
                groups[api_version] = await served_kinds(self._client, api_version)
            if found := groups[api_version].get(kind.name):
                return replace(kind, api_version=api_version, plural=found.plural)
        return None
