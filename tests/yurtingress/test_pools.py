"""The controller alone, as during a webhook outage, in a namespace that a stock install owns."""

import base64
import uuid

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from controller import ApiError, kinds
from controller.operators.yurtingress.resource import NODE_POOL, YurtIngress
from controller.testing import OperatorProcess, eventually
from tests.yurtingress.helpers import (
    COMMON,
    WEBHOOK,
    add_pools,
    edit,
    flags,
    listed,
    made,
    objects_of,
    ready_condition,
    remove,
    reports,
    thing,
    unready,
    ying,
)

HOME = f"stock-{uuid.uuid4().hex[:8]}"
CONTROLLER = "beijing-ingress-nginx-controller"
ADMISSION = "beijing-ingress-nginx-admission"


@pytest.fixture(scope="module")
def _process(control_plane):
    control_plane.kubectl("create", "namespace", HOME)
    with OperatorProcess(control_plane, None, *flags(HOME)) as process:
        yield process
    control_plane.kubectl("delete", "namespace", HOME, "--wait=false")


@pytest.fixture(autouse=True)
async def operator(_process, openyurt, cluster, node):
    await cluster.install_crds(_process.crds())
    await _process.wait_ready()
    await add_pools(cluster, node, "beijing", "hangzhou")
    yield _process
    for ingress in await cluster.list(YurtIngress):
        await remove(cluster, ingress.name)
    assert await made(cluster) == {}


def versions(objects):
    return {key: found["metadata"]["resourceVersion"] for key, found in objects.items()}


async def test_a_stock_install_is_left_alone(cluster, control_plane, operator):
    stock = [
        await cluster.create(thing(kinds.ClusterRole, "ingress-nginx")),
        await cluster.create(thing(kinds.ServiceAccount, "ingress-nginx"), HOME),
        await cluster.create(thing(kinds.ConfigMap, "ingress-nginx-controller"), HOME),
        await cluster.create(
            thing(kinds.IngressClass, "hangzhou", spec={"controller": "k8s.io/ingress-nginx"})
        ),
    ]
    mark = control_plane.audit.mark()
    await cluster.create(ying("a", "beijing", "hangzhou"))
    ingress = await reports(cluster, "a", "beijing", hangzhou="ErrResourceExists")
    assert ready_condition(ingress)["reason"] == "ErrResourceExists"
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing")
    await remove(cluster, "a")

    assert control_plane.audit.writes(mark, user=operator.user, resource="namespaces") == []
    for before in stock:
        kind = await cluster.kind_of(before)
        assert await cluster.get(kind, before.name, before.namespace) == before
        await cluster.delete(kind, before.name, before.namespace)


async def test_a_deployment_with_our_name_is_not_adopted_and_a_service_can_be_handed_over(cluster):
    labels = {"yurtingress.io/nodepool": "beijing"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "c"}]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    deployment = thing(kinds.Deployment, CONTROLLER, spec=spec)
    deployment["metadata"]["labels"] = labels
    await cluster.create(deployment, HOME)
    spec = {"type": "NodePort", "selector": labels, "ports": [{"name": "http", "port": 80}]}
    service = thing(kinds.Service, CONTROLLER, spec=spec)
    service["metadata"]["annotations"] = {"leadline.dev/adopt": "a"}
    before = await cluster.create(service, HOME)

    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", beijing="ErrResourceExists")
    assert (await cluster.get(kinds.Deployment, CONTROLLER, HOME)).labels == labels

    await cluster.delete(kinds.Deployment, CONTROLLER, HOME)
    await reports(cluster, "a", "beijing")
    after = await cluster.get(kinds.Service, CONTROLLER, HOME)
    assert after.uid == before.uid
    assert after["spec"]["ports"][0]["nodePort"] == before["spec"]["ports"][0]["nodePort"]


