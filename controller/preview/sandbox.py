"""An `Api` in memory, which keeps its stores as a watch would and remembers what was written."""

import builtins
import itertools
import re
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import msgspec

from controller.kube.errors import Conflict, NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object, timestamp
from controller.preview.healthy import healthy_status
from controller.reconcile.merge import merged
from controller.settings import OWN_NAMESPACE
from controller.watch.entry import entry_from
from controller.watch.scope import Scope
from controller.watch.store import Source, Store

Address: TypeAlias = tuple[str, str, Key]  # API group, kind and key.

_FIRST_VERSION = 2**62  # Newer than anything that a real cluster has.
_REQUIREMENT = re.compile(r"([^,= ]+)(?:=([^,]*)| in \(([^)]*)\))?")


class RecordedEvent(NamedTuple):
    type: str
    reason: str
    message: str


@dataclass
class Write:
    """What became of one object. None means that it does not exist."""

    before: Object | None
    after: Object | None
    applied: Object | None = None  # The manifest, if it is a child.


def address_of(manifest: Manifest) -> Address:
    metadata = manifest["metadata"]
    key = Key(metadata.get("namespace", ""), metadata["name"])
    return manifest["apiVersion"].rpartition("/")[0], manifest["kind"], key


def without_metadata(manifest: Manifest, *names: str) -> Object:
    metadata = {name: value for name, value in manifest["metadata"].items() if name not in names}
    return Object(manifest, metadata=metadata)


