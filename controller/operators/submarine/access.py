"""What the workspace may do, and who may reach it."""

from collections.abc import Sequence

from controller import Kind, Manifest, kinds
from controller.operators.submarine.components import PART_OF, SERVER, manifest

KUBEFLOW = tuple(
    Kind("kubeflow.org/v1", name) for name in ("TFJob", "PyTorchJob", "XGBoostJob", "Notebook")
)


def _allow(group: str, resources: str, verbs: str) -> Manifest:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


# The calls that the server and the agent make, and no others.
SERVER_RULES = (
    _allow("", "pods", "list"),
    _allow("", "pods/log", "get"),
    _allow("", "configmaps persistentvolumeclaims", "create delete"),
    _allow("apps", "deployments/status", "get"),
    _allow("kubeflow.org", "tfjobs pytorchjobs xgboostjobs", "get list watch create patch delete"),
    _allow("kubeflow.org", "notebooks", "get list watch create delete"),
    _allow("machinelearning.seldon.io", "seldondeployments", "create delete"),
    _allow("submarine.apache.org", "submarines/finalizers", "update"),
)
# RBAC cannot limit a route's host, so only a workspace that is routed by Istio gets this.
ISTIO_RULE = _allow("networking.istio.io", "virtualservices", "create delete")


def server_account(namespace: str, routed_by_istio: bool) -> list[Manifest]:
    name = SERVER.name
    rules = (*SERVER_RULES, ISTIO_RULE) if routed_by_istio else SERVER_RULES
    return [
        manifest(kinds.ServiceAccount, name),
        manifest(kinds.Role, name, rules=rules),
        manifest(
            kinds.RoleBinding,
            name,
            roleRef={"apiGroup": kinds.Role.group, "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        ),
    ]


def network_policy(ingress_namespaces: Sequence[str]) -> Manifest:
    peers: list[Manifest] = [{"podSelector": {}}]
    peers += (
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
        for namespace in ingress_namespaces
    )
    spec = {
        "podSelector": {"matchLabels": PART_OF},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": peers}],
    }
    return manifest(kinds.NetworkPolicy, "submarine", spec=spec)
