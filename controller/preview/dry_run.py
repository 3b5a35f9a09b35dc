"""A sandbox over a real cluster: reads fall through, and the server says what a write would do."""

import builtins
from collections.abc import Collection, Iterable
from contextlib import suppress

from controller.errors import LeadlineError
from controller.kube.client import MERGE, Client
from controller.kube.content import kind_in_use
from controller.kube.discovery import Discovery
from controller.kube.errors import Forbidden, NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.preview.sandbox import Address, Sandbox, address_of
from controller.reconcile.merge import merged
from controller.watch.scope import Scope
from controller.watch.store import EVERYWHERE

_DRY_RUN = {"dryRun": "All"}


class DryRun(Sandbox):
    """Each object is read once, so a pass sees a cluster that holds still."""

    def __init__(self, client: Client, scope: Scope) -> None:
        super().__init__(lambda _: True, client.credentials.namespace, scope, healthy=True)
        self._client = client
        self._discovery = Discovery(client)
        self._diverged: set[Address] = set()  # The server does not know these as we do.

    async def fill_stores(self) -> builtins.list[LeadlineError]:
        """Returns the lists that were refused. A step that needs one of them stalls."""
        for store in self._stores.values():
            if kind := await self.served(store.kind):
                query = {"labelSelector": store.source.labels, "fieldSelector": store.source.fields}
                for namespace in store.scope.listed or (EVERYWHERE,):
                    try:
                        self._learn(await self._client.list(kind, namespace, **query))
                    except Forbidden as error:
                        store.refusals[namespace] = error
        return [error for store in self._stores.values() for error in store.refusals.values()]

    async def assume(self, kind: Kind, manifest: Manifest) -> None:
        """Lay an object that steps only read over the cluster's."""
        served = await self.served(kind)
        live = await self.get(served, address_of(manifest)[2]) if served else None
        self.put(merged(live, manifest))

    async def propose(self, kind: Kind, manifest: Manifest) -> None:
        """Put a resource in the place of the cluster's, once the server has validated it."""
        address = address_of(manifest)
        served = await self.served(kind)
        live = await self.get(served, address[2]) if served else None
        if live:
            state = {"status": live["status"]} if "status" in live else {}
            # Labels and annotations add up, as others set some. The identity stays the cluster's.
            marks = {n: manifest["metadata"].get(n, {}) for n in ("labels", "annotations")}
            manifest = {**manifest, **state, "metadata": merged(live["metadata"], marks)}
        if served:
            method, name = ("PUT", address[2].name) if live else ("POST", "")
            path = served.path(address[2].namespace, name)
            body = {**manifest, "apiVersion": served.api_version}
            with suppress(NotFound):  # Its namespace does not exist yet.
                accepted = await self._client.request(method, path, body, query=_DRY_RUN)
                # An older CRD drops the fields that only a new version of the operator has.
                manifest = merged(accepted, manifest)
        self.put(manifest)

    def put(self, manifest: Manifest) -> Object:
        self._diverged.add(address_of(manifest))
        return super().put(manifest)

    async def served(self, kind: Kind) -> Kind | None:
        return await self._discovery.resolve(kind)

    async def get(self, kind: Kind, key: Key) -> Manifest | None:
        if (kind.group, kind.name, key) not in self.objects:
            found = await self._client.get(kind, *key)
            self._learn([found] if found else [])
        return await super().get(kind, key)

    async def list(self, kind: Kind, namespace: str, labels: str) -> builtins.list[Manifest]:
        self._learn(await self._client.list(kind, namespace, labelSelector=labels))
        return await super().list(kind, namespace, labels)

    async def kind_in_use(self, namespace: str, besides: Collection[Kind]) -> Kind | None:
        return await kind_in_use(self._client, namespace, besides)

    def _learn(self, found: Iterable[Manifest]) -> None:
        for manifest in found:
            if address_of(manifest) not in self.objects:
                self.remember(address_of(manifest), Object(manifest))

    async def _after_apply(
        self, kind: Kind, live: Object | None, manifest: Manifest, manager: str
    ) -> Manifest:
        if address_of(manifest) not in self._diverged:
            with suppress(NotFound):  # It needs a namespace or a role that this pass would create.
                return await self._client.apply(kind, manifest, manager, dry_run=True)
        guess: Manifest = merged(live, await super()._after_apply(kind, live, manifest, manager))
        return guess

    async def _after_patch(self, kind: Kind, live: Object, patch: Manifest) -> Manifest:
        if address_of(live) in self._diverged:
            return await super()._after_patch(kind, live, patch)
        patched: Manifest = await self._client.request(
            "PATCH", kind.path(live.namespace, live.name), patch, query=_DRY_RUN, content_type=MERGE
        )
        return patched