async def test_what_is_lost_comes_back(cluster):
    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", "beijing")
    before = await made(cluster)
    await cluster.patch(kinds.ConfigMap, "yurtingress-nginx", HOME, {"data": {"use-gzip": "true"}})
    lost = [
        ("Service", CONTROLLER),
        ("ClusterRole", "yurtingress-nginx"),
        (WEBHOOK.name, ADMISSION),
    ]
    for kind, name in lost:
        await cluster.delete(getattr(kinds, kind), name, before[kind, name].namespace)
    await cluster.patch(kinds.Secret, ADMISSION, HOME, {"data": {"key": None}})

    async def repaired():
        now = await made(cluster)
        assert all(now[key].uid != before[key].uid for key in lost)
        keys = now["Secret", ADMISSION]["data"]
        # A pass that was under way puts the old key back. Any other issues a new pair.
        key = load_pem_private_key(base64.b64decode(keys["key"]), None)
        certificate = x509.load_pem_x509_certificate(base64.b64decode(keys["cert"]))
        assert certificate.public_key() == key.public_key()
        assert now[WEBHOOK.name, ADMISSION]["webhooks"][0]["clientConfig"]["caBundle"] == keys["ca"]
        server = "Deployment", f"{ADMISSION}-webhook"
        restarted = now[server]["spec"]["template"] != before[server]["spec"]["template"]
        assert restarted == (keys != before["Secret", ADMISSION]["data"])
        return now

    after = await eventually(repaired)
    assert after["ConfigMap", "yurtingress-nginx"]["data"] == {"use-gzip": "true"}


async def test_the_webhook_waits_for_a_pod_and_sees_only_its_class(cluster, namespace):
    await cluster.create(ying("a", "beijing", ingressControllerImage="unpullable:1"))
    await reports(cluster, "a", beijing="ControllerNotReady")
    assert await cluster.get(WEBHOOK, ADMISSION) is None
    await edit(cluster, "a", ingressControllerReplicasPerPool=0)
    await reports(cluster, "a", beijing="AdmissionNotReady")
    await edit(cluster, "a", ingressControllerImage=None)
    await reports(cluster, "a", "beijing")

    # Without its Service every call fails, and a failure shows which Ingresses were sent.
    suspend = {"metadata": {"annotations": {"leadline.dev/suspend": "true"}}}
    await cluster.patch(YurtIngress, "a", "", suspend)
    await cluster.wait_for(
        YurtIngress, "a", "", lambda y: ready_condition(y)["reason"] == "Suspended"
    )
    await cluster.delete(kinds.Service, f"{CONTROLLER}-admission", HOME)

    async def is_reviewed(field=None, annotation=None):
        backend = {"service": {"name": "web", "port": {"number": 80}}}
        web = thing(
            kinds.Ingress, "web", spec={"ingressClassName": field, "defaultBackend": backend}
        )
        if annotation:
            web["metadata"]["annotations"] = {"kubernetes.io/ingress.class": annotation}
        try:
            path = kinds.Ingress.path(namespace)
            await cluster.client.request("POST", path, web, query={"dryRun": "All"})
        except ApiError as error:
            assert 'failed calling webhook "validate.nginx' in str(error)
            return True
        return False

    await eventually(lambda: is_reviewed("beijing"))
    assert await is_reviewed(annotation="beijing")
    assert not await is_reviewed("hangzhou")
    assert not await is_reviewed(annotation="hangzhou")
    assert not await is_reviewed()


async def test_a_new_image_or_address_touches_only_what_it_must(cluster, control_plane, operator):
    await cluster.create(ying("a", {"name": "beijing", "ingress_ips": ["192.0.2.1"]}))
    await reports(cluster, "a", "beijing")

    async def written_by(ready, troubles, **spec):
        mark = control_plane.audit.mark()
        await edit(cluster, "a", **spec)
        await reports(cluster, "a", *ready, **troubles)
        writes = control_plane.audit.writes(mark, user=operator.user)
        return {
            (w.resource, w.name) for w in writes if w.resource not in ("events", "yurtingresses")
        }

    assert await written_by(["beijing"], {}, pools=listed("beijing")) == {("services", CONTROLLER)}
    assert "externalIPs" not in (await cluster.get(kinds.Service, CONTROLLER, HOME))["spec"]
    assert await written_by(["beijing"], {}, ingress_webhook_certgen_image="certgen:2") == set()
    # The old pods go on serving, and that does not make the pool ready.
    assert await written_by(
        [], {"beijing": "ControllerNotReady"}, ingress_controller_image="unpullable:2"
    ) == {("deployments", CONTROLLER), ("deployments", f"{ADMISSION}-webhook")}
    await cluster.wait_for(
        kinds.Deployment,
        CONTROLLER,
        HOME,
        lambda d: (d.status["replicas"], d.status["availableReplicas"]) == (2, 1),
    )


