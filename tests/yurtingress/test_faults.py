"""Requests that fail, and clusters that lack something."""

import datetime

from controller import kinds
from controller.operators.yurtingress.resource import FINALIZER, NODE_POOL, YurtIngress
from controller.testing import eventually
from tests.yurtingress.helpers import (
    COMMON,
    add_pools,
    edit,
    flags,
    listed,
    made,
    node_pool,
    node_pool_crd,
    objects_of,
    ready_condition,
    reports,
    ying,
)


async def test_no_error_is_dropped(openyurt, cluster, namespace, node, relay, run_operator):
    await run_operator(None, *flags(namespace), kubeconfig=relay.kubeconfig)
    await add_pools(cluster, node, "beijing", "hangzhou")
    elder = await cluster.create(ying("z"))

    with relay.answer(500, method="PATCH", path="/clusterroles/"):
        await cluster.create(ying("a", "beijing"))
        await reports(cluster, "a", beijing="ReconciliationFailed")
    await reports(cluster, "a", "beijing")

    with relay.answer(500, method="PATCH", path="/a/status", times=2) as status_writes:
        await edit(cluster, "a", ingressWebhookCertGenImage="certgen:2")
        await reports(cluster, "a", "beijing")
    assert status_writes.hits == 2

    with relay.answer(500, method="PATCH", path="/secrets/hangzhou"):
        await edit(cluster, "a", pools=listed("beijing", "hangzhou"))
        ingress = await reports(cluster, "a", "beijing", hangzhou="ReconciliationFailed")
        assert "pool 'hangzhou'" in ready_condition(ingress)["message"]
    await reports(cluster, "a", "beijing", "hangzhou")

    with relay.answer(500, method="DELETE", path="/services/hangzhou"):
        await edit(cluster, "a", pools=listed("beijing"))
        await reports(cluster, "a", "beijing", hangzhou="RemovalFailed")
    await reports(cluster, "a", "beijing")

    # Ages are whole seconds, so the rival must be made in a later one.
    born = datetime.datetime.fromisoformat(elder["metadata"]["creationTimestamp"])
    await eventually(lambda: (datetime.datetime.now(datetime.UTC) - born).total_seconds() > 1)
    await cluster.create(ying("b", "hangzhou"))
    await reports(cluster, "b", "hangzhou")
    with relay.answer(500, method="DELETE", path="/ingressclasses/"):
        await edit(cluster, "z", pools=listed("hangzhou"))
        await reports(cluster, "z", hangzhou="HandingOver")
    await reports(cluster, "z", "hangzhou")
    await reports(cluster, "b", hangzhou="PoolTaken")
    assert (await made(cluster)).keys() == COMMON | objects_of("beijing", "hangzhou")

    with relay.answer(500, method="DELETE", path="/clusterroles/") as cleanup:
        for name in ("b", "z"):
            await cluster.delete(YurtIngress, name)
            await cluster.wait_gone(YurtIngress, name)
        await cluster.delete(YurtIngress, "a")
        await eventually(lambda: cleanup.hits >= 2)
        assert (await cluster.get(YurtIngress, "a"))["metadata"]["finalizers"] == [FINALIZER]
    await cluster.wait_gone(YurtIngress, "a")
    assert await made(cluster) == {}


async def test_node_pools_are_waited_for_in_any_version_and_only_the_singleton_runs(
    openyurt, cluster, namespace, node, run_operator
):
    await cluster.delete(kinds.CustomResourceDefinition, NODE_POOL.resource)
    await cluster.wait_gone(kinds.CustomResourceDefinition, NODE_POOL.resource)
    try:
        await run_operator(None, *flags(namespace), "--yurtingress-singleton")
        await cluster.create(ying("other", "beijing", "hangzhou"))
        await cluster.create(ying("yurtingress-singleton", "beijing"))
        ingress = await reports(cluster, "yurtingress-singleton", beijing="NodePoolCRDMissing")
        assert "nodepools.apps.openyurt.io" in ready_condition(ingress)["message"]
        assert await made(cluster) == {}

        await cluster.install_crds([node_pool_crd(only="v1alpha1")])
        await cluster.create(node_pool("beijing", "v1alpha1"))
        await node.add_node("beijing-1", {"apps.openyurt.io/nodepool": "beijing"})
        await reports(cluster, "yurtingress-singleton", "beijing")
        other = await reports(cluster, "other", beijing="PoolTaken", hangzhou="NotTheSingleton")
        assert ready_condition(other)["reason"] == "NotTheSingleton"
    finally:
        await cluster.delete(kinds.CustomResourceDefinition, NODE_POOL.resource)
        await cluster.wait_gone(kinds.CustomResourceDefinition, NODE_POOL.resource)
