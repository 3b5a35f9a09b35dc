"""The objects that all pools share: nginx's account, its rights and its configuration."""

from controller import Kind, Manifest, kinds

# A stock install calls these `ingress-nginx`, and its Services select that instance label.
NAME = "yurtingress-nginx"
LABELS = {"app.kubernetes.io/name": "ingress-nginx", "app.kubernetes.io/instance": "yurtingress"}


def _allow(verbs: str, group: str, resources: str) -> Manifest:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


_CLUSTER_RULES = [
    _allow("list watch", "", "configmaps endpoints namespaces pods secrets"),
    _allow("list watch", "coordination.k8s.io", "leases"),
    _allow("get list watch", "", "nodes services"),
    _allow("get list watch", "networking.k8s.io", "ingressclasses ingresses"),
    _allow("get list watch", "discovery.k8s.io", "endpointslices"),
    _allow("update", "networking.k8s.io", "ingresses/status"),
    _allow("create patch", "", "events"),
]
_NAMESPACE_RULES = [
    _allow("get", "", "configmaps endpoints namespaces pods secrets"),
    _allow("create", "coordination.k8s.io", "leases"),
]
LEASE_RULE = _allow("get update", "coordination.k8s.io", "leases")

# The server lets the operator hand on only the rights that it holds.
GRANTS = [*_CLUSTER_RULES, *_NAMESPACE_RULES, LEASE_RULE]


def manifest(kind: Kind, name: str, labels: dict[str, str], **body: object) -> Manifest:
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **body}


def role_and_binding(
    kind: Kind, name: str, labels: dict[str, str], rules: list[Manifest], namespace: str
) -> list[Manifest]:
    """Gives nginx's account these rules."""
    return [
        manifest(kind, name, labels, rules=rules),
        manifest(
            kinds.RoleBinding if kind.namespaced else kinds.ClusterRoleBinding,
            name,
            labels,
            roleRef={"apiGroup": kind.group, "kind": kind.name, "name": name},
            subjects=[{"kind": "ServiceAccount", "name": NAME, "namespace": namespace}],
        ),
    ]


def namespace_named(name: str) -> Manifest:
    """Without our labels, which a stock install that moves in would set to other values."""
    return manifest(kinds.Namespace, name, {})


def objects(namespace: str) -> list[Manifest]:
    return [
        manifest(kinds.ServiceAccount, NAME, LABELS),
        # Empty, so snippets are off, and whatever an administrator adds is theirs and stays.
        manifest(kinds.ConfigMap, NAME, LABELS),
        *role_and_binding(kinds.ClusterRole, NAME, LABELS, _CLUSTER_RULES, namespace),
        *role_and_binding(kinds.Role, NAME, LABELS, _NAMESPACE_RULES, namespace),
    ]
