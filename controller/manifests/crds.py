"""CustomResourceDefinitions."""

from collections.abc import Iterable

from controller.kube.objects import Manifest, without_nulls
from controller.sdk.operator import Operator
from controller.sdk.resource import Column, Resource
from controller.sdk.schema import schema_for


def resources_of(operators: Iterable[Operator]) -> list[type[Resource]]:
    """The custom resources that these operators define."""
    controllers = (controller for operator in operators for controller in operator.controllers)
    return list(dict.fromkeys(c.resource for c in controllers if c.resource and c.writes_status))


def crds_for(operators: Iterable[Operator]) -> list[Manifest]:
    return [crd_for(resource) for resource in resources_of(operators)]


def crd_for(resource: type[Resource]) -> Manifest:
    kind, definition = resource.KIND, resource.DEFINITION
    ready = f'.status.{definition.conditions_field}[?(@.type=="Ready")]'
    standard = [
        Column("Ready", f"{ready}.status"),
        Column("Reason", f"{ready}.reason"),
        Column("Message", f"{ready}.message", wide=True),
        Column("Age", ".metadata.creationTimestamp", "date"),
    ]
    taken = {column.name.lower() for column in definition.columns}
    columns = [*definition.columns, *(c for c in standard if c.name.lower() not in taken)]
    version = {
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": c.name, "type": c.type, "jsonPath": c.path, "priority": int(c.wide) or None}
            for c in columns
        ],
        "schema": {"openAPIV3Schema": schema_for(resource)},
    }
    crd: Manifest = without_nulls(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": kind.resource},
            "spec": {
                "group": kind.group,
                "scope": "Namespaced" if kind.namespaced else "Cluster",
                "names": {
                    "kind": kind.name,
                    "plural": kind.plural,
                    "singular": kind.name.lower(),
                    "shortNames": [name.lower() for name in definition.short_names] or None,
                    "categories": list(definition.categories) or None,
                },
                "versions": [
                    {"name": name, "served": True, "storage": name == kind.version, **version}
                    for name in (kind.version, *definition.also_served)
                ],
            },
        }
    )
    return crd
