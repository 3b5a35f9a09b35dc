"""PersistentVolumeClaims, most of whose terms can never change."""

import re
from decimal import Decimal
from typing import NamedTuple

from controller import Manifest, Object, kinds
from controller.operators.submarine.components import Component, manifest, with_data
from controller.operators.submarine.resource import Submarine

HOLDER = "leadline.dev/submarine"
# Tells a class that we named, and so must go on naming, from the default that the server put in.
_NAMED_CLASS = "leadline.dev/storage-class"

_UNITS: dict[str, Decimal | int] = {"m": Decimal("0.001"), "": 1, "k": 1000}
_UNITS |= {prefix: 1000**power for power, prefix in enumerate("MGTPE", 2)}
_UNITS |= {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", 1)}


class Terms(NamedTuple):
    size: str
    access_modes: list[str]
    static: bool
    storage_class: str


def wanted_terms(submarine: Submarine, component: Component) -> Terms:
    storage = submarine.spec.storage
    static = storage.storage_type is not None
    return Terms(
        with_data(submarine.spec)[component].storage_size,
        [storage.access_mode or ("ReadWriteMany" if static else "ReadWriteOnce")],
        static,
        "" if static else storage.storage_class_name,
    )


def stored_terms(component: Component, stored: Object) -> Terms:
    spec = stored["spec"]
    return Terms(
        spec["resources"]["requests"]["storage"],
        spec["accessModes"],
        spec.get("volumeName") == component.volume(stored.namespace),
        spec.get("storageClassName", "") if _NAMED_CLASS in stored.annotations else "",
    )


def conflict(submarine: Submarine, component: Component, stored: Object) -> str:
    """How a claim differs from the spec in what is immutable, or nothing."""
    wanted, has = wanted_terms(submarine, component), stored_terms(component, stored)
    storage_class = stored["spec"].get("storageClassName", "")
    if wanted.static != has.static:
        source = "a static volume" if has.static else "a StorageClass"
        return f"the claim {stored.name} has its storage from {source}"
    if wanted.storage_class not in ("", storage_class):
        return f"the claim {stored.name} has the StorageClass {storage_class!r}"
    if submarine.spec.storage.access_mode and wanted.access_modes != has.access_modes:
        return f"the claim {stored.name} has the access mode {', '.join(has.access_modes)}"
    return ""


def claim(submarine: Submarine, component: Component, terms: Terms) -> Manifest:
    annotations = {HOLDER: submarine.name}
    spec: Manifest = {
        "accessModes": terms.access_modes,
        "resources": {"requests": {"storage": terms.size}},
    }
    if terms.static:
        spec |= {"storageClassName": "", "volumeName": component.volume(submarine.namespace)}
    elif terms.storage_class:
        spec["storageClassName"] = annotations[_NAMED_CLASS] = terms.storage_class
    return manifest(kinds.PersistentVolumeClaim, component.claim, annotations, spec=spec)


def in_bytes(size: str) -> int:
    """Reads a size from a spec, and one as the API server spells it."""
    number = re.sub(r"[A-Za-z]+$", "", size)
    return int(Decimal(number) * _UNITS[size[len(number) :]])
