"""From a stored object to the entity that a step receives."""

import hashlib
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from controller.errors import UsageError
from controller.kube.objects import Manifest, without_nulls
from controller.sdk.outcomes import Stalled
from controller.sdk.resource import Resource

R = TypeVar("R", bound=Resource)

CONFIG_KEY = "config"
MAX_CONFIG_BYTES = 256 * 2**10

_ORIGIN = f"data.{CONFIG_KEY}"
_REMEMBERED_BYTES = 16 * 2**20
_REMEMBERED_TEXTS = 4096
# Identity comes from the metadata alone, so a body that repeats it is not believed.
_IDENTITY = ("spec.name", "spec.namespace")


class Unreadable(Stalled):
    """The object is there, but does not fit its type."""

    def __init__(self, message: str) -> None:
        super().__init__("InvalidSpec", message)


def decode_resource(resource: type[R], manifest: Manifest) -> R:
    given = {"spec": {}, "status": {}, **manifest}
    try:
        return msgspec.convert(given, resource)
    except msgspec.ValidationError as error:
        if manifest.get("status"):  # The status is ours to write, so a broken one is no obstacle.
            return decode_resource(resource, {**manifest, "status": {}})
        raise Unreadable(str(error).replace("`$.", "`")) from None


def decode_config_map(resource: type[R], config_map: Manifest) -> R:
    text = (config_map.get("data") or {}).get(CONFIG_KEY)
    if text is None:
        raise Unreadable(f"the ConfigMap has no key `{CONFIG_KEY}` under `data`")
    spec = _specs.read(resource, text.encode())
    if isinstance(spec, str):
        raise Unreadable(spec)
    manifest = {"metadata": config_map["metadata"], "spec": msgspec.json.decode(spec)}
    try:
        return decode_resource(resource, manifest)
    except Unreadable as error:
        problem = str(error).removesuffix(" - at `spec`").replace("`spec.", "`")
        raise Unreadable(f"{_ORIGIN}: {problem}") from None


def _parse_spec(resource: type[Resource], text: bytes) -> bytes | str:
    """The spec as JSON, or what is wrong with it."""
    from controller.yamlio import load_documents  # Most operators never need a YAML parser.

    if len(text) > MAX_CONFIG_BYTES:
        return f"{_ORIGIN} is larger than the limit of {MAX_CONFIG_BYTES >> 10} KiB"
    try:
        documents = load_documents(text, _ORIGIN)
    except UsageError as error:
        return str(error)
    if len(documents) > 1:
        return f"{_ORIGIN} holds {len(documents)} YAML documents instead of one"
    spec = documents[0] if documents else {}
    if unknown := [f for f in unknown_fields(resource, {"spec": spec}) if f not in _IDENTITY]:
        return f"{_ORIGIN}: Unknown field `{unknown[0].removeprefix('spec.')}`"
    # A key without a value means the default, as it does in a custom resource.
    return msgspec.json.encode(without_nulls(spec))


class _Specs:
    """Parsing YAML holds up every tenant, so a costly text is parsed once, not at every read."""

    def __init__(self) -> None:
        self._parsed: dict[tuple[type, bytes], bytes | str] = {}  # The longest unused come first.
        self._size = 0

    def read(self, resource: type[Resource], text: bytes) -> bytes | str:
        if len(text) < 1024 and b"*" not in text:  # Short, and no alias can make it long.
            return _parse_spec(resource, text)
        key = resource, hashlib.blake2b(text, digest_size=16).digest()
        spec = self._parsed.pop(key, None)
        if spec is None:
            spec = _parse_spec(resource, text)
            self._size += len(spec)
        self._parsed[key] = spec
        while self._size > _REMEMBERED_BYTES or len(self._parsed) > _REMEMBERED_TEXTS:
            self._size -= len(self._parsed.pop(next(iter(self._parsed))))
        return spec


_specs = _Specs()


def unknown_fields(resource: type[Resource], manifest: Manifest) -> list[str]:
    """The paths in a spec that the type does not have: typing errors, as a rule."""
    return _unknown(_spec_type(resource), manifest.get("spec"), "spec")


@cache
def _spec_type(resource: type[Resource]) -> types.Type:
    specs = [field.type for field in msgspec.structs.fields(resource) if field.name == "spec"]
    return types.type_info(specs[0] if specs else Any)


def _unknown(info: types.Type, value: Any, path: str) -> list[str]:
    match info, value:
        case types.Metadata(type=inner), _:
            return _unknown(inner, value, path)
        case types.UnionType(types=members), _:
            return [found for member in members for found in _unknown(member, value, path)]
        case types.CollectionType(item_type=item), list():
            return [f for i, v in enumerate(value) for f in _unknown(item, v, f"{path}[{i}]")]
        case types.DictType(value_type=item), dict():
            return [f for k, v in value.items() for f in _unknown(item, v, f"{path}.{k}")]
        case types.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            return [
                found
                for k, v in value.items()
                for found in (
                    _unknown(known[k], v, f"{path}.{k}") if k in known else [f"{path}.{k}"]
                )
            ]
    return []
