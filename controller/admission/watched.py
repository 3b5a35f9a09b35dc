"""One object that all replicas keep together."""

from contextlib import suppress

import anyio

from controller.kube.client import Client
from controller.kube.errors import NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest
from controller.queue.backoff import TokenBucket
from controller.reconcile.wiring import StoreFor
from controller.watch.entry import entry_from
from controller.watch.store import Source


class WatchedObject:
    """A write rests on the version that was read, so of two replicas one gets `Conflict`."""

    def __init__(self, client: Client, store_for: StoreFor, kind: Kind, key: Key) -> None:
        self.kind, self.key, self._client = kind, key, client
        self.store = store_for(Source(kind, fields=f"metadata.name={key.name}"), key.namespace)
        # Somebody who wants the object otherwise must not draw us into a storm of writes.
        self._pace = TokenBucket(per_second=0.5, burst=10)

    def read(self) -> Manifest | None:
        self.store.check_access(self.key.namespace)
        entry = self.store.get(self.key)
        return self.store.object(entry) if entry else None

    async def write(self, manifest: Manifest) -> None:
        await anyio.sleep(self._pace.reserve(anyio.current_time()))
        exists = "resourceVersion" in manifest["metadata"]
        send = self._client.replace if exists else self._client.create
        with self.store.hold(self.key):
            self.store.put(entry_from(await send(self.kind, manifest)))

    async def delete(self) -> None:
        with suppress(NotFound):
            await self._client.request("DELETE", self.kind.path(*self.key))
