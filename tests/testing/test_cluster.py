import uuid

import pytest

from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.client import connect
from controller.kube.errors import Forbidden
from controller.kube.kind import Kind
from controller.testing import Cluster, eventually, free_port
from tests.foreign import minimal_crd

GROUP = "bed.leadline.test"
WORLD = Kind(f"{GROUP}/v1", "World", namespaced=False)


class Mouse:
    KIND = Kind(f"{GROUP}/v1", "Mouse", "mice")


def manifest(kind, name, **metadata):
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": name, **metadata},
    }


@pytest.fixture(autouse=True)
async def crds(cluster):
    await cluster.install_crds(
        [
            minimal_crd(GROUP, "Mouse", "mice"),
            minimal_crd(GROUP, "World", "worlds", namespaced=False),
        ]
    )


async def test_children_of_a_new_kind_are_collected_without_the_periodic_discovery(
    cluster, namespace
):
    mouse = await cluster.create(manifest(Mouse.KIND, "a"), namespace)
    owner = {"apiVersion": mouse["apiVersion"], "kind": "Mouse", "name": "a", "uid": mouse.uid}
    await cluster.apply(manifest(kinds.Secret, "child", ownerReferences=[owner]), namespace)
    await cluster.delete(Mouse, "a", namespace)
    await cluster.wait_gone(kinds.Secret, "child", namespace, timeout=15)


async def test_ready_counts_only_at_the_current_generation(cluster, namespace):
    await cluster.create(manifest(Mouse.KIND, "a"), namespace)
    ready = {"type": "Ready", "status": "True", "observedGeneration": 1}
    await cluster.patch_status(Mouse, "a", namespace, {"conditions": [ready]})
    assert (await cluster.wait_ready(Mouse, "a", namespace)).name == "a"

    await cluster.patch(Mouse, "a", namespace, {"spec": {"tail": "long"}})
    with pytest.raises(AssertionError, match=rf"(?s)Mouse {namespace}/a.*tail: long"):
        await cluster.wait_ready(Mouse, "a", namespace, timeout=0)
    with pytest.raises(AssertionError, match=r"(?s)KeyError\('ears'\).*tail: long"):
        await cluster.wait_for(Mouse, "a", namespace, lambda m: m["spec"]["ears"], timeout=0)
    with pytest.raises(AssertionError, match="to go"):
        await cluster.wait_gone(Mouse, "a", namespace, timeout=0)
    with pytest.raises(UsageError, match="lives in a namespace"):
        await cluster.wait_gone(Mouse, "a")


async def test_clean_up_removes_its_own_custom_resources_despite_finalizers(
    control_plane, cluster, namespace
):
    await cluster.create(manifest(Mouse.KIND, "kept"), namespace)
    await cluster.create(manifest(WORLD, "kept"))
    async with Cluster(control_plane) as other:
        held = {"finalizers": [f"{GROUP}/hold"]}
        await other.create(manifest(Mouse.KIND, "left", **held), await other.new_namespace())
        await other.create(manifest(WORLD, "left", **held))
        await other.clean_up()
    assert [found.name for found in await cluster.list(Mouse)] == ["kept"]
    assert [found.name for found in await cluster.list(WORLD)] == ["kept"]


async def test_a_grant_holds_at_once_and_only_in_its_namespace(control_plane, cluster, namespace):
    token = await cluster.service_account(namespace, "robot")
    rules = [{"apiGroups": [GROUP], "resources": ["mice"], "verbs": ["list"]}]
    grant = await cluster.grant(f"system:serviceaccount:{namespace}:robot", rules, namespace)
    async with connect(control_plane.kubeconfig_for(token=token)) as client:
        assert await client.list(Mouse.KIND, namespace) == []
        with pytest.raises(Forbidden):
            await client.list(Mouse.KIND)
        await grant.revoke()
        with pytest.raises(Forbidden):
            await client.list(Mouse.KIND, namespace)


async def test_the_audit_log_has_each_request_as_soon_as_it_is_answered(
    control_plane, cluster, namespace
):
    user, audit = f"writer-{uuid.uuid4().hex[:8]}", control_plane.audit
    await cluster.grant(user, [{"apiGroups": [GROUP], "resources": ["*"], "verbs": ["*"]}])
    async with connect(control_plane.kubeconfig_for(user)) as client:
        for name in map(str, range(50)):
            mark = audit.mark()
            await client.create(Mouse.KIND, manifest(Mouse.KIND, name, namespace=namespace))
            [write] = audit.writes(mark, user=user)
            assert (write.verb, write.resource, write.name) == ("create", "mice", name)
            assert (write.namespace, write.code) == (namespace, 201)
        since = {"resourceVersion": await cluster.resource_version(Mouse)}
        async with client.watch(Mouse.KIND.path(), since, 30):
            [watch] = audit.requests(user=user, verb="watch")
            assert (watch.code, watch.finished) == (200, None)
    await eventually(lambda: audit.requests(user=user, verb="watch")[0].finished)
    assert len(audit.writes(user=user)) == 50


async def test_only_the_webhooks_of_the_given_server_are_removed(cluster):
    kind = kinds.ValidatingWebhookConfiguration
    urls = {name: f"https://127.0.0.1:{free_port()}" for name in ("bed-gone", "bed-kept")}
    for name, url in urls.items():
        hook = {
            "name": f"no-rules.{GROUP}",
            "clientConfig": {"url": f"{url}/validate"},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        await cluster.create({**manifest(kind, name), "webhooks": [hook]})
    await cluster.remove_webhooks(urls["bed-gone"])
    assert await cluster.get(kind, "bed-gone") is None
    await cluster.delete(kind, "bed-kept")
