"""Typed custom resources."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, dataclass_transform, get_args

import msgspec
from msgspec import Meta, field

from controller.errors import UsageError
from controller.kube.kind import Kind
from controller.kube.objects import Key
from controller.names import is_dns_label, is_dns_subdomain

ColumnType = Literal["string", "integer", "number", "boolean", "date"]


def rule(expression: str, message: str) -> Meta:
    """A CEL rule for the API server: `Annotated[int, rule("self % 2 == 1", "be odd")]`."""
    validation = {"rule": expression, "message": message}
    return Meta(extra_json_schema={"x-kubernetes-validations": [validation]})


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`, such as `Column("Image", ".spec.image")`."""

    name: str
    path: str
    type: ColumnType = "string"
    wide: bool = False  # Shown only with `-o wide`.

    def __post_init__(self) -> None:
        if not self.path.startswith("."):
            raise UsageError(f"column {self.name!r} needs a path such as '.spec.image'")
        if self.type not in get_args(ColumnType):
            raise UsageError(f"column {self.name!r} needs one of the types {get_args(ColumnType)}")


@dataclass(frozen=True)
class Definition:
    """What a resource's CRD says besides its kind and schema."""

    short_names: Sequence[str] = ()
    categories: Sequence[str] = ()
    columns: Sequence[Column] = ()
    also_served: Sequence[str] = ()
    conditions_field: str = "conditions"


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class _StructMeta(msgspec.StructMeta):
    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any
    ) -> Any:
        # msgspec does not pass kw_only on to subclasses, and fields should come in any order.
        return super().__new__(cls, name, bases, body, **{"kw_only": True, **options})


# Again, or mypy would go by msgspec's own and insist on the order of fields.
@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Struct(msgspec.Struct, metaclass=_StructMeta, rename="camel"):
    """Part of a resource. Fields are snake_case in Python and camelCase in the cluster."""


class Metadata(Struct):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: str = ""
    deletion_timestamp: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


class _ResourceMeta(_StructMeta):
    def __new__(
        cls,
        name: str,
        bases: tuple[type, ...],
        body: dict[str, Any],
        *,
        group: str = "",
        version: str = "v1",
        kind: str = "",
        plural: str = "",
        namespaced: bool = True,
        **definition: Any,
    ) -> Any:
        if any(isinstance(base, cls) for base in bases):
            group = group.removesuffix("/")
            if "." not in group or not is_dns_subdomain(group):
                raise UsageError(
                    f'{name} needs a group with a dot: class {name}(Resource, group="example.com")'
                )
            body["KIND"] = Kind(f"{group}/{version}", kind or name, plural.lower(), namespaced)
            body["DEFINITION"] = _definition_of(name, body["KIND"], definition)
        return super().__new__(cls, name, bases, body)


def _definition_of(name: str, kind: Kind, options: dict[str, Any]) -> Definition:
    defaults = {option.name: option.default for option in fields(Definition)}
    for option, value in options.items():
        if option not in defaults:
            known = ", ".join(["group", "version", "kind", "plural", "namespaced", *defaults])
            raise UsageError(f"{name} cannot take {option!r}; a Resource takes {known}")
        if defaults[option] == () and not isinstance(value, list | tuple):
            raise UsageError(f"{name}: {option} must be a list")
    definition = Definition(**options)
    names = (kind.name, *definition.short_names)
    versions = (kind.version, *definition.also_served)
    for word in (*map(str.lower, names), kind.plural, *versions, *definition.categories):
        if not (is_dns_label(word) and word[0].isalpha()):
            raise UsageError(f"{name}: {word!r} must be a letter, then letters, digits and '-'")
    return definition


class Resource(Struct, metaclass=_ResourceMeta):
    """A custom resource: give it a `spec` and, if steps report anything, a `status`.

    The class takes `group`, and optionally `version` ("v1"), `kind` (the class's name), `plural`,
    `namespaced` (True), `short_names`, `categories`, `columns`, `also_served` (further versions
    with the same schema) and `conditions_field` (where in the status the conditions go).
    """

    KIND: ClassVar[Kind]
    DEFINITION: ClassVar[Definition]

    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        """Empty for a cluster-scoped resource."""
        return self.metadata.namespace

    @property
    def key(self) -> Key:
        return Key(self.metadata.namespace, self.metadata.name)


def kind_of(subject: Kind | type[Resource]) -> Kind:
    return subject if isinstance(subject, Kind) else subject.KIND
