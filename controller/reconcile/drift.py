"""Whether a child still holds what we applied.

Comparing values would fail on everything that the server defaults or normalises. But whoever
changes or removes a field takes it out of our entry in managedFields, so a child is intact as
long as that entry names every field of our manifest.
"""

from typing import Any

import msgspec

from controller.kube.objects import Manifest

_NOT_TRACKED = ("apiVersion", "kind", "metadata", "status")


def is_intact(our_fields: bytes, wanted: Manifest, live: Manifest) -> bool:
    if not our_fields:
        return False
    tracked = {name: value for name, value in wanted.items() if name not in _NOT_TRACKED}
    tracked["metadata"] = {name: wanted["metadata"][name] for name in ("labels", "annotations")}
    return _holds(msgspec.json.decode(our_fields), tracked, live)


def _holds(fields: Manifest, wanted: Any, live: Any) -> bool:
    if not fields:
        # Either an atomic value, or a map of which we have lost every key.
        return not isinstance(wanted, dict) or _contains(live or {}, wanted)
    if isinstance(wanted, dict):
        live = live if isinstance(live, dict) else {}
        return all(
            _holds(fields[f"f:{name}"], value, live.get(name))
            if f"f:{name}" in fields
            else value in ([], {}) and not live.get(name)
            for name, value in wanted.items()
        )
    if isinstance(wanted, list):
        members = [
            (msgspec.json.decode(name[2:]), sub) for name, sub in fields.items() if name != "."
        ]
        return all(_holds_item(members, item, live or []) for item in wanted)
    return True


def _holds_item(members: list[tuple[Any, Manifest]], wanted: Any, live: list[Any]) -> bool:
    if not isinstance(wanted, dict):
        return any(member == wanted for member, _ in members)
    for key, fields in members:
        # We may have left a part of the key, such as a port's protocol, to its default.
        if all(wanted.get(name, value) == value for name, value in key.items()):
            twin: Manifest = next((item for item in live if key.items() <= item.items()), {})
            if _holds(fields, wanted, twin):
                return True
    return False


def _contains(live: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(_contains(live.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(live) == len(wanted) and all(map(_contains, live, wanted))
    return bool(live == wanted or (live is None and not wanted))  # The server omits empty values.
