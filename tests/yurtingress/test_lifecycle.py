"""One YurtIngress from start to end, with no more rights than `leadline manifests` prints."""

from pathlib import Path

import anyio.to_thread
import pytest
import yaml

from controller import Kind, Settings, kinds
from controller.manifests.rbac import roles_for, rules_for
from controller.operators.yurtingress import build
from controller.operators.yurtingress.resource import DEFAULT_IMAGE, FINALIZER, YurtIngress
from controller.testing import eventually
from tests.foreign import minimal_crd
from tests.yurtingress.helpers import (
    COMMON,
    add_pools,
    edit,
    flags,
    further_passes,
    listed,
    made,
    objects_of,
    ready_condition,
    remove,
    reports,
    thing,
    ying,
)

EXAMPLE = Path(__file__).parents[2] / "examples" / "yurtingress.yaml"
NAME = "yurtingress-singleton"
HANGZHOU = {"name": "hangzhou", "ingressIPs": ["192.0.2.10"]}
NOTE = Kind("notes.test.example.com/v1", "Note")


async def grant_printed_rules(cluster, user, namespace, home):
    settings = Settings(namespaces=(namespace,), instance="leadline", yurtingress_namespace=home)
    for role in roles_for(rules_for([build(settings)], settings, namespace), settings):
        own = namespace if role["kind"] == "Role" else ""
        await cluster.grant(user, role["rules"], role["metadata"].get("namespace", own))


async def test_a_resource_from_start_to_end(
    own_control_plane, openyurt, cluster, namespace, node, relay, run_operator
):
    control_plane = own_control_plane  # Other tests' CRDs would keep the namespace.
    home, user, audit = f"{namespace}-nginx", f"{namespace}-operator", control_plane.audit
    await grant_printed_rules(cluster, user, namespace, home)
    start = audit.mark()

    async def run():
        kubeconfig = relay.kubeconfig_for(user, namespace=namespace)
        return await run_operator(None, *flags(home), "--resync=0.3", kubeconfig=kubeconfig)

    def children_written(mark):
        writes = audit.writes(mark, user=user)
        return {
            (w.resource, w.name) for w in writes if w.resource not in ("events", "yurtingresses")
        }

    async def kubectl(*arguments):
        return await anyio.to_thread.run_sync(control_plane.kubectl, *arguments)

    operator = await run()
    await add_pools(cluster, node, "beijing", "hangzhou", "wuhan")

    # Enable two pools.
    await cluster.create(yaml.safe_load(EXAMPLE.read_bytes()))
    await kubectl(
        "wait",
        f"ying/{NAME}",
        '--for=jsonpath={.status.readyConditions[?(@.type=="Ready")].status}=True',
    )
    ingress = await reports(cluster, NAME, "beijing", "hangzhou")
    assert ingress["metadata"]["finalizers"] == [FINALIZER]
    assert {k: v for k, v in ingress.status.items() if k != "readyConditions"} == {
        "conditions": {"ingressReadyPools": [{"name": "beijing"}, HANGZHOU]},
        "readyNum": 2,
        "unreadyNum": 0,
        "ingressControllerReplicasPerPool": 1,
        "ingress_controller_replicas_per_pool": 1,
        "ingressControllerImage": DEFAULT_IMAGE,
        "nginx_ingress_controller_version": "1.15.1",
        "observedGeneration": 1,
    }
    row = (await kubectl("get", "ying", "--no-headers")).split()
    assert row[:7] == [NAME, "1.15.1", "1", "2", "0", "True", "Succeeded"]
    objects = await made(cluster)
    assert objects.keys() == COMMON | objects_of("beijing", "hangzhou")
    for key in objects_of("beijing", "hangzhou"):
        assert [owner["uid"] for owner in objects[key]["metadata"]["ownerReferences"]] == [
            ingress.uid
        ]
    service = objects["Service", "hangzhou-ingress-nginx-controller"]
    assert service["spec"]["externalIPs"] == ["192.0.2.10"]
    pods = await cluster.list(kinds.Pod, home, labels="yurtingress.io/nodepool=beijing")
    assert {p.labels["app.kubernetes.io/component"]: p["spec"]["nodeName"] for p in pods} == {
        "controller": "beijing-1",
        "admission": node.name,
    }

    # Add one.
    mark = audit.mark()
    await edit(cluster, NAME, pools=listed("beijing", HANGZHOU, "wuhan"))
    await reports(cluster, NAME, "beijing", "hangzhou", "wuhan")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing", "hangzhou", "wuhan")
    assert {name for _, name in children_written(mark)} == {n for _, n in objects_of("wuhan")}

    # Scale.
    mark = audit.mark()
    await edit(cluster, NAME, ingressControllerReplicasPerPool=2)
    ingress = await reports(cluster, NAME, "beijing", "hangzhou", "wuhan")
    assert ingress.status["ingressControllerReplicasPerPool"] == 2
    controllers = [f"{pool}-ingress-nginx-controller" for pool in ("beijing", "hangzhou", "wuhan")]
    assert children_written(mark) == {("deployments", name) for name in controllers}
    scaled = await cluster.get(kinds.Deployment, controllers[0], home)
    assert scaled.status["availableReplicas"] == 2
    assert scaled["metadata"]["ownerReferences"][0]["uid"] == ingress.uid
    assert scaled.annotations["deployment.kubernetes.io/revision"] == "1"

    # Remove one.
    mark = audit.mark()
    await edit(cluster, NAME, pools=listed("beijing", HANGZHOU))
    await reports(cluster, NAME, "beijing", "hangzhou")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing", "hangzhou")
    assert {name for _, name in children_written(mark)} == {n for _, n in objects_of("wuhan")}
    assert audit.writes(mark, user=user)[0].resource == "validatingwebhookconfigurations"

    # Die in the middle of a removal, and lose the status too.
    with relay.stall(method="DELETE", path="/secrets/") as stall:
        await edit(cluster, NAME, pools=listed("beijing"))
        await eventually(lambda: stall.hits)
        operator.kill()
        relay.cut_connections()
    left = (await made(cluster)).keys() & objects_of("hangzhou")
    assert set() < left < objects_of("hangzhou")
    await cluster.patch_status(YurtIngress, NAME, "", {"conditions": None})
    mark = audit.mark()
    operator = await run()
    await reports(cluster, NAME, "beijing")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing")
    assert all("hangzhou" in name for _, name in children_written(mark))

    # At rest it asks for nothing.
    await further_passes(operator)
    mark = audit.mark()
    await further_passes(operator)
    assert [r for r in audit.requests(mark, user=user) if r.resource] == []  # But for discovery.

    # The last pool goes and comes back while the namespace is still terminating.
    lease = thing(kinds.Lease, "ingress-nginx-leader-beijing")  # As nginx makes it.
    lease["metadata"]["finalizers"] = ["test.example.com/hold"]
    await cluster.create(lease, home)
    await edit(cluster, NAME, pools=[])
    assert ready_condition(await reports(cluster, NAME))["status"] == "True"
    assert await made(cluster) == {}
    await edit(cluster, NAME, pools=listed("beijing"))
    await reports(cluster, NAME, beijing="NamespaceTerminating")
    await cluster.patch(
        kinds.Lease, lease["metadata"]["name"], home, {"metadata": {"finalizers": None}}
    )
    await reports(cluster, NAME, "beijing")

    # Delete the resource.
    await remove(cluster, NAME)
    assert await made(cluster) == {}
    assert (await cluster.get(kinds.Namespace, home)).status["phase"] == "Terminating"
    assert audit.requests(start, user=user, code=403) == []


