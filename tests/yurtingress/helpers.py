from controller import Kind, kinds
from controller.operators.yurtingress import namespace
from controller.operators.yurtingress.resource import NODE_POOL, YurtIngress
from controller.testing import eventually
from tests.foreign import foreign_crd

OURS = "leadline.dev/operator=yurtingress"
WEBHOOK = kinds.ValidatingWebhookConfiguration
COMMON = {
    (kind, "yurtingress-nginx")
    for kind in (
        "ServiceAccount",
        "ConfigMap",
        "Role",
        "RoleBinding",
        "ClusterRole",
        "ClusterRoleBinding",
    )
}


def flags(home):
    return "--enable", "yurtingress", "--yurtingress-namespace", home


def node_pool_crd(only=None):
    versions = ("v1beta2", "v1beta1", "v1alpha1")
    crd = foreign_crd(
        "apps.openyurt.io_nodepools.yaml", NODE_POOL.group, "NodePool", "nodepools", versions, False
    )
    crd["spec"].pop("conversion", None)  # It calls OpenYurt's manager.
    if only:
        crd["spec"]["versions"] = [
            {**version, "storage": True}
            for version in crd["spec"]["versions"]
            if version["name"] == only
        ]
    return crd


def node_pool(name, version="v1beta2", **spec):
    kind = Kind(f"{NODE_POOL.group}/{version}", "NodePool", namespaced=False)
    return thing(kind, name, spec={"type": "Edge", **spec})


def ying(name, *pools, **spec):
    return thing(YurtIngress.KIND, name, spec={"pools": listed(*pools), **spec})


def listed(*pools):
    return [{"name": pool} if isinstance(pool, str) else pool for pool in pools]


def thing(kind, name, **body):
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}, **body}


def objects_of(*pools):
    templates = [
        ("IngressClass", "{}"),
        ("Deployment", "{}-ingress-nginx-controller"),
        ("Service", "{}-ingress-nginx-controller"),
        ("Role", "ingress-nginx-leader-{}"),
        ("RoleBinding", "ingress-nginx-leader-{}"),
        ("Secret", "{}-ingress-nginx-admission"),
        ("Deployment", "{}-ingress-nginx-admission-webhook"),
        ("Service", "{}-ingress-nginx-controller-admission"),
        (WEBHOOK.name, "{}-ingress-nginx-admission"),
    ]
    return {(kind, name.format(pool)) for kind, name in templates for pool in pools}


async def made(cluster):
    """All that the operator has made and not begun to delete, but for the namespace."""
    return {
        (kind.name, found.name): found
        for kind in (*namespace.OWNED_INSIDE, *namespace.OWNED_OUTSIDE)
        if kind != kinds.Namespace
        for found in await cluster.list(kind, labels=OURS)
        if "deletionTimestamp" not in found["metadata"]
    }


async def add_pools(cluster, node, *names):
    for name in names:
        await cluster.create(node_pool(name))
        labels = {"apps.openyurt.io/nodepool": name, "openyurt.io/is-edge-worker": "true"}
        await node.add_node(f"{name}-1", labels)


async def edit(cluster, name, **spec):
    await cluster.patch(YurtIngress, name, "", {"spec": spec})


async def remove(cluster, name):
    await cluster.delete(YurtIngress, name)
    await cluster.wait_gone(YurtIngress, name)


def unready(ingress):
    pools = ingress.status["conditions"].get("ingressNotReadyPools", ())
    return {entry["pool"]["name"]: entry["unreadyInfo"] for entry in pools}


def ready_condition(ingress):
    return next(c for c in ingress.status["readyConditions"] if c["type"] == "Ready")


async def reports(cluster, name, *ready, **reasons):
    """The resource, once its current status has exactly these ready and unready pools."""

    def fits(ingress):
        status = ingress.status
        assert status["observedGeneration"] == ingress["metadata"]["generation"]
        assert [p["name"] for p in status["conditions"].get("ingressReadyPools", ())] == [*ready]
        assert {pool: info["reason"] for pool, info in unready(ingress).items()} == reasons
        assert (status["readyNum"], status["unreadyNum"]) == (len(ready), len(reasons))
        return True

    return await cluster.wait_for(YurtIngress, name, "", fits)


async def further_passes(operator, count=2):
    async def total():
        return await operator.metric("controller_runtime_reconcile_total")

    before = await total()

    async def enough():
        return await total() >= before + count

    await eventually(enough)