class Sandbox:
    """It validates nothing and sets no defaults. With `healthy`, what is applied is ready."""

    def __init__(
        self, serves: Callable[[Kind], bool], own_namespace: str, scope: Scope, *, healthy: bool
    ) -> None:
        self.objects: dict[Address, Object | None] = {}
        self.history: builtins.list[Object] = []  # Every version of every object.
        self.writes: dict[Address, Write] = {}
        self.events: builtins.list[RecordedEvent] = []
        self._serves = serves
        self._own_namespace = own_namespace
        self._scope = scope
        self._healthy = healthy
        self._stores: dict[tuple[Source, str], Store] = {}
        self._versions = itertools.count(_FIRST_VERSION)

    def store_for(self, source: Source, namespace: str) -> Store:
        """Ask for every store before the first object is put."""
        if (source, namespace) not in self._stores:
            pinned = self._own_namespace if namespace == OWN_NAMESPACE else namespace
            scope = Scope((pinned,)) if pinned else self._scope
            self._stores[source, namespace] = Store(
                source, scope if source.kind.namespaced else Scope()
            )
        return self._stores[source, namespace]

    def put(self, manifest: Manifest) -> Object:
        """Store an object as given, with the metadata that a server would add."""
        address = address_of(manifest)
        old = self.objects.get(address)
        known = old["metadata"] if old else {}
        edited = old is None or old.get("spec") != manifest.get("spec")
        version = next(self._versions)
        # The same on every run, as names can be derived from it, but new after a deletion.
        life = f"{address}{version if address in self.objects else ''}"
        metadata = {
            "uid": known.get("uid") or str(uuid.uuid5(uuid.NAMESPACE_URL, life)),
            "creationTimestamp": known.get("creationTimestamp") or timestamp(),
            **manifest["metadata"],
            "generation": known.get("generation", 0) + edited,
            "resourceVersion": str(version),
        }
        stored = Object(manifest, metadata=metadata)
        self.remember(address, stored)
        return stored

    def remember(self, address: Address, stored: Object | None) -> None:
        self.objects[address] = stored
        if stored:
            self.history.append(stored)
        group, kind, key = address
        for store in self._stores.values():
            source = store.source
            if (source.kind.name, source.kind.group) != (kind, group):
                continue
            named = source.fields in ("", f"metadata.name={key.name}")
            if stored and named and _selects(source.labels, stored):
                shown = {"metadata": stored["metadata"]} if source.metadata_only else stored
                store.put(entry_from(shown))
            else:
                store.remove(key, None)

    async def served(self, kind: Kind) -> Kind | None:
        return kind if self._serves(kind) else None

    async def get(self, kind: Kind, key: Key) -> Manifest | None:
        stored = self.objects.get((kind.group, kind.name, key))
        return _copy(stored) if stored else None

    async def list(self, kind: Kind, namespace: str, labels: str) -> builtins.list[Manifest]:
        return [
            _copy(stored)
            for (group, name, key), stored in sorted(self.objects.items())
            if (group, name) == (kind.group, kind.name)
            and namespace in ("", key.namespace)
            and stored
            and _selects(labels, stored)
        ]

    async def kind_in_use(self, namespace: str, besides: Collection[Kind]) -> Kind | None:
        ignored = {(kind.group, kind.name) for kind in besides}
        for (group, name, key), found in self.objects.items():
            if found and key.namespace == namespace and (group, name) not in ignored:
                return Kind(found["apiVersion"], name)
        return None

    async def apply(self, kind: Kind, manifest: Manifest, manager: str) -> Manifest:
        address = address_of(manifest)
        live = await self._current(kind, address[2], manifest["metadata"]["resourceVersion"])
        applied = without_metadata(manifest, "resourceVersion", "uid")
        stored = self.put(await self._after_apply(kind, live, applied, manager))
        if self._healthy and (status := healthy_status(stored)):
            stored = self.put({**stored, "status": status})
        self.writes.setdefault(address, Write(live, None)).after = stored
        self.writes[address].applied = applied
        return _copy(stored)

    async def patch(
        self, kind: Kind, key: Key, merge_patch: Manifest, subresource: str = ""
    ) -> Manifest:
        live = await self._current(kind, key, merge_patch["metadata"]["resourceVersion"])
        if live is None:
            raise NotFound(404, f'{kind.resource} "{key.name}" not found')
        patch = without_metadata(merge_patch, "resourceVersion")
        stored = self.put(await self._after_patch(kind, live, patch))
        if not subresource and "finalizers" not in patch["metadata"]:  # Else it is bookkeeping.
            self.writes.setdefault(address_of(live), Write(live, None)).after = stored
        return _copy(stored)

    async def delete(self, kind: Kind, key: Key, uid: str, version: str) -> Manifest | None:
        if live := await self._current(kind, key, version):
            self.writes[address_of(live)] = Write(live, None)
            self.remember(address_of(live), None)
        return None

    def record_event(self, about: Manifest, type: str, reason: str, message: str) -> None:
        self.events.append(RecordedEvent(type, reason, message))

    async def _current(self, kind: Kind, key: Key, version: str) -> Object | None:
        live = await self.get(kind, key)
        if live and live["metadata"]["resourceVersion"] != version:
            raise Conflict(409, f'{kind.resource} "{key.name}" has been modified')
        return Object(live) if live else None

    async def _after_apply(
        self, kind: Kind, live: Object | None, manifest: Manifest, manager: str
    ) -> Manifest:
        # Pruning spares whatever lacks an entry of the operator's.
        managers = [{"manager": manager, "operation": "Apply"}]
        status = {"status": live["status"]} if live and "status" in live else {}
        metadata = {**manifest["metadata"], "managedFields": managers}
        return {**manifest, "metadata": metadata, **status}

    async def _after_patch(self, kind: Kind, live: Object, patch: Manifest) -> Manifest:
        patched: Manifest = merged(live, patch)
        return patched


def _copy(value: Manifest) -> Manifest:
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])


def _selects(selector: str, stored: Object) -> bool:
    """For the selectors that the runtime writes: `key`, `key=value` and `key in (a,b)`."""
    for requirement in _REQUIREMENT.finditer(selector):
        key, value, choices = requirement.groups()
        found = stored.labels.get(key)
        if found is None or value not in (None, found):
            return False
        if choices and found not in choices.split(","):
            return False
    return True