async def test_a_namespace_that_holds_somebody_elses_object_stays(
    openyurt, cluster, namespace, node, run_operator
):
    home = f"{namespace}-nginx"
    await run_operator(None, *flags(home))
    await add_pools(cluster, node, "beijing")
    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", "beijing")
    await cluster.create(thing(kinds.Secret, "wildcard-tls"), home)

    await remove(cluster, "a")
    assert await made(cluster) == {}
    assert (await cluster.get(kinds.Namespace, home)).status["phase"] == "Active"
    [event] = await eventually(lambda: cluster.list(kinds.Event, fields="reason=NamespaceKept"))
    assert "Secret 'wildcard-tls'" in event["message"]

    await cluster.delete(kinds.Secret, "wildcard-tls", home)
    await cluster.create(ying("b", "beijing"))
    await reports(cluster, "b", "beijing")
    await remove(cluster, "b")
    assert (await cluster.get(kinds.Namespace, home)).status["phase"] == "Terminating"


@pytest.mark.parametrize("may_list", [True, False])
async def test_a_namespace_stays_if_it_holds_a_custom_resource_or_might(
    own_control_plane, openyurt, cluster, namespace, node, run_operator, may_list
):
    control_plane = own_control_plane
    home, user = f"{namespace}-nginx", f"{namespace}-operator"
    await cluster.install_crds([minimal_crd(NOTE.group, NOTE.name, NOTE.plural, ["v1"], True)])
    await grant_printed_rules(cluster, user, namespace, home)
    if may_list:
        rule = {"apiGroups": [NOTE.group], "resources": [NOTE.plural], "verbs": ["list"]}
        await cluster.grant(user, [rule])
    kubeconfig = control_plane.kubeconfig_for(user, namespace=namespace)
    await run_operator(None, *flags(home), kubeconfig=kubeconfig)
    await add_pools(cluster, node, "beijing")
    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", "beijing")
    await cluster.create(thing(NOTE, "precious"), home)

    await remove(cluster, "a")
    assert await made(cluster) == {}
    assert (await cluster.get(kinds.Namespace, home)).status["phase"] == "Active"

    async def kept():
        events = await cluster.list(kinds.Event, fields="reason=NamespaceKept")
        return [event["message"] for event in events if home in event["message"]]

    assert await eventually(kept) == [
        f"namespace {home!r} stays, because it may hold {NOTE.resource}"
    ]
    assert control_plane.audit.requests(user=user, code=403) == []
