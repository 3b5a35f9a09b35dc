"""The structural OpenAPI schema of a resource, from its types."""

import ast
import inspect
import itertools
import re
import textwrap
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect as types

from controller.errors import UsageError
from controller.kube.objects import Manifest, without_nulls
from controller.sdk.resource import Resource

_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
_TEXT_FORMATS = {
    types.BytesType: "byte",
    types.DateTimeType: "date-time",
    types.DateType: "date",
    types.UUIDType: "uuid",
}
# Python's, but not Go's: lookaround, backreferences, atomic groups and \Z.
_NOT_IN_RE2 = re.compile(r"(?<!\\)(\\\\)*(\(\?(<?[=!]|P=|>)|\\[1-9Z])")
_CONDITIONS = {
    "type": "array",
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["type"],
    "items": {
        "type": "object",
        "required": ["type", "status"],
        "properties": {
            "type": {"type": "string"},
            "status": {"type": "string", "enum": ["True", "False", "Unknown"]},
            "reason": {"type": "string"},
            "message": {"type": "string"},
            "observedGeneration": {"type": "integer", "format": "int64"},
            "lastTransitionTime": {"type": "string", "format": "date-time"},
        },
    },
}


def schema_for(resource: type[Resource], *, described: bool = True) -> Manifest:
    """Raises `UsageError`, naming the field, for a type that Kubernetes cannot express."""
    name = resource.__name__
    try:
        info = types.type_info(resource)
    except (TypeError, NameError) as error:
        raise UsageError(f"{_failing_field(resource, name)}: {error}") from None
    assert isinstance(info, types.StructType)
    fields = {field.name: field for field in info.fields}
    if extra := sorted(fields.keys() - {"metadata", "spec", "status"}):
        raise UsageError(f"{name}.{extra[0]}: a resource has only a spec and a status")
    schema: Manifest = {"type": "object", "properties": {}}
    if described and resource.__doc__:
        schema["description"] = inspect.cleandoc(resource.__doc__)
    if "spec" in fields:
        spec = _Builder(described, defaults=True).build(fields["spec"].type, f"{name}.spec")
        schema["properties"]["spec"] = spec
        if spec.get("required"):
            schema["required"] = ["spec"]
        else:
            spec["default"] = _defaults_in(spec)
    status: Manifest = {"type": "object"}
    if "status" in fields:
        status = _Builder(described, defaults=False).build(fields["status"].type, f"{name}.status")
        if "properties" not in status:
            raise UsageError(f"{name}.status must be a Struct")
        if required := status.get("required"):
            raise UsageError(f"{name}.status.{required[0]} needs a default: a status starts empty")
    ours = {
        "observedGeneration": {"type": "integer", "format": "int64"},
        resource.DEFINITION.conditions_field: _CONDITIONS,
    }
    if taken := sorted(ours.keys() & status.get("properties", {})):
        raise UsageError(f"{name}.status.{taken[0]} is written by Leadline; leave it out")
    status["properties"] = status.get("properties", {}) | ours
    status["default"] = {"observedGeneration": -1}  # So that a new resource never looks finished.
    schema["properties"]["status"] = status
    return schema


def _failing_field(struct: type[msgspec.Struct], path: str) -> str:
    """msgspec refuses a whole type without saying where."""
    for name, annotation in inspect.get_annotations(struct).items():
        try:
            types.type_info(annotation)
        except (TypeError, NameError):
            nested = isinstance(annotation, type) and issubclass(annotation, msgspec.Struct)
            return _failing_field(annotation, f"{path}.{name}") if nested else f"{path}.{name}"
    return path


