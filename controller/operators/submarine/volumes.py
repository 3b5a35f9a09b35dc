"""Static PersistentVolumes on a host path or an NFS export."""

from typing import NamedTuple

from controller import Manifest, Object, Settings, Stalled, kinds
from controller.operators.submarine.components import Component, manifest
from controller.operators.submarine.resource import Storage

HOSTNAME = "kubernetes.io/hostname"
NAMESPACE_UID = "leadline.dev/namespace-uid"
NODE = "leadline.dev/node"


class Place(NamedTuple):
    """Where one namespace's static volumes lie."""

    storage: Storage
    namespace: str
    namespace_uid: str
    hostname: str  # Of the node that they are pinned to, if any.

    def source(self, component: Component) -> Manifest:
        # Never the allowed path itself: a tenant can mount a claim without our subPath.
        own = f"{self.namespace}-{self.namespace_uid}"
        if self.storage.storage_type == "nfs":
            path = f"{self.storage.nfs_path.rstrip('/')}/{own}"
            return {"nfs": {"server": self.storage.nfs_ip, "path": path}}
        path = f"{self.storage.host_path.rstrip('/')}/{own}/{component.name}"
        return {"hostPath": {"path": path, "type": "DirectoryOrCreate"}}


def check_allowed(storage: Storage, settings: Settings) -> None:
    """Only an exact match will do: under a prefix, a tenant could plant a symbolic link."""
    if storage.storage_type == "host":
        asked, allowed, flag = storage.host_path, settings.submarine_host_path, "host-path"
    else:
        asked = f"{storage.nfs_ip}:{storage.nfs_path}"
        allowed, flag = settings.submarine_nfs_export, "nfs-export"
    if not asked or asked.rstrip("/") not in (place.rstrip("/") for place in allowed):
        raise Stalled(
            "StorageNotAllowed",
            f"spec.storage: {asked!r} is not a place that the administrator has allowed with "
            f"--submarine-{flag}. Ask for it, or remove spec.storage to use a StorageClass",
        )


def conflict(place: Place, component: Component, stored: Object) -> str:
    """How a volume differs from the spec in what is immutable, or nothing."""
    if not place.source(component).items() <= stored["spec"].items():
        return f"the volume {stored.name} lies at {location(stored)}"
    if (node := stored.annotations.get(NODE)) and node != place.storage.node_name:
        return f"the volume {stored.name} is pinned to the node {node!r}"
    return ""


def location(stored: Object) -> str:
    if nfs := stored["spec"].get("nfs"):
        return f"{nfs['server']}:{nfs['path']}"
    return str(stored["spec"]["hostPath"]["path"])


def volume(place: Place, component: Component, claim: Object) -> Manifest:
    annotations = {NAMESPACE_UID: place.namespace_uid}
    spec = {
        **place.source(component),
        "capacity": claim["spec"]["resources"]["requests"],
        "accessModes": claim["spec"]["accessModes"],
        "persistentVolumeReclaimPolicy": "Retain",
        # With the UID, not even a claim of the same name can take it.
        "claimRef": {"namespace": place.namespace, "name": claim.name, "uid": claim.uid},
    }
    if place.hostname:
        annotations[NODE] = place.storage.node_name
        on_node = {"key": HOSTNAME, "operator": "In", "values": [place.hostname]}
        terms = [{"matchExpressions": [on_node]}]
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    name = component.volume(place.namespace)
    return manifest(kinds.PersistentVolume, name, annotations, spec=spec)


def pinned_hostname(stored: Object) -> str:
    [term] = stored["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    return str(term["matchExpressions"][0]["values"][0])
