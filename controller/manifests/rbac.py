"""The least rights with which operators run."""

from collections.abc import Sequence
from typing import Any

from controller.kube import kinds
from controller.kube.objects import CLUSTER_EVENTS_NAMESPACE, Manifest
from controller.manifests.crds import resources_of
from controller.manifests.rules import CLUSTER, READ, SCOPED, WRITE, Rules
from controller.manifests.webhooks import allow_admission
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator
from controller.sdk.resource import kind_of
from controller.sdk.select import as_select
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings


def rules_for(
    operators: Sequence[Operator], settings: Settings, namespace: str = "default"
) -> Rules:
    """`namespace` is the operator's own, which the names of its webhook objects hold."""
    rules = Rules()
    for operator in operators:
        for controller in operator.controllers:
            _allow_controller(rules, controller)
    allow_admission(rules, operators, settings, namespace)
    if settings.namespace_selector:
        rules.allow(kinds.Namespace, ("list", "watch"))
    if settings.leader_elect or settings.shards > 1:
        rules.allow(kinds.Lease, ("list", "watch", "create", "update", "delete"), OWN_NAMESPACE)
    if settings.create_crds and resources_of(operators):
        rules.allow(kinds.CustomResourceDefinition, ("create",))
    return rules


def _allow_controller(rules: Rules, controller: Controller[Any]) -> None:
    kind, owned = controller.stored_kind, [kind_of(child) for child in controller.owns]
    rules.allow(kind, (*READ, "patch") if controller.finalizer else READ)
    if controller.writes_status:
        rules.allow(kind, ("patch",), subresource="status")
    if controller.events:
        where = SCOPED if kind.namespaced else CLUSTER_EVENTS_NAMESPACE
        rules.allow(kinds.Event, ("get", "create", "patch"), where)
    home = controller.child_namespace or SCOPED
    if controller.child_namespace and kinds.Namespace in owned:
        home = CLUSTER  # No Role can wait in a namespace that does not exist yet.
    for child in owned:
        rules.allow(child, (*READ, *WRITE), home)
    for select in (*map(as_select, controller.reads), *(s for s, _ in controller.watches)):
        rules.allow_caching(select)
    for fetched in controller.fetches:
        rules.allow(kind_of(fetched), ("get", "list"), home)
    for patched in controller.patches:
        rules.allow(kind_of(patched), ("patch",), home)
    for rule in controller.grants:
        rules.add(rule, SCOPED if kind.namespaced else CLUSTER)


def roles_for(rules: Rules, settings: Settings) -> list[Manifest]:
    """The rules as roles. One without a namespace goes where `kubectl apply -n` puts it."""
    merged, everywhere = Rules(), settings.namespaces == (ALL_NAMESPACES,)
    places = [(CLUSTER, rules.cluster), *rules.pinned.items()]
    places += [(CLUSTER if everywhere else where, rules.scoped) for where in settings.namespaces]
    for where, listed in places:
        for rule in listed:
            merged.add(rule, where)

    def role(kind: str, namespace: str, listed: list[Manifest]) -> Manifest:
        where = {} if namespace in ("", OWN_NAMESPACE) else {"namespace": namespace}
        return {
            "apiVersion": kinds.Role.api_version,
            "kind": kind,
            "metadata": {"name": settings.instance, **where},
            "rules": listed,
        }

    cluster_roles = [role("ClusterRole", "", merged.cluster)] if merged.cluster else []
    return cluster_roles + [role("Role", *place) for place in merged.pinned.items()]
