"""From a stored object to the entity that a step receives."""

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
    from controller.yamlio import load_documents  # Most operators never need a YAML parser.

    text = (config_map.get("data") or {}).get(CONFIG_KEY)
    if text is None:
        raise Unreadable(f"the ConfigMap has no key `{CONFIG_KEY}` under `data`")
    try:
        documents = load_documents(text, f"data.{CONFIG_KEY}")
    except UsageError as error:
        raise Unreadable(str(error)) from None
    if len(documents) > 1:
        raise Unreadable(f"data.{CONFIG_KEY} holds {len(documents)} YAML documents instead of one")
    manifest = {"metadata": config_map["metadata"], "spec": documents[0] if documents else {}}
    try:
        if unknown := [f for f in unknown_fields(resource, manifest) if f not in _IDENTITY]:
            raise Unreadable(f"Unknown field `{unknown[0]}`")
        # A key without a value means the default, as it does in a custom resource.
        return decode_resource(resource, without_nulls(manifest))
    except Unreadable as error:
        problem = str(error).removesuffix(" - at `spec`").replace("`spec.", "`")
        raise Unreadable(f"data.{CONFIG_KEY}: {problem}") from None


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
