"""Writes to the reconciled resource itself: its status and our finalizer."""

from controller.errors import UsageError
from controller.kube.errors import Conflict, NotFound
from controller.kube.objects import Key, Manifest
from controller.reconcile.api import Api
from controller.reconcile.outcome import Superseded
from controller.reconcile.wiring import Wiring
from controller.sdk.select import has_labels
from controller.watch.entry import entry_from

MAX_CONFLICTS = 3


class Primary:
    """Every write names a version, as `/status` would ignore a stale UID and hit a successor."""

    __slots__ = ("_api", "_key", "_wiring", "stored")

    def __init__(self, wiring: Wiring, api: Api, key: Key, stored: Manifest) -> None:
        self._wiring, self._api, self._key = wiring, api, key
        self.stored = stored

    async def set_finalizer(self, present: bool) -> None:
        ours = self._wiring.controller.finalizer
        finalizers = self.stored["metadata"].get("finalizers", [])
        if (ours in finalizers) == present:
            return
        wanted = [*finalizers, ours] if present else [name for name in finalizers if name != ours]
        try:
            await self._patch({"metadata": {"finalizers": wanted}}, "")
        except Conflict:
            raise Superseded("the resource changed meanwhile") from None

    async def patch_status(self, patch: Manifest) -> None:
        for _ in range(MAX_CONFLICTS):
            try:
                return await self._patch({"status": patch}, "status")
            except Conflict:
                # What the steps found out must not be lost to somebody's label or spec edit.
                found = await self._api.get(self._wiring.primary.kind, self._key)
                same = found and found["metadata"]["uid"] == self.stored["metadata"]["uid"]
                if not found or not same or found.get("status") != self.stored.get("status"):
                    break
                self.stored = found
        raise Superseded("the resource changed meanwhile")

    def _is_selected(self, stored: Manifest) -> bool:
        labels = stored["metadata"].get("labels", {})
        return has_labels(labels, self._wiring.controller.stored_labels)

    async def _patch(self, patch: Manifest, subresource: str) -> None:
        store, version = self._wiring.primary, self.stored["metadata"]["resourceVersion"]
        patch.setdefault("metadata", {})["resourceVersion"] = version
        with store.hold(self._key):
            try:
                self.stored = await self._api.patch(store.kind, self._key, patch, subresource)
            except NotFound:
                found = await self._api.get(store.kind, self._key) if subresource else None
                if found and found["metadata"]["uid"] == self.stored["metadata"]["uid"]:
                    raise UsageError(
                        f"the CRD {store.kind.resource} has no status subresource: "
                        "apply the one that `leadline manifests --only crds` prints"
                    ) from None
                raise Superseded("the resource is gone") from None
            if self._is_selected(self.stored):  # Else no event would ever take it out again.
                # If the cache had not seen the version that we patched, this is no mere echo.
                seen = (entry := store.get(self._key)) and entry.version == int(version)
                store.put(entry_from(self.stored), (self._wiring, self._key) if seen else None)