async def test_both_spellings_work_and_zero_is_kept(cluster):
    await cluster.create(ying("a", "beijing", ingress_controller_replicas_per_pool=0))
    ingress = await reports(cluster, "a", "beijing")
    assert ingress.status["ingressControllerReplicasPerPool"] == 0
    assert (await cluster.get(kinds.Deployment, CONTROLLER, HOME))["spec"]["replicas"] == 0
    await edit(cluster, "a", ingressControllerReplicasPerPool=0)

    addresses = {"name": "beijing", "ingressIPs": ["192.0.2.1"], "ingress_ips": ["192.0.2.2"]}
    for spec in (
        {"ingressControllerReplicasPerPool": 1},
        {"ingressControllerImage": "a", "ingress_controller_image": "b"},
        {"ingressWebhookCertGenImage": "a", "ingress_webhook_certgen_image": "b"},
        {"pools": [addresses]},
    ):
        with pytest.raises(ApiError, match="are one setting and disagree"):
            await edit(cluster, "a", **spec)
    with pytest.raises(ApiError, match="greater than or equal to 0"):
        await cluster.create(ying("b", ingressControllerReplicasPerPool=-1))


async def test_a_node_pool_is_followed_and_its_loss_blocks_nothing(cluster, node):
    await cluster.create(ying("a", "beijing", "wuhan"))
    await reports(cluster, "a", "beijing", wuhan="NodePoolNotFound")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing")

    taint = {"key": "site", "value": "beijing", "effect": "NoExecute"}
    await cluster.patch(NODE_POOL, "beijing", "", {"spec": {"taints": [taint]}})
    tolerated = {"key": "site", "operator": "Exists", "effect": "NoExecute"}
    await cluster.wait_for(
        kinds.Deployment,
        CONTROLLER,
        HOME,
        lambda d: tolerated in d["spec"]["template"]["spec"]["tolerations"],
    )
    await add_pools(cluster, node, "wuhan")
    await reports(cluster, "a", "beijing", "wuhan")

    await cluster.delete(NODE_POOL, "beijing")
    await reports(cluster, "a", "wuhan", beijing="NodePoolNotFound")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing", "wuhan")


async def test_mistakes_stop_only_their_pools(cluster):
    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", "beijing")
    broken = {"name": "beijing", "ingressIPs": ["192.0.2.256"]}
    await edit(cluster, "a", pools=listed(broken, "hangzhou", "x.y", "twin", "twin"))
    troubles = {"beijing": "InvalidAddress", "x.y": "InvalidName", "twin": "DuplicatePool"}
    await reports(cluster, "a", "hangzhou", **troubles)
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing", "hangzhou")


async def test_a_refused_service_shows_in_its_pool_while_the_others_go_on(cluster):
    hard = {"hard": {"services.nodeports": "2"}}
    await cluster.create(ying("a", "beijing"))
    await reports(cluster, "a", "beijing")
    await cluster.create(thing(kinds.ResourceQuota, "ports", spec=hard), HOME)
    await cluster.wait_for(kinds.ResourceQuota, "ports", HOME, lambda quota: quota.status["used"])

    await edit(
        cluster, "a", pools=listed("hangzhou", "beijing"), ingressControllerReplicasPerPool=2
    )
    ingress = await reports(cluster, "a", "beijing", hangzhou="Refused")
    assert "exceeded quota" in unready(ingress)["hangzhou"]["message"]
    assert unready(ingress)["hangzhou"]["type"] == "Failure"
    await cluster.delete(kinds.ResourceQuota, "ports", HOME)
    await reports(cluster, "a", "hangzhou", "beijing")


async def test_the_older_resource_wins_and_common_objects_outlast_either(cluster):
    await cluster.create(ying("a"))
    await cluster.create(ying("b", "beijing"))
    await reports(cluster, "b", "beijing")
    await cluster.create(ying("ab", "beijing"))  # Sorts before its elder.
    ingress = await reports(cluster, "ab", beijing="PoolTaken")
    assert "YurtIngress 'b'" in unready(ingress)["beijing"]["message"]
    common = versions({key: found for key, found in (await made(cluster)).items() if key in COMMON})

    await edit(cluster, "a", pools=listed("hangzhou"))
    await remove(cluster, "b")
    heir = await reports(cluster, "ab", "beijing")
    await reports(cluster, "a", "hangzhou")
    objects = await made(cluster)
    assert objects["IngressClass", "beijing"]["metadata"]["ownerReferences"][0]["uid"] == heir.uid

    await edit(cluster, "a", pools=[])
    await reports(cluster, "a")
    objects = await made(cluster)
    assert objects.keys() == COMMON | objects_of("beijing")
    assert common.items() <= versions(objects).items()
    await remove(cluster, "ab")
    assert await made(cluster) == {}  # A resource without pools holds nothing back.
