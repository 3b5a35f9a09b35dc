"""The `Api` of a real cluster."""

from collections.abc import Collection
from dataclasses import dataclass

from controller.kube.client import MERGE, NO_WARNINGS, Client
from controller.kube.content import kind_in_use
from controller.kube.discovery import Discovery
from controller.kube.errors import NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest
from controller.kube.transport import Guard
from controller.reconcile.events import EventRecorder


@dataclass(slots=True)
class LiveApi:
    client: Client
    discovery: Discovery
    events: EventRecorder
    guard: Guard

    async def served(self, kind: Kind) -> Kind | None:
        return await self.discovery.resolve(kind)

    async def get(self, kind: Kind, key: Key) -> Manifest | None:
        return await self.client.get(kind, *key)

    async def list(self, kind: Kind, namespace: str, labels: str) -> list[Manifest]:
        return await self.client.list(kind, namespace, labelSelector=labels)

    async def kind_in_use(self, namespace: str, besides: Collection[Kind]) -> Kind | None:
        return await kind_in_use(self.client, namespace, besides)

    async def apply(self, kind: Kind, manifest: Manifest, manager: str) -> Manifest:
        return await self.client.apply(kind, manifest, manager, guard=self.guard)

    async def patch(
        self, kind: Kind, key: Key, merge_patch: Manifest, subresource: str = ""
    ) -> Manifest:
        path = kind.path(*key, subresource)
        patched: Manifest = await self.client.request(
            "PATCH", path, merge_patch, query=NO_WARNINGS, content_type=MERGE, guard=self.guard
        )
        return patched

    async def delete(self, kind: Kind, key: Key, uid: str, version: str) -> Manifest | None:
        options = {
            "preconditions": {"uid": uid, "resourceVersion": version},
            "propagationPolicy": "Background",
        }
        try:
            reply: Manifest = await self.client.request(
                "DELETE", kind.path(*key), options, guard=self.guard
            )
        except NotFound:
            return None
        return reply if reply["metadata"].get("deletionTimestamp") else None

    def record_event(self, about: Manifest, type: str, reason: str, message: str) -> None:
        self.events.record(about, type, reason, message)
