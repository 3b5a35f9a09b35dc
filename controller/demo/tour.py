"""The scenes of the demo. Whatever they show has been read back from the API server."""

from controller import ApiError, Manifest, Object, Settings, kinds
from controller.bundled import EXAMPLES
from controller.demo.screen import DemoError, Screen
from controller.operators.submarine.resource import Submarine
from controller.operators.yurtingress.resource import NODE_POOL, YurtIngress
from controller.testing import Cluster, NodeStandIn, eventually
from controller.yamlio import load_documents

FIRST_TEAM = "vision"
_TEAMS = {
    FIRST_TEAM: "submarine.yaml",
    "speech": "submarine-large.yaml",
    "sandbox": "submarine-small.yaml",
}
_PATIENCE = 120
_POOL_LABEL = "apps.openyurt.io/nodepool"

# OpenYurt's is far larger. The operator asks only whether a pool exists.
NODE_POOL_CRD = {
    "apiVersion": kinds.CustomResourceDefinition.api_version,
    "kind": kinds.CustomResourceDefinition.name,
    "metadata": {"name": NODE_POOL.resource},
    "spec": {
        "group": NODE_POOL.group,
        "scope": "Cluster",
        "names": {"kind": NODE_POOL.name, "plural": NODE_POOL.plural},
        "versions": [
            {
                "name": NODE_POOL.version,
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


async def workspaces(screen: Screen, cluster: Cluster) -> None:
    screen.heading("Submarine: a machine-learning workspace for each team")
    with screen.task("Waiting for the workspaces", "applied one example in each namespace"):
        made = []
        for team, example in _TEAMS.items():
            await cluster.create(
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}}
            )
            made.append(await cluster.apply(_example(example), team))
        ready = [
            await cluster.wait_ready(Submarine, one.name, one.namespace, timeout=_PATIENCE)
            for one in made
        ]
    rows = []
    for submarine in ready:
        team = submarine.namespace
        pods, claims, services = [
            await cluster.list(kind, team)
            for kind in (kinds.Pod, kinds.PersistentVolumeClaim, kinds.Service)
        ]
        state = submarine.status["submarineState"]["state"]
        counts = map(len, (pods, services, claims))
        rows.append((team, _TEAMS[team], *counts, state, "Ready"))
    screen.table(("NAMESPACE", "EXAMPLE", "PODS", "SERVICES", "CLAIMS", "STATE", ""), rows)


async def repair(screen: Screen, cluster: Cluster) -> None:
    screen.heading("Damage is repaired")
    name, team = "submarine-server", FIRST_TEAM
    with screen.task("Deleting a Service", f"deleted the Service {team}/{name}, and it is back"):
        await cluster.delete(kinds.Service, name, team)
        await cluster.wait_for(kinds.Service, name, team)
    with screen.task("Scaling a Deployment", "scaled its Deployment to 0, and it is back at 1"):
        await cluster.patch(kinds.Deployment, name, team, {"spec": {"replicas": 0}})
        await cluster.wait_for(kinds.Deployment, name, team, lambda d: d["spec"]["replicas"] == 1)
        await cluster.wait_ready(Submarine, _example(_TEAMS[team])["metadata"]["name"], team)


async def admission(screen: Screen, cluster: Cluster) -> None:
    screen.heading("Pod admission: batch pods go to the YuniKorn scheduler")
    manifest = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "train"},
        "spec": {"containers": [{"name": "train", "image": "python:3.13"}]},
    }
    with screen.task("Creating a pod", f"created a plain pod, {FIRST_TEAM}/train"):
        await cluster.create(manifest, FIRST_TEAM)
        pod = await cluster.wait_ready(kinds.Pod, "train", FIRST_TEAM)
    scheduler = pod["spec"]["schedulerName"]
    if scheduler != "yunikorn":
        raise DemoError(f"the webhook did not admit the pod: its scheduler is {scheduler}")
    labels = " ".join(f"{key}={value}" for key, value in pod.labels.items())
    screen.table(("SCHEDULER", "LABELS"), [(scheduler, labels)])
    screen.note("YuniKorn itself is not here: the stand-in places these pods too.")


async def edge_pools(screen: Screen, cluster: Cluster, node: NodeStandIn) -> None:
    screen.heading("YurtIngress: an ingress controller for each edge node pool")
    manifest = _example("yurtingress.yaml")
    pools = [pool["name"] for pool in manifest["spec"]["pools"]]
    with screen.task(
        "Waiting for the pools", f"{len(pools)} pools, from examples/yurtingress.yaml"
    ):
        for pool in pools:
            labels = {_POOL_LABEL: pool, "openyurt.io/is-edge-worker": "true"}
            await node.add_node(f"{pool}-edge", labels)
            metadata = {"name": pool}
            await cluster.create(
                {"apiVersion": NODE_POOL.api_version, "kind": NODE_POOL.name, "metadata": metadata}
            )
        name = (await eventually(lambda: _admitted(cluster, manifest), what="its admission")).name
        await cluster.wait_ready(YurtIngress, name, timeout=_PATIENCE)
    rows = []
    for pod in await cluster.list(kinds.Pod, Settings().yurtingress_namespace):
        if pool := pod["spec"].get("nodeSelector", {}).get(_POOL_LABEL):
            state = "Ready" if pod.condition("Ready").get("status") == "True" else "Not ready"
            rows.append((pool, pod["spec"]["nodeName"], state))
    screen.table(("POOL", "CONTROLLER'S NODE", ""), rows)


async def _admitted(cluster: Cluster, manifest: Manifest) -> Object:
    try:
        return await cluster.apply(manifest)
    except ApiError as error:  # The webhook may not have seen the newest NodePool yet.
        raise AssertionError(error) from None


def _example(name: str) -> Manifest:
    manifest: Manifest = load_documents((EXAMPLES / name).read_bytes(), f"examples/{name}")[0]
    return manifest
