"""Carries the edits of a typed resource over to the document that it was read from.

Encoding the resource again would drop the fields that its class does not know, and write out the
defaults that it does.
"""

from functools import cache
from typing import Any

import msgspec
from msgspec import NODEFAULT, Struct, to_builtins

from controller.kube.objects import Manifest

_fields = cache(msgspec.structs.fields)


class Edits:
    """Make it before the resource is edited."""

    def __init__(self, resource: Struct, document: Manifest) -> None:
        self._resource = resource
        # Each struct, with its part of the document and its first value: it may move in a list.
        self._origins: dict[int, tuple[Struct, Any, Any]] = {}
        self._remember(resource, document, to_builtins(resource))

    def document(self) -> Manifest:
        edited: Manifest = self._merge(self._resource, None, None)
        return edited

    def _remember(self, value: Any, given: Any, first: Any) -> None:
        if isinstance(value, Struct):
            self._origins[id(value)] = (value, given, first)
            parts = [(f.encode_name, getattr(value, f.name)) for f in _fields(type(value))]
        elif isinstance(value, dict):
            parts = list(value.items())
        elif isinstance(value, list | tuple):
            parts = list(enumerate(value))  # type: ignore[arg-type]
        else:
            return
        for key, part in parts:
            self._remember(part, _at(given, key), _at(first, key))

    def _merge(self, value: Any, given: Any, first: Any) -> Any:
        """`given` and `first` describe what stood in this place before."""
        if isinstance(value, Struct):
            _, given, first = self._origins.get(id(value), (value, given, first))
            return self._merge_struct(value, given, first)
        if isinstance(value, dict):
            return {k: self._merge(v, _at(given, k), _at(first, k)) for k, v in value.items()}
        if isinstance(value, list | tuple):
            if not (isinstance(first, list) and len(first) == len(value)):
                given = first = None  # Positions say nothing now.
            return [self._merge(v, _at(given, i), _at(first, i)) for i, v in enumerate(value)]
        return to_builtins(value)

    def _merge_struct(self, value: Struct, given: Any, first: Any) -> Manifest:
        merged = dict(given) if isinstance(given, dict) else {}
        current = to_builtins(value)
        for field in _fields(type(value)):
            key, now = field.encode_name, current.get(field.encode_name)
            was = _at(first, key) if given is not None else _default(field)
            if now == was:
                continue
            if now is None:
                merged.pop(key, None)
            else:
                merged[key] = self._merge(getattr(value, field.name), _at(given, key), was)
        return merged


def _default(field: msgspec.structs.FieldInfo) -> Any:
    default = field.default if field.default_factory is NODEFAULT else field.default_factory()
    return None if default is NODEFAULT or default is msgspec.UNSET else to_builtins(default)


def _at(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        return container.get(key)
    is_item = isinstance(container, list) and isinstance(key, int) and key < len(container)
    return container[key] if is_item else None
