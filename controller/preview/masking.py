"""Keeps Secret values out of what is printed, while a change to one still shows."""

import base64
import re
from collections.abc import Iterable, Sequence
from typing import Any

import controller.marks as marks
from controller.kube.objects import Manifest, Object
from controller.telemetry.redaction import Redactor

MASK = "***"

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_HASH = re.compile(r"(\w+[:-])?[0-9a-f]{8,}")


class Masker:
    def __init__(self, objects: Sequence[Object]) -> None:
        """`objects` are all that the passes may have seen, in every version."""
        self._redactor = Redactor()
        self._has_secrets = False
        # A value that is part of a name, as a database's user often is, is public already.
        names = " ".join({f"{o.namespace} {o.name}" for o in objects}).encode()
        for secret in (o for o in objects if o["kind"] == "Secret"):
            self._has_secrets = True
            data = secret.get("data") or {}
            hidden = {k: v for k, v in data.items() if base64.b64decode(v) not in names}
            self._redactor.note({"kind": "Secret", "data": hidden})

    def mask(self, manifest: Manifest) -> Manifest:
        masked: Manifest = self._without_hashes(self._redactor.scrub(manifest))
        if masked["kind"] == "Secret":
            if "data" in masked:
                masked["data"] = dict.fromkeys(masked["data"], MASK)
            if _LAST_APPLIED in masked["metadata"].get("annotations", ()):
                masked["metadata"]["annotations"][_LAST_APPLIED] = MASK
        return masked

    def mask_both(self, before: Manifest | None, after: Manifest | None) -> tuple[Any, Any]:
        old, new = (self.mask(side) if side else None for side in (before, after))
        return _told_apart(old, new, before, after)

    def _without_hashes(self, value: Any, parent: str = "") -> Any:
        """A checksum that restarts pods when a Secret changes would let a password be guessed."""
        if isinstance(value, list):
            return [self._without_hashes(item) for item in value]
        if not isinstance(value, dict):
            return value
        if parent != "annotations":
            return {key: self._without_hashes(item, key) for key, item in value.items()}
        return {
            key: MASK if self._has_secrets and _HASH.fullmatch(str(text)) else text
            for key, text in value.items()
            if key != marks.DIGEST
        }


def _told_apart(old: Any, new: Any, raw_old: Any, raw_new: Any) -> tuple[Any, Any]:
    if isinstance(old, dict) and isinstance(new, dict):
        places: Iterable[Any] = old.keys() & new.keys()
    elif isinstance(old, list) and isinstance(new, list):
        places = range(min(len(old), len(new)))
    elif old == new and raw_old != raw_new:
        return f"{old} (before)", f"{new} (after)"
    else:
        return old, new
    for at in places:
        old[at], new[at] = _told_apart(old[at], new[at], raw_old[at], raw_new[at])
    return old, new
