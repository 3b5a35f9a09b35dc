"""The objects that a person gives to `-f`, or a test to a recording."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object, without_nulls
from controller.names import is_dns_label
from controller.preview.sandbox import without_metadata
from controller.sdk.controller import Controller
from controller.sdk.decoding import unknown_fields
from controller.sdk.operator import related_kinds
from controller.sdk.resource import Metadata
from controller.sdk.select import has_labels, selector_for
from controller.yamlio import MAX_BYTES, load_documents

_SUFFIXES = (".json", ".yaml", ".yml")
_RESOURCE_FIELDS = ("apiVersion", "kind", "metadata", "spec", "status")
_METADATA_FIELDS = {
    *(field.encode_name for field in msgspec.structs.fields(Metadata)),
    *("deletionGracePeriodSeconds", "finalizers", "generateName", "ownerReferences", "selfLink"),
}


class _Head(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    metadata: Metadata


class _SecretBody(msgspec.Struct, rename="camel"):
    data: dict[str, bytes] = {}
    string_data: dict[str, str] = {}


def read_objects(path: str) -> list[Object]:
    """The objects in a file, in the files of a folder or, for `-`, on standard input."""
    if path != "-" and Path(path).is_dir():
        files = sorted(file for file in Path(path).iterdir() if file.suffix in _SUFFIXES)
        return [found for file in files for found in read_objects(str(file))]
    origin = "standard input" if path == "-" else path
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            documents = load_documents(file.read(MAX_BYTES + 1), origin)
    except OSError as error:
        raise UsageError(f"{origin}: {error.strerror}") from None
    items = list(_unpacked(documents))
    return [
        as_object(item, f"{origin}, object {number}" if len(items) > 1 else origin)
        for number, item in enumerate(items, 1)
    ]


def _unpacked(documents: list[Any]) -> Iterator[Any]:
    for document in documents:
        match document:
            case {"kind": str(kind), "items": list() | None as items} if kind.endswith("List"):
                # The API server's own lists leave the type out of their items.
                implied = {"apiVersion": document.get("apiVersion"), "kind": kind[:-4] or None}
                yield from _unpacked(
                    [implied | i if isinstance(i, dict) else i for i in items or ()]
                )
            case _:
                yield document


def as_object(document: Any, origin: str) -> Object:
    """`document` as the API server would take it in."""
    manifest = without_nulls(document)
    try:
        head = msgspec.convert(manifest, _Head)
        if (head.api_version, head.kind) == ("v1", "Secret"):
            body = msgspec.convert(manifest, _SecretBody)
            data = body.data | {name: text.encode() for name, text in body.string_data.items()}
            manifest.pop("stringData", None)
            manifest["data"] = msgspec.to_builtins(data)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise UsageError(f"{origin}: this is no Kubernetes object: {problem}") from None
    name, namespace = head.metadata.name, head.metadata.namespace
    if name in ("", ".", "..") or "/" in name:
        raise UsageError(f"{origin}: {name!r} cannot be the name of an object")
    if namespace and not is_dns_label(namespace):
        raise UsageError(f"{origin}: {namespace!r} cannot be the name of a namespace")
    return without_metadata(manifest, "managedFields", "resourceVersion")


class Declarations:
    """What controllers make of given objects."""

    def __init__(self, controllers: Sequence[Controller[Any]]) -> None:
        self.controllers = controllers
        declared = [kind for c in controllers for kind in (c.stored_kind, *related_kinds(c))]
        self._kinds = {(kind.group, kind.name): kind for kind in declared}

    def kind_of(self, manifest: Manifest) -> Kind | None:
        return self._kinds.get((manifest["apiVersion"].rpartition("/")[0], manifest["kind"]))

    def assuming(self, served: Iterable[str], lacking: Iterable[str]) -> Callable[[Kind], bool]:
        """Which kinds a cluster serves that cannot be asked: the declared ones, but for groups."""
        groups = dict.fromkeys(served, True) | dict.fromkeys(lacking, False)
        return lambda kind: groups.get(
            kind.group, (kind.group, kind.name) in self._kinds or kind in kinds.BUILT_IN
        )

    def reconciling(self, given: Object) -> list[Controller[Any]]:
        return [
            controller
            for controller in self.controllers
            if controller.stored_kind == self.kind_of(given)
            and has_labels(given.labels, controller.stored_labels)
        ]

    def placed(self, given: Object, namespace: str) -> Object:
        """`given` in its own namespace, else in that one. Refuses what the API server would."""
        kind = self.kind_of(given)
        if kind is None:
            raise UsageError(f"no controller uses {given['kind']!r} of {given['apiVersion']!r}")
        placed = without_metadata(given, "namespace")
        if kind.namespaced:
            placed["metadata"]["namespace"] = given.namespace or namespace
        for controller in self.reconciling(given):
            if problem := _misfit(controller, given):
                raise UsageError(f"{kind.name} {given.name!r}: {problem}")
        return placed

    def expected(self) -> str:
        return " or ".join(dict.fromkeys(map(_subject_of, self.controllers))) or "nothing"


def _misfit(controller: Controller[Any], given: Object) -> str:
    resource = controller.resource
    if resource is None or controller.in_config_maps:
        return ""
    versions = (resource.KIND.version, *resource.DEFINITION.also_served)
    if given["apiVersion"].rpartition("/")[2] not in versions:
        return f"apiVersion {given['apiVersion']!r} is not served; use {resource.KIND.api_version}"
    unknown = [name for name in given if name not in _RESOURCE_FIELDS]
    unknown += (f"metadata.{name}" for name in given["metadata"] if name not in _METADATA_FIELDS)
    # A type with `status=False` describes somebody else's CRD, and perhaps only a part of it.
    unknown += unknown_fields(resource, given) if controller.writes_status else ()
    return ", ".join(f"unknown field {path!r}" for path in unknown)


def _subject_of(controller: Controller[Any]) -> str:
    kind = controller.stored_kind
    labels = selector_for(controller.stored_labels)
    return f"{kind.name} ({kind.api_version}{f', labelled {labels}' if labels else ''})"
