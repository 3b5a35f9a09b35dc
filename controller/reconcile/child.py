"""A manifest as a step gave it, made into a child: placed, marked and hashed."""

import base64
import hashlib
from dataclasses import dataclass

import msgspec

import controller.marks as marks
from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.objects import Key, Manifest, without_nulls
from controller.names import shorten
from controller.reconcile.drift import is_intact
from controller.reconcile.wiring import Wiring
from controller.watch.entry import Entry
from controller.watch.store import Store

SHARED = "*"  # In place of an owner's name.

# Lower waves are written first and deleted last. What a pod mounts or is confined by precedes it,
# and the server refuses to bind a role that does not exist.
_WAVES = {
    **dict.fromkeys(("Namespace", "CustomResourceDefinition"), 0),
    **dict.fromkeys(("ClusterRole", "Role", "ServiceAccount", "NetworkPolicy"), 1),
    **dict.fromkeys(("ConfigMap", "Secret", "PersistentVolume"), 1),
    **dict.fromkeys(("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), 3),
}
_encode = msgspec.json.Encoder(order="deterministic").encode


def wave_of(store: Store) -> int:
    return _WAVES.get(store.kind.name, 2)


@dataclass(slots=True)
class Owner:
    wiring: Wiring
    key: Key
    uid: str

    def mark(self, shared: bool = False) -> str:
        return (
            f"{self.wiring.owner_prefix}{self.key.namespace}/{SHARED if shared else self.key.name}"
        )


@dataclass(slots=True)
class Child:
    store: Store
    key: Key
    owner_mark: str
    manifest: Manifest
    preserve_data: bool

    def __str__(self) -> str:
        return f"{self.store.kind.name} {self.key.name!r}"

    def body(self, live: Manifest | None) -> tuple[Manifest, int]:
        """What to apply over `live`, and its digest."""
        body = dict(self.manifest)
        if self.preserve_data and live:
            stored = live.get("data") or {}
            body["data"] = {
                name: stored.get(name, new) for name, new in body.get("data", {}).items()
            }
        digest = hashlib.blake2b(_encode(body), digest_size=7).digest()
        annotations = {**body["metadata"]["annotations"], marks.DIGEST: digest.hex()}
        body["metadata"] = {**body["metadata"], "annotations": annotations}
        return body, int.from_bytes(digest)

    def is_settled(self, entry: Entry, live: Manifest) -> bool:
        body, digest = self.body(live)
        if entry.verified != digest:
            wanted = body["metadata"]["annotations"][marks.DIGEST]
            if live["metadata"]["annotations"].get(marks.DIGEST) != wanted:
                return False
            if self.lacks_reference(live) or not is_intact(entry.our_fields, body, live):
                return False
            entry.verified = digest
        return True

    def lacks_reference(self, live: Manifest) -> bool:
        present = live["metadata"].get("ownerReferences", ())
        return any(
            ref not in present for ref in self.manifest["metadata"].get("ownerReferences", ())
        )


def declare(owner: Owner, given: Manifest, keep: bool, shared: bool, preserve_data: bool) -> Child:
    controller = owner.wiring.controller
    encoded = msgspec.json.encode(given)  # Copies it, and turns Structs and tuples into JSON.
    manifest = msgspec.json.decode(encoded)
    if b"null" in encoded:
        manifest = without_nulls(manifest)
    store = _store_for(owner.wiring, manifest)
    metadata = manifest["metadata"]
    key = Key(
        _namespace_for(owner, store, metadata.get("namespace", "")), _name_for(owner, metadata)
    )
    metadata["name"] = key.name
    metadata.pop("namespace", None)
    if key.namespace:
        metadata["namespace"] = key.namespace
    if store.kind.name == "Secret":  # The server does not track who owns `stringData`.
        for name, text in manifest.pop("stringData", {}).items():
            manifest.setdefault("data", {})[name] = base64.b64encode(text.encode()).decode()

    labels = metadata.setdefault("labels", {})
    labels[marks.MANAGED_BY] = "leadline"
    labels[marks.OPERATOR] = controller.operator
    if not shared:
        labels[marks.OWNER] = shorten(owner.key.name.replace(":", "."))
    if keep or shared or (owner.key.namespace and not key.namespace):
        labels[marks.KEEP] = "true" if keep else "false"
    else:
        kind = controller.stored_kind
        reference = {"apiVersion": kind.api_version, "kind": kind.name, "name": owner.key.name}
        metadata["ownerReferences"] = [{**reference, "uid": owner.uid, "controller": True}]
    mark = metadata.setdefault("annotations", {})[marks.OWNED_BY] = owner.mark(shared)
    return Child(store, key, mark, manifest, preserve_data)


def _store_for(wiring: Wiring, manifest: Manifest) -> Store:
    if not isinstance(manifest, dict):
        raise UsageError("ctx.apply takes dicts, one per argument: unpack a list with *")
    if missing := [name for name in ("apiVersion", "kind", "metadata") if name not in manifest]:
        raise UsageError(f"a child given to ctx.apply has no `{missing[0]}`")
    api_version, kind = manifest["apiVersion"], manifest["kind"]
    store = wiring.children.get((api_version.rpartition("/")[0], kind))
    if store is None:
        spelled = f"kinds.{kind}" if hasattr(kinds, kind) else f'Kind("{api_version}", "{kind}")'
        raise UsageError(
            f"controller {wiring.controller.name!r} applies a {kind} but does not own that kind: "
            f"add {spelled} to its `owns=[...]`"
        )
    return store


def _namespace_for(owner: Owner, store: Store, asked: str) -> str:
    if not store.kind.namespaced:
        return ""
    namespace = asked or owner.key.namespace or owner.wiring.controller.child_namespace
    if owner.key.namespace and namespace != owner.key.namespace:
        raise UsageError(
            f"a {store.kind.name} of {owner.key} cannot go to namespace {namespace!r}: "
            "children stay in their owner's"
        )
    if not namespace:
        raise UsageError(f"a {store.kind.name} of a cluster-scoped resource needs a namespace")
    if namespace not in store.scope:
        raise UsageError(f"a {store.kind.name} cannot go to {namespace!r}, which is not watched")
    return namespace


def _name_for(owner: Owner, metadata: Manifest) -> str:
    if "name" in metadata:
        return str(metadata["name"])
    if "generateName" not in metadata:
        raise UsageError("a child given to ctx.apply has no `metadata.name`")
    # Derived rather than random, so that a lost reply or a late cache never makes a second child.
    prefix = metadata.pop("generateName")
    return f"{prefix[:55]}{hashlib.sha256(f'{owner.uid}{prefix}'.encode()).hexdigest()[:8]}"