class _Builder:
    def __init__(self, described: bool, defaults: bool) -> None:
        self._described = described
        self._defaults = defaults
        self._enclosing: list[type] = []

    def build(self, info: types.Type, path: str) -> Manifest:
        schema = self._build(info, path)
        return {key: value for key, value in schema.items() if value is not None}

    def _build(self, info: types.Type, path: str) -> Manifest:
        match info:
            case types.Metadata():
                extra = dict(info.extra_json_schema or {})
                if examples := extra.pop("examples", None):
                    extra["example"] = examples[0]
                return self.build(info.type, path) | extra
            case types.AnyType():
                return dict(_ANYTHING)
            case types.BoolType():
                return {"type": "boolean"}
            case types.IntType() | types.FloatType():
                return _number(info)
            case types.StrType():
                if found := _NOT_IN_RE2.search(info.pattern or ""):
                    raise UsageError(f"{path}: a CRD's pattern is RE2, which has no {found[2]}")
                return {
                    "type": "string",
                    "minLength": info.min_length,
                    "maxLength": info.max_length,
                    "pattern": info.pattern,
                }
            case types.EnumType():
                return _choice([member.value for member in info.cls], path)
            case types.LiteralType():
                return _choice(list(info.values), path)
            case types.CollectionType():
                items = self.build(info.item_type, f"{path}[]")
                bounds = {"minItems": info.min_length, "maxItems": info.max_length}
                return {"type": "array", "items": items, **bounds}
            case types.DictType(key_type=types.StrType() | types.AnyType()):
                values = self.build(info.value_type, f"{path}[]")
                return {
                    "type": "object",
                    **(_ANYTHING if values == _ANYTHING else {"additionalProperties": values}),
                    "minProperties": info.min_length,
                    "maxProperties": info.max_length,
                }
            case types.UnionType():
                return self._union(info, path)
            case types.StructType():
                return self._struct(info, path)
        if text_format := _TEXT_FORMATS.get(type(info)):
            return {"type": "string", "format": text_format}
        named = info.cls.__name__ if isinstance(info, types.CustomType) else type(info).__name__
        raise UsageError(
            f"{path}: a CRD cannot express {named.removesuffix('Type')}. Use a Struct, str, int, "
            "float, bool, Literal, Enum, datetime, list, dict with str keys, or Any"
        )

    def _union(self, info: types.UnionType, path: str) -> Manifest:
        members = [self.build(t, path) for t in info.types if not isinstance(t, types.NoneType)]
        if len(members) == 1:
            return members[0]
        if sorted(member.get("type", "") for member in members) == ["integer", "string"]:
            return members[0] | members[1] | {"type": None, "x-kubernetes-int-or-string": True}
        raise UsageError(f"{path}: a CRD can express no union but `int | str` and `X | None`")

    def _struct(self, info: types.StructType, path: str) -> Manifest:
        if info.cls in self._enclosing:
            raise UsageError(f"{path}: a CRD cannot express {info.cls.__name__} containing itself")
        self._enclosing.append(info.cls)
        docs = _field_docs(info.cls) if self._described else {}
        properties = {}
        annotations = {field.name: field.type for field in msgspec.structs.fields(info.cls)}
        for field in info.fields:
            schema = properties[field.encode_name] = self.build(field.type, f"{path}.{field.name}")
            if field.name in docs:
                schema["description"] = docs[field.name]
            if self._defaults and (default := _default(field, schema)) is not None:
                schema["default"] = default
                try:
                    msgspec.convert(default, annotations[field.name])
                except msgspec.ValidationError as error:
                    raise UsageError(f"{path}.{field.name}: wrong default: {error}") from None
        self._enclosing.pop()
        described = self._described and info.cls.__doc__
        return {
            "type": "object",
            "description": inspect.cleandoc(described) if described else None,
            "required": [field.encode_name for field in info.fields if field.required] or None,
            "properties": properties,
        }


def _number(info: types.IntType | types.FloatType) -> Manifest:
    return {
        "type": "integer" if isinstance(info, types.IntType) else "number",
        "minimum": info.ge if info.gt is None else info.gt,
        "exclusiveMinimum": info.gt is not None or None,
        "maximum": info.le if info.lt is None else info.lt,
        "exclusiveMaximum": info.lt is not None or None,
        "multipleOf": info.multiple_of,
    }


def _choice(values: list[Any], path: str) -> Manifest:
    for python_type, name in ((str, "string"), (bool, "boolean"), (int, "integer")):
        if all(isinstance(value, python_type) for value in values):
            return {"type": name, "enum": values}
    raise UsageError(f"{path}: the choices must be all strings or all integers")


def _defaults_in(schema: Manifest) -> Manifest:
    """`{}` would not do: the server tries rules on a default before it fills in the inner ones."""
    properties = schema.get("properties", {})
    return {name: inner["default"] for name, inner in properties.items() if "default" in inner}


def _default(field: types.Field, schema: Manifest) -> Any:
    if field.default_factory is not msgspec.NODEFAULT:
        if isinstance(field.default_factory, msgspec.StructMeta):
            return _defaults_in(schema)
        value = field.default_factory()
    else:
        value = None if field.default is msgspec.NODEFAULT else field.default
    plain = without_nulls(msgspec.json.decode(msgspec.json.encode(value)))
    return None if plain in ([], {}) else plain


@cache
def _field_docs(struct: type) -> dict[str, str]:
    """The string under each field. Python does not keep it, so it is read from the source."""
    docs = {}
    for cls in reversed(struct.__mro__):
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
        except (OSError, SyntaxError, TypeError):
            continue
        assert isinstance(definition, ast.ClassDef)
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                    docs[name] = inspect.cleandoc(text)
    return docs
