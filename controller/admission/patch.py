"""The JSON Patch (RFC 6902) from one document to another."""

from typing import Any

from controller.kube.objects import Manifest


def json_patch(before: Any, after: Any) -> list[Manifest]:
    operations: list[Manifest] = []
    if before != after:
        _diff(before, after, "", operations)
    return operations


def _diff(before: Any, after: Any, path: str, operations: list[Manifest]) -> None:
    if isinstance(before, dict) and isinstance(after, dict):
        _diff_dicts(before, after, path, operations)
    elif isinstance(before, list) and isinstance(after, list):
        _diff_lists(before, after, path, operations)
    else:
        operations.append({"op": "replace", "path": path, "value": after})


def _diff_dicts(before: Manifest, after: Manifest, path: str, operations: list[Manifest]) -> None:
    for key in before:
        if key not in after:
            operations.append({"op": "remove", "path": _member(path, key)})
    for key, value in after.items():
        if key not in before:
            operations.append({"op": "add", "path": _member(path, key), "value": value})
        elif value != before[key]:
            _diff(before[key], value, _member(path, key), operations)


def _diff_lists(before: list[Any], after: list[Any], path: str, operations: list[Manifest]) -> None:
    # Without the common end, an insertion or a removal shifts nothing that follows it.
    old, new = len(before), len(after)
    while old and new and old != new and before[old - 1] == after[new - 1]:
        old, new = old - 1, new - 1
    for index in range(min(old, new)):
        if before[index] != after[index]:
            _diff(before[index], after[index], f"{path}/{index}", operations)
    for index in reversed(range(new, old)):
        operations.append({"op": "remove", "path": f"{path}/{index}"})
    for index in range(old, new):
        operations.append({"op": "add", "path": f"{path}/{index}", "value": after[index]})


def _member(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
