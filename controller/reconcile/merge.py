"""JSON merge patches."""

from typing import Any

from controller.kube.objects import Manifest


def merge_difference(old: Manifest, new: Manifest) -> Manifest:
    """The merge patch that turns `old` into `new`."""
    patch: Manifest = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        before = old.get(name)
        if value != before:
            both_maps = isinstance(value, dict) and isinstance(before, dict)
            patch[name] = merge_difference(old[name], value) if both_maps else value
    return patch


def merged(target: Any, patch: Any) -> Any:
    """`target` after a merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(result.get(name), value)
    return result
