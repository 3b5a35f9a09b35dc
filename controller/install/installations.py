"""Which installations a cluster holds, and what each of them serves."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from controller.errors import LeadlineError
from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.errors import Forbidden
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.marks import INSTANCE

# The chart sets both: the label on every object, the annotation on its pods and CRDs.
INSTALLED_IN = "leadline.dev/installed-in"
RECORD = "leadline.dev/installation"

RELEASE = "app.kubernetes.io/instance"
OLM_TARGETS = "olm.targetNamespaces"
_NAME_LABEL = "kubernetes.io/metadata.name"


class Refused(LeadlineError):
    """The cluster's state rules the command out. Nothing has been changed."""


class Requirement(msgspec.Struct, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def admits(self, value: str | None) -> bool:
        found = value in self.values if self.operator.endswith("In") else value is not None
        return found == (self.operator in ("In", "Exists"))


@dataclass(frozen=True)
class Scope:
    """Requirements on a namespace's labels. With none, it holds every namespace."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, names: Iterable[str]) -> "Scope":
        return cls((Requirement(_NAME_LABEL, "In", tuple(names)),))

    @property
    def names(self) -> tuple[str, ...] | None:
        """The namespaces, if they are listed."""
        match self.requirements:
            case [Requirement(key, "In", names)] if key == _NAME_LABEL:
                return names
        return None

    async def holds(self, client: Client, namespace: str) -> bool:
        labels = {_NAME_LABEL: namespace}
        if any(requirement.key != _NAME_LABEL for requirement in self.requirements):
            found = await client.get(kinds.Namespace, "", namespace)
            labels |= Object(found).labels if found else {}
        return all(r.admits(labels.get(r.key)) for r in self.requirements)

    async def shared_with(self, client: Client, other: "Scope") -> str:
        """Say which namespaces both hold. Two selectors share any that could match both."""
        for listed, rest in ((self, other), (other, self)):
            if listed.names is not None:
                return ", ".join([name for name in listed.names if await rest.holds(client, name)])
        both = self.requirements + other.requirements
        if not both:
            return "every namespace"
        return "namespaces that match both" if _can_all_hold(both) else ""


def _can_all_hold(requirements: tuple[Requirement, ...]) -> bool:
    candidates = [None, "?", *(value for r in requirements for value in r.values)]
    return all(
        any(all(r.admits(value) for r in requirements if r.key == key) for value in candidates)
        for key in {requirement.key for requirement in requirements}
    )


class Served(msgspec.Struct, frozen=True, rename="camel"):
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    finalizer: str = ""
    defined: bool = False
    """Whether the operator brings this kind's CRD."""

    @property
    def as_kind(self) -> Kind:
        return Kind(self.api_version, self.kind, self.plural, self.namespaced)


class Duties(msgspec.Struct, frozen=True):
    resources: tuple[Served, ...]
    children: tuple[Served, ...]


class _Record(msgspec.Struct):
    scope: tuple[Requirement, ...] | None
    operators: dict[str, Duties]


@dataclass(frozen=True)
class Installation:
    release: str
    namespace: str
    instance: str
    scope: Scope
    operators: Mapping[str, Duties]
    by_olm: bool = False

    @classmethod
    def recorded_in(cls, manifest: Manifest) -> "Installation | None":
        """Read one of the chart's Deployments or CRDs. Any other object gives None."""
        found = Object(manifest)
        is_deployment = found["kind"] == kinds.Deployment.name
        annotations = Object(found["spec"]["template"] if is_deployment else found).annotations
        try:
            record = msgspec.convert(json.loads(annotations[RECORD]), _Record)
        except (KeyError, ValueError):
            return None
        scope = Scope.of(()) if record.scope is None else Scope(record.scope)
        if OLM_TARGETS in annotations:
            scope = olm_scope(annotations[OLM_TARGETS].split(","))
        return cls(
            release=found.labels.get(RELEASE, ""),
            namespace=found.namespace or found.labels.get(INSTALLED_IN, ""),
            instance=found.labels.get(INSTANCE, ""),
            scope=scope,
            operators=record.operators,
            by_olm=OLM_TARGETS in annotations,
        )

    def __str__(self) -> str:
        how = "the OLM installation" if self.by_olm else "the release"
        return f"{how} {self.release!r} in {self.namespace}"

    def is_same(self, other: "Installation") -> bool:
        mine = (self.release, self.namespace, self.by_olm)
        return mine == (other.release, other.namespace, other.by_olm)

    @property
    def crds(self) -> set[str]:
        served = (r for duties in self.operators.values() for r in duties.resources)
        return {resource.as_kind.resource for resource in served if resource.defined}


def olm_scope(targets: Iterable[str]) -> Scope:
    names = [name for name in targets if name]
    return Scope.of(names) if names else Scope()


async def find_installations(client: Client, namespaces: Iterable[str]) -> list[Installation]:
    """All that run in the cluster or, for someone who may not see that far, in `namespaces`."""
    try:
        deployments = await client.list(kinds.Deployment, labelSelector=INSTALLED_IN)
    except Forbidden:
        visible = sorted(set(namespaces))
        report(f"You may not list all Deployments. Looking only in {', '.join(visible)}.")
        deployments = [
            deployment
            for namespace in visible
            for deployment in await client.list(
                kinds.Deployment, namespace, labelSelector=INSTALLED_IN
            )
        ]
    return [found for found in map(Installation.recorded_in, deployments) if found]


async def refuse_overlap(client: Client, wanted: Installation) -> None:
    """Two installations of one operator would fight over the resources that both serve."""
    nearby = [wanted.namespace, *(wanted.scope.names or ())]
    for other in await find_installations(client, nearby):
        if other.is_same(wanted):
            continue
        for name in sorted(wanted.operators.keys() & other.operators.keys()):
            cluster_scoped = [r.kind for r in wanted.operators[name].resources if not r.namespaced]
            if cluster_scoped:
                raise Refused(
                    f"{other} already runs {name}, and there can be only one, since "
                    f"{cluster_scoped[0]} is cluster-scoped"
                )
            if shared := await wanted.scope.shared_with(client, other.scope):
                raise Refused(
                    f"the scope overlaps that of {other}, which already runs {name} in {shared}. "
                    "Narrow one of them, or uninstall that one"
                )


def report(message: str) -> None:
    """Standard output is kept for manifests."""
    print(message, file=sys.stderr, flush=True)
