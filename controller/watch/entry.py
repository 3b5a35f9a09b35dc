"""One cached object."""

import sys
from functools import lru_cache

import msgspec

import controller.marks as marks
from controller.kube.objects import Key, Manifest


class Entry(msgspec.Struct, gc=False):
    """The object stays JSON, a fifth of the size of its dicts, until somebody reads it."""

    key: Key
    version: int
    json: bytes  # Without apiVersion, kind and managedFields.
    owner: str = ""  # The OWNED_BY annotation.
    our_fields: bytes = b""  # The part of managedFields that an operator applied.
    verified: int = 0  # The digest of a manifest that this version is known to satisfy.

    def decode(self) -> Manifest:
        decoded: Manifest = msgspec.json.decode(self.json)
        return decoded


def entry_from(manifest: Manifest) -> Entry:
    metadata = dict(manifest["metadata"])
    managers = metadata.pop("managedFields", None)
    compact = {**manifest, "metadata": metadata}
    compact.pop("apiVersion", None)
    compact.pop("kind", None)
    annotations = metadata.get("annotations")
    owner = annotations.get(marks.OWNED_BY, "") if annotations else ""
    return Entry(
        Key(sys.intern(metadata.get("namespace", "")), metadata["name"]),
        int(metadata["resourceVersion"]),
        msgspec.json.encode(compact),
        owner,
        _our_fields(managers) if owner and managers else b"",
    )


def _our_fields(managers: list[Manifest]) -> bytes:
    for manager in managers:
        ours = manager.get("manager", "").startswith(marks.FIELD_MANAGER_PREFIX)
        if ours and manager["operation"] == "Apply":
            fields = manager.get("fieldsV1", {})
            # The owner's UID is all that sets one child's fields apart from its siblings'.
            metadata = {**fields.get("f:metadata", {}), "f:ownerReferences": {}}
            return _shared(msgspec.json.encode({**fields, "f:metadata": metadata}))
    return b""


@lru_cache(maxsize=1024)
def _shared(value: bytes) -> bytes:
    return value
